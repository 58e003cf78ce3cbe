// `cuzk` without a subcommand: serves until it gets a signal.
#pragma once

#include <optional>
#include <string>

#include "daemon/config.h"

namespace cuzk {

struct DaemonFlags {
  std::string config = kDefaultConfigPath;
  std::optional<std::string> listen;
  std::optional<std::string> log_level;
};

void run_daemon(const DaemonFlags& flags);

}  // namespace cuzk
