// `cuzk sectors` and `cuzk processor pc2`, which need no daemon, key or settings file. Each failure
// is an Error. Results go to standard output, and progress to standard error.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace cuzk {

struct TreeFlags {
  std::optional<std::string> backend;
  std::optional<std::string> card;  // An ordinal or a UUID.
  std::optional<uint64_t> rows_to_discard;
};

// Takes its task from the variables that `lotus-worker run --external-pc2` sets.
void run_precommit2_command(const TreeFlags& flags);
// Returns at the end of standard input.
void run_pc2_processor(const TreeFlags& flags);

struct StorageFlags {
  TreeFlags trees;
  std::vector<std::string> folders;
  std::optional<std::string> sectors;
  // The rest are for `check` alone.
  std::optional<std::string> commitments;
  std::optional<std::string> read_timeout;
  bool is_full = false;
  bool prints_json = false;
};

void run_check_command(const StorageFlags& flags);
void run_repair_command(const StorageFlags& flags);

}  // namespace cuzk
