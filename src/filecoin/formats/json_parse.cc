// Builds a JsonDocument with RapidJSON's iterative reader, which nesting cannot make recurse.
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cctype>
#include <charconv>
#include <cstring>
#include <utility>

#include "base/host_memory.h"
#include "base/quote.h"
#include "filecoin/formats/json.h"
#include "filecoin/formats/unexpected.h"

namespace cuzk {
namespace {

template <class Word>
Word word_at(const char* text) {
  static_assert(std::endian::native == std::endian::little);
  Word word = 0;
  std::memcpy(&word, text, sizeof(word));
  return word;
}

// Each byte's number as JSON writes it, and then a comma, at the end of a little-endian word.
constexpr std::array<uint32_t, 256> kWrittenNumbers = [] {
  std::array<uint32_t, 256> words{};
  for (uint32_t value = 0; value < words.size(); ++value) {
    words[value] = uint32_t{','} << 24 | ('0' + value % 10) << 16;
    if (value >= 10) words[value] |= ('0' + value / 10 % 10) << 8;
    if (value >= 100) words[value] |= '0' + value / 100;
  }
  return words;
}();

// A bit for each of 64 bytes that could end a number. A digit has bits 4 and 5 set, but "," and "]"
// lack one of them.
uint64_t number_ends(const char* text) {
  uint64_t ends = 0;
#pragma GCC unroll 8
  for (size_t i = 0; i < 64; i += 8) {
    const auto word = word_at<uint64_t>(text + i);
    // The product gathers the lowest bit of each byte in the top byte.
    ends |= (~(word >> 4 & word >> 5) & 0x0101010101010101) * 0x0102040810204080 >> 56 << i;
  }
  return ends;
}

// If the text starts with 32 numbers up to 255, with only commas between them, and then "]",
// stores the numbers and returns their length in the text; otherwise returns 0. The lengths of the
// numbers are random, so all their ends are found first, and nothing branches on a length.
size_t scan_digest(std::string_view text, Bytes32& digest) {
  constexpr size_t kLongest = 4 * sizeof(Bytes32);
  if (text.size() < kLongest) return 0;
  size_t count = 0;
  size_t start = 0;
  for (size_t block = 0; block < kLongest; block += 64) {
    for (uint64_t ends = number_ends(&text[block]); ends != 0; ends &= ends - 1) {
      const size_t end = block + std::countr_zero(ends);
      // Puts the units in byte 2 and the comma in byte 3. A longer number gets a digit there.
      const uint32_t word = word_at<uint32_t>(&text[start]) << (24 - 8 * (end - start)) % 32;
      // Byte 2 of the product is 100 times byte 0, plus 10 times byte 1, plus byte 2.
      const auto value = static_cast<uint8_t>((word & 0x0f0f0f) * 0x640a01 >> 16);
      const uint32_t difference = word ^ kWrittenNumbers[value];
      digest[count] = value;
      if (++count == digest.size()) return difference == uint32_t{',' ^ ']'} << 24 ? end : 0;
      if (difference != 0) return 0;
      start = end + 1;
    }
  }
  return 0;
}

// The text is searched for digests in pieces of this size.
constexpr size_t kPiece = size_t{1} << 18;

// Counts the bytes before the first quote, backslash or control character, which a JSON string
// holds literally. Scanning in blocks lets the compiler use vector instructions.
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

// The same, on all threads once the string has proved to be long.
size_t literal_length(std::string_view text, ThreadPool& pool) {
  if (const size_t length = literal_length(text.substr(0, kPiece)); length < kPiece) return length;
  std::atomic<size_t> first_special = text.size();
  pool.for_ranges(text.size(), 4 * kPiece, [&](Range range) {
    size_t known = first_special;
    if (known < range.begin) return;
    const size_t found = range.begin + literal_length(text.substr(range.begin, range.size()));
    while (found < range.end && found < known &&
           !first_special.compare_exchange_weak(known, found)) {
    }
  });
  return first_special;
}

// A caller's key as part of a value's name in a message. It is quoted unless it is a plain word.
std::string printable_key(std::string_view key) {
  constexpr size_t kLongest = 32;
  const auto is_plain = [](uint8_t byte) { return byte == '_' || (byte < 128 && isalnum(byte)); };
  const bool is_word = !key.empty() && key.size() <= kLongest && std::ranges::all_of(key, is_plain);
  return is_word ? std::string(key) : quote(key);
}

// Says why the parser stopped at `offset`, in words that follow the document's name.
std::string explain_failure(std::string_view text, size_t offset, rapidjson::ParseErrorCode code) {
  if (!starts_like_json(text)) return is_not("JSON", text);
  const std::string_view rest = text.substr(offset);
  if (rest.starts_with('\0')) return concat("is not JSON: it has a zero byte at offset ", offset);
  const bool is_cut_short = rest.find_first_not_of(" \t\r\n") == std::string_view::npos;
  return concat("is not JSON at offset ", offset, " of ", text.size(), ": ",
                is_cut_short ? "it is cut short" : rapidjson::GetParseError_En(code));
}

}  // namespace

// A RapidJSON input stream that can leave out one stretch of the text ahead.
class JsonDocument::Stream {
 public:
  using Ch = char;

  explicit Stream(std::string_view text) : text_(text) {}

  std::string_view whole() const { return text_; }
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

// The RapidJSON handler that makes the nodes. When it has already read a digest or a string by a
// shortcut, it hides that value's contents from the reader, which then sees only [] or "".
class JsonDocument::Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
 public:
  Builder(JsonDocument& document, Stream& stream, ThreadPool* pool)
      : document_(document), nodes_(document.nodes_), stream_(stream), pool_(pool) {}

  bool Null() { return add(Type::kNull); }
  bool Bool(bool value) { return add(Type::kBoolean, value ? 1 : 0); }

  bool RawNumber(const char* text, size_t length, bool /*copy*/) {
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(text, text + length, value);
    if (error != std::errc() || end != text + length) return add(Type::kOtherNumber);
    return add(Type::kInteger, value);
  }

  bool String(const char* text, size_t length, bool /*copy*/) {
    if (!read_ahead_.empty()) return add_string(std::exchange(read_ahead_, {}));
    // The reader has just taken the closing quote. Without escapes, the string lies right before.
    const std::string_view contents(text, length);
    const std::string_view in_place = stream_.whole().substr(stream_.Tell() - 1 - length, length);
    return add_string(in_place == contents ? in_place : keep(contents));
  }

  bool Key(const char* text, size_t length, bool copy) {
    String(text, length, copy);
    if (pool_ != nullptr) read_string_ahead(stream_.rest().find_first_not_of(": \t\r\n"));
    return true;
  }

  bool StartObject() {
    open(Type::kObject);
    nodes_.back().bytes = stream_.rest().data();
    return true;
  }
  // The reader has not taken the brace yet. In a Lotus miner's call, the large string follows one.
  bool EndObject(size_t /*members*/) {
    if (pool_ != nullptr && stream_.rest().starts_with("},\"")) read_string_ahead(2);
    return close(stream_.rest().data() + 1 - nodes_[open_.back()].bytes);
  }

  bool StartArray() {
    if (pool_ != nullptr) take_compact_digest();
    return open(Type::kArray);
  }

  bool EndArray(size_t count) {
    count += nodes_[open_.back()].length;
    if (count == sizeof(Bytes32)) gather_digest();
    if (read_ahead_.empty()) return close(count);
    nodes_.back().type = Type::kDigest;
    nodes_.back().bytes = std::exchange(read_ahead_, {}).data();
    return close(sizeof(Bytes32));
  }

 private:
  bool add(Type type, uint64_t number = 0) {
    if (nodes_.size() == kMaxJsonValues) refuse_too_many_values();
    nodes_.push_back({type, static_cast<uint32_t>(nodes_.size() + 1), 0, {number}});
    return true;
  }

  bool add_string(std::string_view contents) {
    add(Type::kString);
    nodes_.back().bytes = contents.data();
    nodes_.back().length = contents.size();
    return true;
  }

  // Copies bytes into the document. Each copy is shorter than its own stretch of the text, so the
  // storage never outgrows what is reserved here, and earlier copies never move.
  std::string_view keep(std::string_view bytes) {
    std::vector<char>& copies = document_.copies_;
    copies.reserve(stream_.whole().size());
    copies.insert(copies.end(), bytes.begin(), bytes.end());
    return {copies.data() + copies.size() - bytes.size(), bytes.size()};
  }

  // Names the longest of the arrays and objects that are still open, since it is the likely cause.
  [[noreturn]] void refuse_too_many_values() const {
    constexpr size_t kLongestName = 200;
    std::string name = document_.name_;
    std::string longest;
    size_t most = 0;
    for (size_t depth = 0; depth < open_.size(); ++depth) {
      // An open child is the last one so far.
      const size_t last = depth + 1 < open_.size() ? open_[depth + 1] : nodes_.size() - 1;
      const bool is_object = nodes_[open_[depth]].type == Type::kObject;
      size_t count = 0;
      for (size_t child = open_[depth] + 1; child <= last; child = nodes_[child].end) ++count;
      if (is_object) count /= 2;
      if (count > most) {
        most = count;
        longest = concat(name, " alone has at least ", count, is_object ? " keys" : " items");
      }
      if (depth + 1 == open_.size() || name.ends_with("...")) continue;
      name += is_object ? concat(".", printable_key(nodes_[last - 1].text()))
                        : concat("[", count - 1, "]");
      if (name.size() > kLongestName) name = name.substr(0, kLongestName) + "...";
    }
    refuse(document_.name_, ": has more than ", kMaxJsonValues, " JSON values; ", longest);
  }

  bool open(Type type) {
    if (open_.size() == kMaxJsonDepth) {
      refuse(document_.name_, ": is nested more than ", kMaxJsonDepth, " deep at offset ",
             stream_.Tell());
    }
    add(type);
    open_.push_back(nodes_.size() - 1);
    return true;
  }

  bool close(size_t count) {
    Node& node = nodes_[open_.back()];
    open_.pop_back();
    node.end = static_cast<uint32_t>(nodes_.size());
    node.length = count;
    return true;
  }

  // If a compact digest starts here, hides its numbers from the reader. Of several in a row, the
  // reader sees only one. It calls StartArray before it takes the bracket, so the stream is still
  // at the digest's offset.
  void take_compact_digest() {
    const size_t offset = stream_.Tell();
    if (offset >= piece_end_) {
      digests_ahead_ = document_.compact_digests_.at(offset / kPiece);
      piece_end_ = (offset / kPiece + 1) * kPiece;
    }
    std::span<const CompactDigest>& ahead = digests_ahead_;
    while (!ahead.empty() && ahead[0].offset < offset) ahead = ahead.subspan(1);
    if (ahead.empty() || ahead[0].offset > offset) return;
    const bool is_an_item =
        !open_.empty() && open_.size() < kMaxJsonDepth && nodes_[open_.back()].type == Type::kArray;
    for (; is_an_item && ahead.size() > 1 && follows(ahead[0], ahead[1]);
         ahead = ahead.subspan(1)) {
      add(Type::kDigest);
      nodes_.back().bytes = as_text(ahead[0].bytes).data();
      nodes_.back().length = sizeof(Bytes32);
      ++nodes_[open_.back()].length;  // While an array is open, this counts its hidden items.
    }
    stream_.hide(1, ahead[0].offset - offset + ahead[0].length);
    read_ahead_ = as_text(ahead[0].bytes);
  }

  static bool follows(const CompactDigest& first, const CompactDigest& second) {
    return first.has_comma && second.offset == first.offset + first.length + 3;
  }

  // `quote` says how far ahead the next token is. If that is a string without escapes, this hides
  // its contents from the reader.
  void read_string_ahead(size_t quote) {
    const std::string_view rest = stream_.rest();
    if (quote == std::string_view::npos || rest[quote] != '"') return;
    const std::string_view contents = rest.substr(quote + 1);
    const size_t length = literal_length(contents, *pool_);
    if (!contents.substr(length).starts_with('"')) return;
    stream_.hide(quote + 1, length);
    read_ahead_ = contents.substr(0, length);
  }

  // If the open array's 32 items are all bytes, removes their nodes and keeps them as a digest.
  void gather_digest() {
    const std::span<const Node> items = std::span(nodes_).subspan(open_.back() + 1);
    Bytes32 digest;
    for (size_t i = 0; i < digest.size(); ++i) {
      if (items[i].type != Type::kInteger || items[i].number > 255) return;
      digest[i] = static_cast<uint8_t>(items[i].number);
    }
    nodes_.resize(open_.back() + 1);
    read_ahead_ = keep(as_text(digest));
  }

  JsonDocument& document_;
  std::vector<Node>& nodes_;
  Stream& stream_;
  ThreadPool* pool_;                              // If it is null, no shortcut is taken.
  std::vector<size_t> open_;                      // The arrays and objects not yet closed.
  std::span<const CompactDigest> digests_ahead_;  // Those from here up to piece_end_.
  size_t piece_end_ = 0;
  std::string_view read_ahead_;  // The contents of the string or digest that ends next.
};

// Searches the pieces of the text in parallel, without knowing what is inside a string. A digest
// that lies inside one is found too, but the parser never asks for it.
void JsonDocument::find_compact_digests(std::string_view text, ThreadPool& pool) {
  // Digests cannot give a piece more brackets than this. The rest are left to the general parser.
  constexpr size_t kMostTries = kPiece / (2 * sizeof(Bytes32));
  compact_digests_.resize(divide_up(text.size(), kPiece));
  pool.for_ranges(text.size(), kPiece, [&](Range range) {
    const std::string_view searched = text.substr(0, range.end);
    std::vector<CompactDigest> found;
    size_t offset = searched.find('[', range.begin);
    for (size_t tries = 0; tries < kMostTries && offset != std::string_view::npos; ++tries) {
      CompactDigest next{.offset = static_cast<uint32_t>(offset)};
      next.length = scan_digest(text.substr(offset + 1), next.bytes);
      next.has_comma = text.substr(offset + next.length + 1).starts_with("],");
      if (next.length != 0) found.push_back(next);
      offset = searched.find('[', offset + next.length + 1);
    }
    found.shrink_to_fit();
    compact_digests_[range.begin / kPiece] = std::move(found);
  });
}

JsonDocument::JsonDocument(std::string_view text, std::string name, ThreadPool* pool)
    : name_(std::move(name)) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (text.size() > UINT32_MAX) refuse(name_, ": has ", text.size(), " bytes, which is too many");
  // This is room for every node that the text could make, so the nodes are never copied. Pages
  // that stay unused take no memory.
  nodes_.reserve(std::min(text.size() / 2 + kMaxJsonDepth + 1, kMaxJsonValues));
  prefer_huge_pages(nodes_.data(), nodes_.capacity() * sizeof(Node));

  if (pool != nullptr) find_compact_digests(text, *pool);
  Stream stream(text);
  Builder builder(*this, stream, pool);
  // Numbers come as text: RapidJSON 1.1 overflows when it converts some with long exponents.
  constexpr unsigned kFlags =
      rapidjson::kParseIterativeFlag | rapidjson::kParseNumbersAsStringsFlag;
  // The reader's stack holds one string or number, and eight bytes for each level of nesting. It
  // too gets all its room at once, because growing would leave copies of a long string behind.
  rapidjson::Reader reader(nullptr, text.size() + 16 * kMaxJsonDepth);
  const rapidjson::ParseResult result = reader.Parse<kFlags>(stream, builder);
  // The reader takes a zero byte for the end of the text, and reports no error for it.
  if (result.IsError() || !stream.rest().empty()) {
    refuse(name_, ": ", explain_failure(text, stream.Tell(), result.Code()));
  }
}

}  // namespace cuzk
