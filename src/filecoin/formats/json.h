// JSON as a PoRep input uses it: nearly all of the text is digests, each an array of 32 numbers.
// A document keeps each of those as one value, where a general tree would keep 33.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/thread_pool.h"
#include "filecoin/formats/refuse.h"

namespace cuzk {

constexpr size_t kMaxJsonDepth = 64;
// Keys count too, and a digest counts once. A 64 GiB input has about 600,000.
constexpr size_t kMaxJsonValues = 2'000'000;

// Every failure is an Error with code kInvalidInput that starts with the value's name, such as
// "Phase1Out.vanilla_proofs[2]".
class JsonDocument {
 public:
  class Value;

  // The text must outlive the document. It may start with a UTF-8 byte order mark. Given a pool,
  // digests without spaces and strings without escapes bypass the general parser; the result is
  // the same.
  JsonDocument(std::string_view text, std::string name, ThreadPool* pool);
  JsonDocument(const JsonDocument&) = delete;
  JsonDocument& operator=(const JsonDocument&) = delete;

  Value root() const;
  friend bool operator==(const JsonDocument& a, const JsonDocument& b) {
    return a.nodes_ == b.nodes_;
  }

 private:
  class Stream;
  class Builder;
  enum class Type : uint8_t {
    kNull,
    kBoolean,
    kInteger,  // One that fits in a uint64_t.
    kOtherNumber,
    kString,
    kDigest,
    kArray,
    kObject
  };

  // In the order of the text. An object's children are a key, its value, the next key, and so on.
  struct Node {
    Type type;
    uint32_t end;           // The node after its last descendant.
    uint64_t number;        // An integer's value, or an array's length.
    std::string_view text;  // Of a string, or the bytes of a digest.

    friend bool operator==(const Node&, const Node&) = default;
  };

  struct CompactDigest {
    size_t offset;  // Of its opening bracket.
    size_t length;  // Of what is between its brackets.
    Bytes32 bytes;
  };

  void find_compact_digests(std::string_view text, ThreadPool& pool);

  std::string name_;
  std::vector<Node> nodes_;
  std::deque<std::string> strings_;
  std::vector<std::vector<CompactDigest>> compact_digests_;  // By piece of the text.
  std::deque<Bytes32> digests_;
};

// A value in a document. Each accessor fails if the value is of another type.
class JsonDocument::Value {
 public:
  // A key that is absent or null gives nothing; one that appears twice is an error.
  std::optional<Value> find(std::string_view key) const;
  Value operator[](std::string_view key) const;
  std::vector<Value> items() const;
  // Fails unless the array has `count` items. `what` is their name, in the plural.
  std::vector<Value> items(size_t count, std::string_view what) const;
  uint64_t integer() const;
  std::string_view string() const;
  Bytes32 digest() const;

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... cause) const {
    cuzk::refuse(name(), ": ", cause...);
  }

 private:
  friend JsonDocument;
  Value(const JsonDocument& document, size_t index) : document_(&document), index_(index) {}

  const Node& node(size_t index) const { return document_->nodes_[index]; }
  const Node& expect(Type type) const;
  std::string name() const;
  std::string describe() const;

  const JsonDocument* document_;
  size_t index_;
};

using JsonValue = JsonDocument::Value;

}  // namespace cuzk
