#include "net/descriptor.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

namespace cuzk {

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

size_t most_connections(size_t divisor, size_t ceiling) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<size_t>(limit.rlim_cur / divisor, 1, ceiling);
}

}  // namespace cuzk
