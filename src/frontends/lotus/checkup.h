// What `cuzk doctor` asks a miner. It registers nothing and reads no sector.
#pragma once

#include <functional>

#include "filecoin/catalog.h"
#include "frontends/lotus/settings.h"

namespace cuzk::lotus {

struct Finding {
  bool is_fault;
  std::string text;
};

std::vector<Finding> examine_miner(const MinerAddress& address, const std::vector<Role>& roles,
                                   const std::function<bool(CircuitId)>& has_key);

}  // namespace cuzk::lotus
