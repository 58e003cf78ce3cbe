// What `cuzk sectors check` prints.
#pragma once

#include "sectors/sector_check.h"

namespace cuzk {

struct CheckReport {
  std::vector<CheckedReplica> replicas;
  std::vector<std::filesystem::path> strays;
  bool is_full = false;

  // Counts sectors. One with several replicas has the worst of their states.
  size_t count(ReplicaState state) const;
  std::string text() const;
  std::string json() const;
};

}  // namespace cuzk
