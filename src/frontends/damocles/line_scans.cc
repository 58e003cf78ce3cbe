#include "frontends/damocles/line_scans.h"

#include "filecoin/formats/json_scan.h"
#include "filecoin/formats/refuse.h"

namespace cuzk::damocles {
namespace {

struct IdScan : JsonScan<IdScan> {
  explicit IdScan(std::string_view text) : JsonScan(text) {}

  bool Uint(unsigned number) { return Uint64(number); }
  bool Uint64(uint64_t number) {
    if (!is_at({"id"})) return true;
    // A number that runs to the end of the line may have been cut short.
    if (!has_ended()) id = number;
    return false;
  }

  std::optional<uint64_t> id;
};

bool is_digit(char character) { return character >= '0' && character <= '9'; }

// Appends the bytes at the start of `text` that are written as damocles writes them: a number, a
// comma, and then at once another number. Returns their length in the text. Whatever is left, such
// as a list's last number or a mistake, is the general parser's to read.
size_t take_compact_bytes(std::string_view text, std::string& bytes) {
  constexpr size_t kLongest = std::string_view("255,0").size();
  size_t taken = 0;
  while (taken + kLongest <= text.size() && is_digit(text[taken])) {
    const char* next = &text[taken];
    int value = *next++ - '0';
    if (value > 0 && is_digit(*next)) value = 10 * value + (*next++ - '0');
    if (value > 0 && is_digit(*next)) value = 10 * value + (*next++ - '0');
    if (value > UINT8_MAX || next[0] != ',' || !is_digit(next[1])) break;
    bytes += static_cast<char>(value);
    taken = next + 1 - text.data();
  }
  return taken;
}

struct ProofsScan : JsonScan<ProofsScan> {
  explicit ProofsScan(std::string_view text) : JsonScan(text) {}

  bool is_inside() const { return first && !last; }
  [[noreturn]] void refuse_here() const {
    refuse("line.task.", kSnapProofsKey, ": must be a list of at most ", kMostProofs,
           " lists of numbers from 0 to 255, but is not at offset ", offset());
  }

  bool Default() const {
    if (is_inside()) refuse_here();
    return true;
  }
  bool Uint(unsigned byte) {
    if (!is_inside()) return true;
    if (byte > UINT8_MAX || depth() != 4) refuse_here();
    proofs.back() += static_cast<char>(byte);
    return true;
  }
  bool StartObject() { return Default() && JsonScan::StartObject(); }
  bool StartArray() {
    if (is_inside()) {
      if (depth() != 3 || proofs.size() == kMostProofs) refuse_here();
      skip(take_compact_bytes(unread(), proofs.emplace_back()));
    } else if (!first && is_at({"task", kSnapProofsKey})) {
      first = offset();
    }
    return JsonScan::StartArray();
  }
  bool EndArray(size_t count) {
    if (is_inside() && depth() == 3) last = offset();
    return JsonScan::EndArray(count);
  }

  static constexpr size_t kMostProofs = 16;
  std::optional<size_t> first;  // These are the offsets of the list's brackets.
  std::optional<size_t> last;
  std::vector<std::string> proofs;
};

}  // namespace

std::optional<uint64_t> read_id(std::string_view line) {
  IdScan scan(line);
  scan.run();
  return scan.id;
}

// If the line is not JSON, then what is left of it is not either, and its reader will say why.
SnapLine take_snap_proofs(std::string_view line) {
  ProofsScan scan(line);
  scan.run();
  if (!scan.first) return {.rest = std::string(line)};
  if (!scan.last) scan.refuse_here();
  return {std::move(scan.proofs), concat(line.substr(0, *scan.first + 1), line.substr(*scan.last))};
}

}  // namespace cuzk::damocles
