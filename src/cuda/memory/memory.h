// Arrays on the card: those that last, and those that a task cuts from the work arena.
#pragma once

#include <span>

#include "base/bytes.h"
#include "base/error.h"
#include "base/range.h"
#include "cuda/runtime/device.h"

namespace cuzk::gpu {

template <class T>
class Array {
 public:
  Array() = default;
  explicit Array(size_t size) : memory_(allocate(size * sizeof(T))), size_(size) {}
  // The stream must be waited for before another one reads the array.
  Array(const Stream& stream, std::span<const T> contents) : Array(contents.size()) {
    stream.copy(data(), contents.data(), size_);
  }

  T* data() const { return static_cast<T*>(memory_.get()); }
  size_t size() const { return size_; }
  size_t bytes() const { return size_ * sizeof(T); }

 private:
  Handle memory_{nullptr, nullptr};
  size_t size_ = 0;
};

// What is left of the arena. Pass it by value to lend it: the callee's arrays end with the call.
class Workspace {
 public:
  Workspace(uint8_t* memory, size_t bytes) : memory_(memory), bytes_(bytes) {}
  explicit Workspace(const Array<uint8_t>& arena) : Workspace(arena.data(), arena.size()) {}

  // Returns the bytes that take(workspace) would use. The arrays that it gets are all null.
  template <class Take>
  static size_t measure(const Take& take) {
    Workspace workspace(nullptr, SIZE_MAX);
    take(workspace);
    return workspace.used_;
  }

  size_t left() const { return bytes_ - used_; }
  // The length of the longest array that can still be taken.
  template <class T>
  size_t room_for() const {
    return left() / kAlignment * kAlignment / sizeof(T);
  }

  template <class T>
  T* take(size_t count) {
    const size_t bytes = divide_up(count * sizeof(T), kAlignment) * kAlignment;
    require(bytes <= left(), ErrorCode::kOutOfMemory, "the GPU's work arena of ",
            format_bytes(bytes_), " is too small");
    used_ += bytes;
    return memory_ == nullptr ? nullptr : reinterpret_cast<T*>(memory_ + (used_ - bytes));
  }

 private:
  static constexpr size_t kAlignment = 256;

  uint8_t* memory_;
  size_t bytes_;
  size_t used_ = 0;
};

}  // namespace cuzk::gpu
