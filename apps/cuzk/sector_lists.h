// Lists of sectors as people type and save them. Both functions fail with kInvalidInput.
#pragma once

#include "sectors/sector_check.h"

namespace cuzk {

// Reads the value of --sectors, such as "3,9".
std::set<uint64_t> parse_sector_numbers(std::string_view text);

// Reads lines that each hold a sector's number or name, and its sealed CID. Messages call the text
// `file`.
std::vector<ListedCommitment> parse_commitments(std::string_view text, std::string_view file);

// Returns nothing unless the whole text is decimal digits.
std::optional<uint64_t> parse_whole_number(std::string_view text);

}  // namespace cuzk
