// What only the program knows, and gives to the daemon: how it was built, and which backends it
// has.
#pragma once

#include "daemon/daemon.h"

namespace cuzk {

// Returns the version, the commit, a hash of the sources, the compiler and CUDA.
Facts build_facts();

// Makes the backends that the settings ask for, without starting them. Fails if a card is missing.
Backends make_backends(const Config& config, ThreadPool& pool);
// The same, with the fallback unless gpus.cpu_fallback turns that off. With the fallback, a card
// that the driver does not find becomes a device that cannot start.
Backends make_daemon_backends(const Config& config, ThreadPool& pool);

}  // namespace cuzk
