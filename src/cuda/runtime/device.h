// The part of CUDA's runtime that the backend uses. device.cu binds it to a card, and
// emulated_device.cc to the CPU, so that tests without a card run the same kernels.
// Every failure is a CardIsFull, or an Error with code kDevice or kOutOfMemory.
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
  // The maker's figures.
  double hertz = 1e9;
  double memory_bytes_a_second = 1e11;
};

using Handle = std::unique_ptr<void, void (*)(void*)>;

// The first allocates on the selected card, and the second in host memory that the card can read
// at full speed.
Handle allocate(size_t bytes);
std::shared_ptr<void> allocate_pinned(size_t bytes);

// A card starts the blocks of streams with a higher priority first.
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
  const Card& card() const { return card_; }

  // Copies in any direction. Host memory that is not pinned may be reused as soon as this returns.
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
  Card card_;
  const RightOfWay* yields_to_;
};

// Marks a place in a stream, and records when the stream gets there.
class Event {
 public:
  explicit Event(const Stream& stream);
  bool has_passed() const;
  void wait() const;
  // The stream must have passed both events.
  Milliseconds since(const Event& earlier) const;

 private:
  Handle handle_;
};

// The scratch memory that exclusive_sum needs for up to `count` values.
constexpr size_t scratch_bytes_for(size_t count) { return count / 32 + 8192; }

struct Scratch {
  void* memory;
  size_t bytes;
};

// Replaces each value by the sum of those before it.
void exclusive_sum(const Stream& stream, Scratch scratch, uint32_t* values, size_t count);

// A multiprocessor divides its fast memory between cache and shared memory, and two kernels can run
// on it together only under one division. This asks for at least `bytes` of shared memory whenever
// the kernel runs.
void set_aside_shared_memory(const void* kernel, size_t bytes);

// Fails if the last launch did.
void check_launch();

}  // namespace cuzk::gpu
