// `cuzk-bench history`: the daemon's ended jobs, as a table or as its JSON.
#pragma once

#include <map>
#include <string>

#include "net/address.h"

namespace cuzk {

struct HistoryFlags {
  std::map<std::string, std::string> filters;  // By the names that the daemon has for them.
  bool prints_json = false;
};

void print_history(const Address& address, const HistoryFlags& flags);

}  // namespace cuzk
