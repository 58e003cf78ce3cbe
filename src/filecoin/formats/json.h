// JSON as a PoRep input uses it: nearly all of the text is digests, each an array of 32 numbers.
// A document keeps each of those as one value, where a general tree would keep 33.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/thread_pool.h"
#include "filecoin/formats/refuse.h"

namespace cuzk {

constexpr size_t kMaxJsonDepth = 64;
// The most values in one text. A key counts as a value, and a whole digest as one. The input for a
// 64 GiB sector has about 600,000.
constexpr size_t kMaxJsonValues = 2'000'000;

// Every failure is an Error with code kInvalidInput that starts with the value's name, such as
// "phase1.vanilla_proofs[2]".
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

  // One value or key. Nodes are in the order of the text, and an object's children are a key, its
  // value, the next key, and so on. Two bytes of text can make a node, so a node is kept small.
  struct Node {
    Type type : 8;
    uint32_t end : 24;  // The index of the node after its last descendant.
    uint32_t length;    // The bytes of a string, a digest or an object, or the items of an array.
    union {
      uint64_t number;    // The value of an integer or a boolean. Zero for an array.
      const char* bytes;  // Where a string's or a digest's contents are, or an object's text.
    };

    bool has_text() const {
      return type == Type::kString || type == Type::kDigest || type == Type::kObject;
    }
    std::string_view text() const { return {bytes, length}; }
    friend bool operator==(const Node& a, const Node& b) {
      return a.type == b.type && a.end == b.end && a.length == b.length &&
             (a.has_text() ? a.text() == b.text() : a.number == b.number);
    }
  };
  static_assert(sizeof(Node) == 16 && kMaxJsonValues < 1 << 24);

  // A digest written without spaces, which the pool's threads have read ahead of the parser.
  struct CompactDigest {
    uint32_t offset;  // Where its opening bracket is in the text.
    uint8_t length;   // How many bytes of text lie between its brackets.
    bool has_comma;   // Whether one follows it at once.
    Bytes32 bytes;
  };

  void find_compact_digests(std::string_view text, ThreadPool& pool);

  std::string name_;
  std::vector<Node> nodes_;
  // The contents of strings that have escapes, and of digests that are not compact. Other strings
  // are left where they are in the text.
  std::vector<char> copies_;
  std::vector<std::vector<CompactDigest>> compact_digests_;  // By piece of the text.
};

// A value in a document. Each accessor fails if the value is of another type.
class JsonDocument::Value {
 public:
  // Looks up an object's key. If it is absent or null, `find` returns nothing and [] fails. A key
  // that appears twice is an error.
  std::optional<Value> find(std::string_view key) const;
  Value operator[](std::string_view key) const;
  std::vector<Value> items() const;
  // Fails unless the array has `count` items. `what` is their name, in the plural.
  std::vector<Value> items(size_t count, std::string_view what) const;
  // An object's keys, in the order of the text.
  std::vector<std::string_view> keys() const;
  // An object as it stands in the text.
  std::string_view object_text() const { return expect(Type::kObject).text(); }
  bool boolean() const;
  uint64_t integer() const;
  bool is_string() const { return node(index_).type == Type::kString; }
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

// Whether the bytes start as a JSON object, array or string does, after any byte order mark and
// white space.
bool starts_like_json(std::string_view bytes);

}  // namespace cuzk
