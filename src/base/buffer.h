// Large zeroed arrays, straight from the kernel.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

namespace cuzk {

struct Unmap {
  size_t bytes;
  void operator()(void* pages) const;
};

std::unique_ptr<void, Unmap> map_zeroed_pages(size_t bytes);

// An array of fixed size. Unlike a vector it touches no page until that page is used, so the
// threads that fill it share the cost of the page faults, and its destructor returns the memory to
// the system at once. All-zero bytes must be a valid T.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  explicit Buffer(size_t size = 0) : pages_(map_zeroed_pages(size * sizeof(T))) {}

  size_t size() const { return pages_ ? pages_.get_deleter().bytes / sizeof(T) : 0; }
  T* data() { return static_cast<T*>(pages_.get()); }
  const T* data() const { return static_cast<const T*>(pages_.get()); }
  T* begin() { return data(); }
  T* end() { return data() + size(); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }
  T& operator[](size_t i) { return data()[i]; }
  const T& operator[](size_t i) const { return data()[i]; }

 private:
  std::unique_ptr<void, Unmap> pages_;
};

}  // namespace cuzk
