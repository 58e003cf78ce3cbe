// `cuzk keys fetch`: downloads keys into a folder that a daemon or a miner may be using.
#pragma once

#include <filesystem>
#include <ostream>
#include <span>

#include "base/timer.h"
#include "cuzk/key_sources.h"

namespace cuzk {

struct FetchOptions {
  std::filesystem::path folder;
  std::vector<std::string> sources;  // Each file is taken from the first that has it.
  bool is_by_name = false;  // A file's URL is a source and its name, or else a source and its CID.
  Milliseconds retry_pause = std::chrono::seconds(2);
  std::stop_token stop;
};

// A file is `<name>.fetching` until its digest is right. A daemon's jobs wait for such a file, so
// a call that fails or is stopped renames it to `<name>.part`. A later call resumes either. A file
// that has its name already is checked and never changed. Every key is tried, with a line on `out`
// for each file; then the call fails with kKey unless all of them are in place.
void fetch_keys(std::span<const WantedKey> keys, const FetchOptions& options, std::ostream& out);

}  // namespace cuzk
