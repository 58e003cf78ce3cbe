// Writes JSON from nested calls, so that the code has the shape of its output.
#pragma once

#include <rapidjson/prettywriter.h>
#include <rapidjson/stringbuffer.h>

#include <optional>
#include <string>
#include <vector>

namespace cuzk {

// This is text that is JSON already.
struct RawJson {
  std::string_view text;
};

// A value is a number, a bool, text, null, RawJson, a vector or an optional one of those, or a
// function that writes one.
template <class Writer>
class JsonWriterOn {
 public:
  // Takes a name, its value, the next name, and so on.
  template <class... Fields>
  void object(const Fields&... fields) {
    writer_.StartObject();
    (value(fields), ...);
    writer_.EndObject();
  }
  // `array` and `map` return a function, to be passed as a value, that calls write(item) for each
  // item. In a map, `write` must write a name and then a value.
  template <class List, class Write>
  auto array(const List& items, Write write) {
    return [this, &items, write] {
      writer_.StartArray();
      for (const auto& item : items) write(item);
      writer_.EndArray();
    };
  }
  template <class List, class Write>
  auto map(const List& items, Write write) {
    return [this, &items, write] {
      object([&] {
        for (const auto& item : items) write(item);
      });
    };
  }
  // A map of a list of (name, value) pairs.
  template <class Pairs>
  auto map(const Pairs& pairs) {
    return map(pairs, [this](const auto& pair) { this->field(pair.first, pair.second); });
  }

  template <class T>
  void field(std::string_view name, const T& its_value) {
    value(name);
    value(its_value);
  }

  template <class T>
  void value(const T& item) {
    if constexpr (std::is_invocable_v<T>) {
      item();
    } else if constexpr (std::is_same_v<T, bool>) {
      writer_.Bool(item);
    } else if constexpr (std::is_integral_v<T>) {
      writer_.Uint64(item);
    } else if constexpr (std::is_floating_point_v<T>) {
      writer_.Double(item);
    } else if constexpr (std::is_null_pointer_v<T>) {
      writer_.Null();
    } else if constexpr (std::is_same_v<T, RawJson>) {
      writer_.RawValue(item.text.data(), item.text.size(), rapidjson::kObjectType);
    } else {
      const std::string_view text = item;
      writer_.String(text.empty() ? "" : text.data(), text.size());
    }
  }
  template <class T>
  void value(const std::optional<T>& item) {
    item ? value(*item) : static_cast<void>(writer_.Null());
  }
  template <class T>
  void value(const std::vector<T>& items) {
    array(items, [this](const T& item) { this->value(item); })();
  }

  std::string written() const { return {buffer_.GetString(), buffer_.GetSize()}; }

 protected:
  rapidjson::StringBuffer buffer_;
  Writer writer_{buffer_};
};

// It indents, for people to read.
class JsonWriter : public JsonWriterOn<rapidjson::PrettyWriter<rapidjson::StringBuffer>> {
 public:
  explicit JsonWriter(unsigned indent) {
    writer_.SetIndent(' ', indent);
    writer_.SetMaxDecimalPlaces(3);
  }

  std::string text() const { return written() + '\n'; }
};

// It writes no spaces and no line breaks, and so do the two functions below.
using JsonLineWriter = JsonWriterOn<rapidjson::Writer<rapidjson::StringBuffer>>;

template <class T>
std::string json_of(const T& value) {
  JsonLineWriter writer;
  writer.value(value);
  return writer.written();
}

// Takes a name, its value, the next name, and so on.
template <class... Fields>
std::string json_object(const Fields&... fields) {
  JsonLineWriter writer;
  writer.object(fields...);
  return writer.written();
}

}  // namespace cuzk
