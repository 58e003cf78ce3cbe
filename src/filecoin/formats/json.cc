#include "filecoin/formats/json.h"

#include <algorithm>

#include "base/quote.h"

namespace cuzk {
namespace {

// The name of each JsonDocument::Type, in that order.
constexpr std::array<std::string_view, 8> kTypeNames = {"null",
                                                        "a boolean",
                                                        "an unsigned 64-bit integer",
                                                        "a negative, fractional or huge number",
                                                        "a string",
                                                        "an array of 32 numbers from 0 to 255",
                                                        "an array",
                                                        "an object"};

}  // namespace

JsonValue JsonDocument::root() const { return {*this, 0}; }

std::optional<JsonValue> JsonValue::find(std::string_view key) const {
  const size_t end = expect(Type::kObject).end;
  std::optional<Value> found;
  for (size_t member = index_ + 1; member < end; member = node(member + 1).end) {
    if (node(member).text() != key) continue;
    if (found) refuse("has the key ", quote(key), " twice");
    found = Value(*document_, member + 1);
  }
  return found && node(found->index_).type == Type::kNull ? std::nullopt : found;
}

JsonValue JsonValue::operator[](std::string_view key) const {
  const std::optional<Value> value = find(key);
  if (!value) cuzk::refuse(name(), ".", key, ": is missing");
  return *value;
}

std::vector<JsonValue> JsonValue::items(size_t count, std::string_view what) const {
  const uint64_t length = expect(Type::kArray).length;
  if (length != count) refuse("has ", length, " ", what, ", not ", count);
  return items();
}

std::vector<JsonValue> JsonValue::items() const {
  const Node& array = expect(Type::kArray);
  std::vector<Value> values;
  values.reserve(array.length);
  for (size_t item = index_ + 1; item < array.end; item = node(item).end) {
    values.push_back({*document_, item});
  }
  return values;
}

std::vector<std::string_view> JsonValue::keys() const {
  const size_t end = expect(Type::kObject).end;
  std::vector<std::string_view> all;
  for (size_t member = index_ + 1; member < end; member = node(member + 1).end) {
    all.push_back(node(member).text());
  }
  return all;
}

bool JsonValue::boolean() const { return expect(Type::kBoolean).number != 0; }

uint64_t JsonValue::integer() const { return expect(Type::kInteger).number; }

std::string_view JsonValue::string() const { return expect(Type::kString).text(); }

Bytes32 JsonValue::digest() const {
  Bytes32 bytes;
  std::ranges::copy(as_bytes(expect(Type::kDigest).text()), bytes.begin());
  return bytes;
}

const JsonDocument::Node& JsonValue::expect(Type type) const {
  if (node(index_).type != type) {
    refuse("must be ", kTypeNames.at(static_cast<size_t>(type)), ", not ", describe());
  }
  return node(index_);
}

std::string JsonValue::describe() const {
  const Node& value = node(index_);
  // Filecoin's commitments as CIDs: "bag..." in text, and {"/": "bag..."} in Go's JSON.
  if ((value.type == Type::kString && value.text().starts_with("bag")) ||
      (value.type == Type::kObject && value.end > index_ + 1 && node(index_ + 1).text() == "/")) {
    return "a CID";
  }
  if (value.type != Type::kArray)
    return std::string(kTypeNames.at(static_cast<size_t>(value.type)));
  if (value.length == sizeof(Bytes32)) return "an array of 32 other values";
  return concat("an array of ", value.length, " values");
}

// Builds the value's name by walking down from the root, so nodes need not store their parents.
// Every key on the way is one that a reader asked for, so no caller's text gets into the name.
std::string JsonValue::name() const {
  std::string path = document_->name_;
  for (size_t parent = 0; parent != index_;) {
    const size_t keys = node(parent).type == Type::kObject ? 1 : 0;
    size_t child = parent + 1 + keys;
    size_t position = 0;
    for (; node(child).end <= index_; ++position) child = node(child).end + keys;
    path += keys == 1 ? concat(".", node(child - 1).text()) : concat("[", position, "]");
    parent = child;
  }
  return path;
}

bool starts_like_json(std::string_view bytes) {
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  const size_t first = bytes.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && bytes.substr(first, 1).find_first_of("{[\"") == 0;
}

}  // namespace cuzk
