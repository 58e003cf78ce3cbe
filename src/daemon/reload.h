// Decides what SIGHUP changes in a running daemon. docs/configuration.md lists those settings.
#pragma once

#include "daemon/config.h"

namespace cuzk {

struct Reload {
  Config config;  // These are the running settings, with the changes that are safe to make.
  // There is a line for each setting that differs, such as "logging.level from info to debug".
  std::vector<std::string> changed;
  std::vector<std::string> needs_restart;
};

// A reload never removes a guard, since a file that was cut short or has a misspelt key would do
// just that. So emptying daemon.allow, and turning TLS on or off, need a restart.
Reload plan_reload(const Config& running, const Config& wanted);

}  // namespace cuzk
