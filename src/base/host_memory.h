// How much memory this process may use, and how it gets it from the kernel.
#pragma once

#include <cstdint>
#include <filesystem>

namespace cuzk {

// Returns the machine's physical memory in bytes, or the lowest limit of the process's control
// group and its ancestors if that is less. Tests pass a `root` that holds their own
// proc/self/cgroup and sys/fs/cgroup.
uint64_t host_memory(const std::filesystem::path& root = "/");

// Asks for huge pages for heap memory that is about to be filled, which saves nearly all of its
// page faults. It leaves a range of under 16 MiB alone.
void prefer_huge_pages(void* memory, size_t bytes);

}  // namespace cuzk
