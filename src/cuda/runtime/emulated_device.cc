// A pretend card for tests. Its memory is the heap, and its streams do their work at once.
#include "cuda/runtime/device.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/range.h"
#include "cuda/runtime/cards.h"

namespace cuzk {
namespace gpu {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kTotalBytes = size_t{5} << 30;
// A block's first bytes hold its size.
constexpr size_t kAlignment = 256;

std::atomic<size_t> allocated = 0;

void* allocate_aligned(size_t bytes) {
  void* memory = std::aligned_alloc(kAlignment, divide_up(bytes + 1, kAlignment) * kAlignment);
  require(memory != nullptr, ErrorCode::kOutOfMemory, "the host is out of memory");
  // As on a card, nothing may count on new memory being zero.
  return std::memset(memory, 0xa5, std::min<size_t>(bytes, size_t{1} << 23));
}

}  // namespace

Card Card::find(int ordinal) {
  require(ordinal == 0, ErrorCode::kDevice, "there is no GPU ", ordinal);
  return {0, find_cuda_cards().names[0], 1};
}

void Card::start() const {
  require(memory().free >= size_t{1} << 28, ErrorCode::kOutOfMemory, "the emulated GPU is full");
}

void Card::select() const {}
Card::Memory Card::memory() const { return {kTotalBytes, kTotalBytes - allocated}; }

Handle allocate(size_t bytes) {
  require(bytes <= kTotalBytes - allocated, ErrorCode::kOutOfMemory, "the emulated GPU is full");
  auto* block = static_cast<uint8_t*>(allocate_aligned(kAlignment + bytes));
  std::memcpy(block, &bytes, sizeof(bytes));
  allocated += bytes;
  return {block + kAlignment, [](void* memory) {
            void* start = static_cast<uint8_t*>(memory) - kAlignment;
            allocated -= *static_cast<size_t*>(start);
            std::free(start);
          }};
}

Handle allocate_pinned(size_t bytes) { return {allocate_aligned(bytes), std::free}; }

Stream::Stream(const Card& card, StreamPriority /*priority*/, const RightOfWay* yields_to)
    : handle_(nullptr, std::free), multiprocessors_(card.multiprocessors), yields_to_(yields_to) {}

void Stream::copy_bytes(void* to, const void* from, size_t bytes) const {
  if (bytes != 0) std::memcpy(to, from, bytes);
}

void Stream::fill_bytes(void* to, uint8_t value, size_t bytes) const {
  if (bytes != 0) std::memset(to, value, bytes);
}

void Stream::wait() const { native(); }

Event::Event(const Stream& /*stream*/)
    : handle_(new Clock::time_point(Clock::now()),
              [](void* moment) { delete static_cast<Clock::time_point*>(moment); }) {}

Milliseconds Event::since(const Event& earlier) const {
  return *static_cast<Clock::time_point*>(handle_.get()) -
         *static_cast<Clock::time_point*>(earlier.handle_.get());
}

size_t scratch_bytes_for(size_t count) { return count / 2; }

void sort_pairs(const Stream& /*stream*/, Scratch /*scratch*/, SortBuffers& keys,
                SortBuffers& values, size_t count, uint32_t key_bits) {
  std::vector<std::pair<uint32_t, uint32_t>> order(count);
  for (size_t i = 0; i < count; ++i) order[i] = {keys.now[i] & ((1U << key_bits) - 1), i};
  std::ranges::sort(order);
  for (SortBuffers* buffers : {&keys, &values}) {
    for (size_t i = 0; i < count; ++i) buffers->spare[i] = buffers->now[order[i].second];
    std::swap(buffers->now, buffers->spare);
  }
}

void exclusive_sum(const Stream& /*stream*/, Scratch /*scratch*/, uint32_t* values, size_t count) {
  uint32_t sum = 0;
  for (size_t i = 0; i < count; ++i) sum += std::exchange(values[i], sum);
}

void check_launch() {}

}  // namespace gpu

CudaCards find_cuda_cards() { return {{"emulated GPU"}, "none"}; }

}  // namespace cuzk
