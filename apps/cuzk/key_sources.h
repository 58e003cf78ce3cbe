// What has to be known of the published keys in order to download them.
#pragma once

#include <string>
#include <vector>

#include "filecoin/catalog.h"

namespace cuzk {

struct WantedFile {
  std::string name;
  std::string cid;
  std::string digest;
  uint64_t bytes = 0;  // The file has at least this length.
};

struct WantedKey {
  std::string label;
  WantedFile vk;
  WantedFile params;
};

WantedKey wanted_key(CircuitId id);

// Returns the gateways that have the files by CID, in the order in which to try them.
std::vector<std::string> public_gateways();

}  // namespace cuzk
