// Goes through a JSON text without keeping it, for a text that may be cut short or is too large for
// a JsonDocument.
#pragma once

#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <string>
#include <vector>

#include "filecoin/formats/json.h"

namespace cuzk {

// `Scan` is a RapidJSON handler that derives from this, and stops the scan by returning false. If
// it has a function of the same name as one here, it must call that too.
template <class Scan>
class JsonScan : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Scan> {
 public:
  // It ends silently where the text stops being JSON, or is nested more than kMaxJsonDepth deep.
  void run() { rapidjson::Reader().Parse(stream_, static_cast<Scan&>(*this)); }

  bool StartObject() { return open(); }
  bool StartArray() { return open(); }
  bool EndObject(size_t /*members*/) { return close(); }
  bool EndArray(size_t /*items*/) { return close(); }
  bool Key(const char* text, size_t length, bool /*copy*/) {
    path_.back().assign(text, length);
    return true;
  }

 protected:
  // When an array or an object starts or ends, this is where its bracket is.
  size_t offset() const { return stream_.Tell() - 1; }
  bool has_ended() const { return stream_.Tell() == stream_.size_; }
  // A scan may read the first items of an array by itself, when that array starts.
  std::string_view unread() const { return {stream_.src_, stream_.end_}; }
  void skip(size_t bytes) { stream_.src_ += bytes; }
  // This many arrays and objects are open.
  size_t depth() const { return path_.size(); }
  // Says whether these keys lead to the current value. An array's items have the empty key.
  bool is_at(std::initializer_list<std::string_view> keys) const {
    return std::ranges::equal(path_, keys);
  }

 private:
  friend Scan;
  explicit JsonScan(std::string_view text) : stream_(text.data(), text.size()) {}

  bool open() {
    path_.emplace_back();
    return path_.size() <= kMaxJsonDepth;
  }
  bool close() {
    path_.pop_back();
    return true;
  }

  rapidjson::MemoryStream stream_;
  std::vector<std::string> path_;
};

}  // namespace cuzk
