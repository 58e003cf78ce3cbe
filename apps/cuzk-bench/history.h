// `cuzk-bench history`: the daemon's ended jobs, as a table or as its JSON.
#pragma once

#include <map>
#include <string>

#include "net/address.h"

namespace cuzk {

struct HistoryFlags {
  std::map<std::string, std::string> filters;  // The keys are the names that /history takes.
  bool prints_json = false;
};

void print_history(const Address& address, const HistoryFlags& flags);

}  // namespace cuzk
