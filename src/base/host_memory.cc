#include "base/host_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <memory>

namespace cuzk {

uint64_t host_memory(const std::filesystem::path& root) {
  uint64_t least = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  std::ifstream groups(root / "proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string path;
  while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path)) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && ("," + controllers + ",").find(",memory,") == std::string::npos) continue;
    // Check the process's group and each of its ancestors. In a container the mount's root is the
    // container's own group, so the deeper folders may not exist.
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      // Past memory.high the kernel throttles the group, and a late proof is as bad as none.
      for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
        std::ifstream file(root / "sys/fs/cgroup" / controllers / group / name);
        if (uint64_t limit = 0; file >> limit) least = std::min(least, limit);
      }
      if (group.empty()) break;
    }
  }
  return least;
}

void prefer_huge_pages(void* memory, size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  if (bytes < 8 * kHugePage) return;
  std::align(kHugePage, kHugePage, memory, bytes);
  madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace cuzk
