// How much memory this process may use.
#pragma once

#include <cstdint>
#include <filesystem>

namespace cuzk {

// The machine's, or less if the process's control group or one above it has a limit. Tests give a
// `root` with their own proc/self/cgroup and sys/fs/cgroup.
uint64_t host_memory(const std::filesystem::path& root = "/");

}  // namespace cuzk
