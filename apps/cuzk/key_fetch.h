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
  std::string url;
  bool is_by_name = false;  // A file's URL is `url` and its name, or else `url` and its CID.
  Milliseconds retry_pause = std::chrono::seconds(2);
};

// A file is `<name>.fetching` until its digest is right, and a later call resumes it. A file that
// has its name already is checked and never changed. Every key is tried, with a line on `out` for
// each file; then the call fails with kKey unless all of them are in place.
void fetch_keys(std::span<const WantedKey> keys, const FetchOptions& options, std::ostream& out);

}  // namespace cuzk
