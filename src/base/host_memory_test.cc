#include "base/host_memory.h"

#include "base/file.h"
#include "support/testing.h"

namespace cuzk {
namespace {

TEST(HostMemory, IsTheLeastLimitAboveTheProcess) {
  const TempDir root;
  const auto put = [&](const std::string& path, const char* text) {
    create_directories((root / path).parent_path());
    write_file(root / path, text);
  };
  const uint64_t machine = host_memory(root.path());
  put("proc/self/cgroup", "0::/system.slice/cuzk.service\n");
  put("sys/fs/cgroup/system.slice/cuzk.service/memory.max", "max\n");
  EXPECT_EQ(host_memory(root.path()), machine);
  put("sys/fs/cgroup/system.slice/memory.max", "8000\n");
  EXPECT_EQ(host_memory(root.path()), 8000);
  put("sys/fs/cgroup/system.slice/cuzk.service/memory.high", "7000\n");
  EXPECT_EQ(host_memory(root.path()), 7000);

  put("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/docker/a:b\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9000\n");
  EXPECT_EQ(host_memory(root.path()), 9000);
}

}  // namespace
}  // namespace cuzk
