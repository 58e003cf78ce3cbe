// File descriptors, and how the process's limit on them is shared.
#pragma once

#include <cstddef>
#include <utility>

namespace cuzk {

// Owns a file descriptor, or -1, and closes it.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

// Returns how many connections a port may keep open: one `divisor`th of the process's descriptor
// limit, but at least 1 and at most `ceiling`. The gRPC port takes a third and each other port a
// sixteenth, which leaves over half of the limit to key files and the driver.
size_t most_connections(size_t divisor, size_t ceiling);

}  // namespace cuzk
