// Builds a JsonDocument with RapidJSON's iterative reader, which nesting cannot make recurse.
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <utility>

#include "filecoin/formats/json.h"

namespace cuzk {
namespace {

// If the text starts with 32 numbers up to 255, with only commas between them, and then "]",
// stores the numbers and returns their length in the text; otherwise returns 0. The lengths of the
// numbers are random, so nothing here branches on them.
size_t scan_digest(std::string_view text, Bytes32& digest) {
  static_assert(std::endian::native == std::endian::little);
  static constexpr std::array<uint32_t, 4> kLeast = {256, 0, 10, 100};  // By number of digits.
  if (text.size() < 4 * digest.size()) return 0;
  const char* cursor = text.data();
  for (size_t i = 0; i < digest.size(); ++i) {
    uint32_t word = 0;
    std::memcpy(&word, cursor, sizeof(word));
    // Of a digit, bits 4 and 5 are set. Of "," and "]", one of them is not.
    const uint32_t ends = (~(word & word >> 1) & 0x10101010) | 0x10000000;
    const uint32_t length = std::countr_zero(ends) / 8;
    // One digit a byte, the units in byte 2.
    const uint32_t digits = (word ^ 0x30303030) << (24 - 8 * length) & 0xffffff;
    const uint32_t value = (digits & 255) * 100 + (digits >> 8 & 255) * 10 + (digits >> 16);
    if (((digits | (digits + 0x060606)) & 0xf0f0f0) != 0) return 0;
    if (value > 255 || value < kLeast[length]) return 0;
    if (cursor[length] != (i + 1 < digest.size() ? ',' : ']')) return 0;
    digest[i] = static_cast<uint8_t>(value);
    cursor += length + 1;
  }
  return cursor - text.data() - 1;
}

// The text is searched for digests in pieces of this size.
constexpr size_t kPiece = size_t{1} << 18;

// How many leading bytes a JSON string holds as they are. The blocks let the compiler use vectors.
size_t literal_length(std::string_view text) {
  constexpr size_t kBlock = 64;
  const auto is_special = [](uint8_t byte) -> uint8_t {
    return static_cast<uint8_t>(byte < ' ') | static_cast<uint8_t>(byte == '"') |
           static_cast<uint8_t>(byte == '\\');
  };
  size_t length = 0;
  for (; length + kBlock <= text.size(); length += kBlock) {
    uint8_t found = 0;
    for (size_t i = 0; i < kBlock; ++i) found |= is_special(text[length + i]);
    if (found != 0) break;
  }
  while (length < text.size() && is_special(text[length]) == 0) ++length;
  return length;
}

}  // namespace

// A RapidJSON input stream that can leave out one stretch of the text ahead.
class JsonDocument::Stream {
 public:
  using Ch = char;

  explicit Stream(std::string_view text) : text_(text) {}

  std::string_view rest() const { return text_.substr(offset_); }
  // Leaves out `count` bytes, starting `distance` > 0 bytes into rest().
  void hide(size_t distance, size_t count) {
    gap_begin_ = offset_ + distance;
    gap_end_ = gap_begin_ + count;
  }

  char Peek() const { return offset_ < text_.size() ? text_[offset_] : '\0'; }
  char Take() {
    if (offset_ == text_.size()) return '\0';
    const char next = text_[offset_++];
    if (offset_ == gap_begin_) offset_ = gap_end_;
    return next;
  }
  size_t Tell() const { return offset_; }

  // The reader needs these to compile, and calls them only when it parses in place.
  char* PutBegin() { return nullptr; }
  void Put(char /*unused*/) {}
  size_t PutEnd(char* /*unused*/) { return 0; }

 private:
  std::string_view text_;
  size_t offset_ = 0;
  size_t gap_begin_ = 0;
  size_t gap_end_ = 0;
};

// A RapidJSON handler. Where it has read a value's contents ahead of the reader, it hides them,
// so that the reader sees only [] or "".
class JsonDocument::Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
 public:
  Builder(JsonDocument& document, Stream& stream, bool fast)
      : document_(document), nodes_(document.nodes_), stream_(stream), fast_(fast) {}

  bool Null() { return add(Type::kNull); }
  bool Bool(bool value) { return add(Type::kBoolean, value ? 1 : 0); }

  bool RawNumber(const char* text, size_t length, bool /*copy*/) {
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(text, text + length, value);
    if (error != std::errc() || end != text + length) return add(Type::kOtherNumber);
    return add(Type::kInteger, value);
  }

  bool String(const char* text, size_t length, bool /*copy*/) {
    if (!read_ahead_.empty()) return add(Type::kString, 0, std::exchange(read_ahead_, {}));
    return add(Type::kString, 0, document_.strings_.emplace_back(text, length));
  }

  bool Key(const char* text, size_t length, bool copy) {
    String(text, length, copy);
    if (fast_) read_string_ahead();
    return true;
  }

  bool StartObject() { return open(Type::kObject); }
  bool EndObject(size_t /*members*/) { return close(0); }

  bool StartArray() {
    if (fast_) take_compact_digest();
    return open(Type::kArray);
  }

  bool EndArray(size_t count) {
    if (count == sizeof(Bytes32)) gather_digest();
    if (read_ahead_.empty()) return close(count);
    nodes_.back().type = Type::kDigest;
    nodes_.back().text = std::exchange(read_ahead_, {});
    return close(sizeof(Bytes32));
  }

 private:
  bool add(Type type, uint64_t number = 0, std::string_view text = {}) {
    if (nodes_.size() == kMaxJsonValues) {
      refuse(document_.name_, ": has more than ", kMaxJsonValues, " JSON values");
    }
    nodes_.push_back({type, static_cast<uint32_t>(nodes_.size() + 1), number, text});
    return true;
  }

  bool open(Type type) {
    if (open_.size() == kMaxJsonDepth) {
      refuse(document_.name_, ": is nested more than ", kMaxJsonDepth, " deep at offset ",
             stream_.Tell());
    }
    open_.push_back(nodes_.size());
    return add(type);
  }

  bool close(size_t count) {
    Node& node = nodes_[open_.back()];
    open_.pop_back();
    node.end = static_cast<uint32_t>(nodes_.size());
    node.number = count;
    return true;
  }

  // The reader calls StartArray before it takes the bracket.
  void take_compact_digest() {
    const size_t offset = stream_.Tell();
    if (offset >= piece_end_) {
      digests_ahead_ = document_.compact_digests_.at(offset / kPiece);
      piece_end_ = (offset / kPiece + 1) * kPiece;
    }
    for (; !digests_ahead_.empty(); digests_ahead_ = digests_ahead_.subspan(1)) {
      const CompactDigest& next = digests_ahead_.front();
      if (next.offset > offset) return;
      if (next.offset < offset) continue;
      stream_.hide(1, next.length);
      read_ahead_ = as_text(next.bytes);
    }
  }

  void read_string_ahead() {
    const std::string_view rest = stream_.rest();
    const size_t quote = rest.find_first_not_of(": \t\r\n");
    if (quote == std::string_view::npos || rest[quote] != '"') return;
    const std::string_view contents = rest.substr(quote + 1);
    const size_t length = literal_length(contents);
    if (!contents.substr(length).starts_with('"')) return;
    stream_.hide(quote + 1, length);
    read_ahead_ = contents.substr(0, length);
  }

  // Takes back the 32 items of the open array, if they are all bytes.
  void gather_digest() {
    const std::span<const Node> items = std::span(nodes_).subspan(open_.back() + 1);
    Bytes32 digest;
    for (size_t i = 0; i < digest.size(); ++i) {
      if (items[i].type != Type::kInteger || items[i].number > 255) return;
      digest[i] = static_cast<uint8_t>(items[i].number);
    }
    nodes_.resize(open_.back() + 1);
    read_ahead_ = as_text(document_.digests_.emplace_back(digest));
  }

  JsonDocument& document_;
  std::vector<Node>& nodes_;
  Stream& stream_;
  bool fast_;
  std::vector<size_t> open_;                      // The arrays and objects not yet closed.
  std::span<const CompactDigest> digests_ahead_;  // Up to piece_end_.
  size_t piece_end_ = 0;
  std::string_view read_ahead_;  // The contents of the string or digest that ends next.
};

// Without regard to context: one that lies inside a string is found too, and never asked for.
void JsonDocument::find_compact_digests(std::string_view text, ThreadPool& pool) {
  // More brackets than digests could fill a piece with are not worth the time.
  constexpr size_t kMostTries = kPiece / (2 * sizeof(Bytes32));
  compact_digests_.resize(divide_up(text.size(), kPiece));
  pool.for_ranges(text.size(), kPiece, [&](Range range) {
    const std::string_view searched = text.substr(0, range.end);
    std::vector<CompactDigest> found;
    CompactDigest next{};
    next.offset = searched.find('[', range.begin);
    for (size_t tries = 0; tries < kMostTries && next.offset != std::string_view::npos; ++tries) {
      next.length = scan_digest(text.substr(next.offset + 1), next.bytes);
      if (next.length != 0) found.push_back(next);
      next.offset = searched.find('[', next.offset + next.length + 1);
    }
    compact_digests_[range.begin / kPiece] = std::move(found);
  });
}

JsonDocument::JsonDocument(std::string_view text, std::string name, ThreadPool* pool)
    : name_(std::move(name)) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  constexpr size_t kUsualBytesPerValue = 64;
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  nodes_.reserve(std::min(text.size() / kUsualBytesPerValue, kMaxJsonValues));

  if (pool != nullptr) find_compact_digests(text, *pool);
  Stream stream(text);
  Builder builder(*this, stream, pool != nullptr);
  // Numbers come as text: RapidJSON 1.1 overflows when it converts some with long exponents.
  constexpr unsigned kFlags =
      rapidjson::kParseIterativeFlag | rapidjson::kParseNumbersAsStringsFlag;
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, builder);
  if (stream.rest().starts_with('\0')) {
    refuse(name_, ": is not JSON: it has a zero byte at offset ", stream.Tell());
  }
  if (result.IsError()) {
    refuse(name_, ": is not JSON at offset ", stream.Tell(), " of ", text.size(), ": ",
           rapidjson::GetParseError_En(result.Code()));
  }
}

}  // namespace cuzk
