#include "cuzk/sector_lists.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <charconv>

#include "base/quote.h"
#include "filecoin/cid.h"
#include "filecoin/formats/refuse.h"
#include "filecoin/formats/unexpected.h"

namespace cuzk {
namespace {

std::vector<std::string> fields_of(std::string_view line) {
  return absl::StrSplit(absl::AsciiStrToLower(std::string(line)), absl::ByAnyChar(" \t,;:|\"'"),
                        absl::SkipEmpty());
}

// Returns nothing for a line that has neither a sector nor a CID.
std::optional<ListedCommitment> parse_commitment_line(const std::string& line,
                                                      const std::string& where) {
  std::vector<ListedCommitment> sectors;
  std::vector<std::string> cids;
  for (const std::string& field : fields_of(line)) {
    if (const std::optional<uint64_t> number = parse_whole_number(field)) {
      sectors.push_back({.number = *number});
    } else if (const std::optional<SectorName> name = SectorName::parse(field)) {
      sectors.push_back({name->miner, name->number});
    } else if (field.starts_with("bag")) {
      cids.push_back(field);
    }
  }
  if (sectors.empty() && cids.empty()) return std::nullopt;
  // A line may have the CID of the sector's data too.
  if (cids.size() > 1) std::erase_if(cids, [](auto& cid) { return cid.starts_with("baga"); });
  if (sectors.size() != 1 || cids.size() != 1) {
    refuse(where, ": must hold one sector's number and one sealed CID, but is ", quote(line));
  }
  sectors[0].comm_r = parse_cid(cids[0], Commitment::kReplica, where);
  return sectors[0];
}

}  // namespace

std::optional<uint64_t> parse_whole_number(std::string_view text) {
  uint64_t number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

std::set<uint64_t> parse_sector_numbers(std::string_view text) {
  std::set<uint64_t> numbers;
  for (const std::string& field : fields_of(text)) {
    const std::optional<uint64_t> number = parse_whole_number(field);
    if (!number) refuse("--sectors: ", quote(field), " is not a sector's number");
    numbers.insert(*number);
  }
  if (numbers.empty()) refuse("--sectors: names no sector");
  return numbers;
}

std::vector<ListedCommitment> parse_commitments(std::string_view text, std::string_view file) {
  if (text.find('\0') != std::string_view::npos) {
    refuse(file, ": ", is_not("plain text", text));
  }
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::string lines(text);
  // A lone carriage return ends a line only in a file that has no line feeds.
  if (lines.find('\n') == std::string::npos) std::ranges::replace(lines, '\r', '\n');
  std::erase(lines, '\r');
  std::vector<ListedCommitment> listed;
  std::istringstream stream(lines);
  size_t number = 0;
  for (std::string line; std::getline(stream, line);) {
    const std::string where = concat(file, ", line ", ++number);
    line = line.substr(0, line.find('#'));
    if (const std::optional<ListedCommitment> entry = parse_commitment_line(line, where)) {
      listed.push_back(*entry);
    } else if (!listed.empty() && !fields_of(line).empty()) {
      // Headings may stand only above the list.
      refuse(where, ": has neither a sector's number nor a CID: ", quote(line));
    }
  }
  if (listed.empty()) refuse(file, ": has no line with a sector's number and its sealed CID");
  return listed;
}

}  // namespace cuzk
