// How much memory this process may use.
#pragma once

#include <cstdint>
#include <filesystem>

namespace cuzk {

// Returns the machine's physical memory in bytes, or the lowest limit of the process's control
// group and its ancestors if that is less. Tests pass a `root` that holds their own
// proc/self/cgroup and sys/fs/cgroup.
uint64_t host_memory(const std::filesystem::path& root = "/");

}  // namespace cuzk
