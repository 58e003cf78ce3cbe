// The little of CUDA's runtime that the backend uses. device.cu binds it to a card, and
// emulated/device.cc to the CPU, so that tests without a card run the same kernels.
// Every failure is an Error with code kDevice or kOutOfMemory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "base/timer.h"
#include "cuda/runtime/right_of_way.h"

namespace cuzk::gpu {

struct Card {
  // Takes none of the card's memory.
  static Card find(int ordinal);
  // Fails if the card cannot run this build's kernels, and with kOutOfMemory if it is full.
  void start() const;
  // Every thread calls this before it makes anything on the card or launches on it.
  void select() const;
  struct Memory {
    size_t total;
    size_t free;
  };
  Memory memory() const;

  int ordinal = 0;
  std::string name;
  uint32_t multiprocessors = 0;
};

using Handle = std::unique_ptr<void, void (*)(void*)>;

// On the selected card, and in host memory that the card can read at full speed.
Handle allocate(size_t bytes);
Handle allocate_pinned(size_t bytes);

// Whose blocks a card starts first.
enum class StreamPriority : uint8_t { kLow, kMiddle, kHigh };

// Work on a stream is done in order, some time after the call that adds it.
class Stream {
 public:
  // No work is added while another thread has `yields_to`.
  explicit Stream(const Card& card, StreamPriority priority = StreamPriority::kLow,
                  const RightOfWay* yields_to = nullptr);

  void* native() const {
    if (yields_to_ != nullptr) yields_to_->wait();
    return handle_.get();
  }
  uint32_t multiprocessors() const { return multiprocessors_; }

  // In any direction. Host memory that is not pinned may be reused as soon as this returns.
  void copy_bytes(void* to, const void* from, size_t bytes) const;
  void fill_bytes(void* to, uint8_t value, size_t bytes) const;
  void wait() const;

  template <class T>
  void copy(T* to, const T* from, size_t count) const {
    copy_bytes(to, from, count * sizeof(T));
  }
  template <class T>
  void clear(T* to, size_t count) const {
    fill_bytes(to, 0, count * sizeof(T));
  }
  // Both wait for the stream, and do so first: a copy to memory that is not pinned would wait
  // inside the driver, where it can hold up other threads.
  template <class T>
  void download(T* to, const T* from, size_t count) const {
    wait();
    copy(to, from, count);
    wait();
  }
  template <class T>
  T fetch(const T* from) const {
    T value;
    download(&value, from, 1);
    return value;
  }

 private:
  Handle handle_;
  uint32_t multiprocessors_;
  const RightOfWay* yields_to_;
};

// The moment at which a stream got to it.
class Event {
 public:
  explicit Event(const Stream& stream);
  // The stream must have passed both.
  Milliseconds since(const Event& earlier) const;

 private:
  Handle handle_;
};

// Two arrays of which `now` holds the data, while a sort may use the other.
struct SortBuffers {
  uint32_t* now;
  uint32_t* spare;
};

// What the next two need for up to `count` items.
size_t scratch_bytes_for(size_t count);

struct Scratch {
  void* memory;
  size_t bytes;
};

// By the low `key_bits` bits of the keys.
void sort_pairs(const Stream& stream, Scratch scratch, SortBuffers& keys, SortBuffers& values,
                size_t count, uint32_t key_bits);
// Replaces each value by the sum of those before it.
void exclusive_sum(const Stream& stream, Scratch scratch, uint32_t* values, size_t count);

// Fails if the last launch did.
void check_launch();

}  // namespace cuzk::gpu
