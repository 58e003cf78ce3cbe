// A pretend card for tests. Its memory is the heap, and its streams do their work at once.
#include "cuda/runtime/device.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/range.h"
#include "cuda/runtime/cards.h"
#include "cuda/runtime/emulated_cards.h"

namespace cuzk {
namespace gpu {
namespace {

using Clock = std::chrono::steady_clock;

// A block's first bytes hold a BlockHeader.
constexpr size_t kAlignment = 256;

struct BlockHeader {
  size_t bytes;
  int ordinal;
};

std::vector<size_t> total_bytes = {EmulatedCards::kUsualBytes};
std::array<std::atomic<size_t>, 8> allocated{};
EmulatedCards::Hook wait_hook;
thread_local int selected = 0;

size_t free_bytes(int ordinal) { return total_bytes.at(ordinal) - allocated.at(ordinal); }

void* allocate_aligned(size_t bytes) {
  void* memory = std::aligned_alloc(kAlignment, divide_up(bytes + 1, kAlignment) * kAlignment);
  require(memory != nullptr, ErrorCode::kOutOfMemory, "the host is out of memory");
  // As on a card, nothing may count on new memory being zero.
  return std::memset(memory, 0xa5, std::min<size_t>(bytes, size_t{1} << 23));
}

}  // namespace

EmulatedCards::EmulatedCards(Hook on_wait, const std::vector<size_t>& bytes) {
  wait_hook = std::move(on_wait);
  total_bytes = bytes;
}

EmulatedCards::~EmulatedCards() {
  wait_hook = nullptr;
  total_bytes = {kUsualBytes};
  selected = 0;
}

Card Card::find(int ordinal) {
  require(ordinal >= 0 && ordinal < std::ssize(total_bytes), ErrorCode::kDevice, "there is no GPU ",
          ordinal);
  return {ordinal, find_cuda_cards().names[ordinal], 1};
}

void Card::start() const {
  select();
  require(memory().free >= size_t{1} << 28, ErrorCode::kOutOfMemory, "the emulated GPU is full");
}

void Card::select() const { selected = ordinal; }
Card::Memory Card::memory() const {
  select();
  return {total_bytes.at(ordinal), free_bytes(ordinal)};
}

Handle allocate(size_t bytes) {
  require(bytes <= free_bytes(selected), ErrorCode::kOutOfMemory, "the emulated GPU is full");
  auto* block = static_cast<uint8_t*>(allocate_aligned(kAlignment + bytes));
  new (block) BlockHeader{bytes, selected};
  allocated.at(selected) += bytes;
  return {block + kAlignment, [](void* memory) {
            auto* header =
                reinterpret_cast<BlockHeader*>(static_cast<uint8_t*>(memory) - kAlignment);
            allocated.at(header->ordinal) -= header->bytes;
            std::free(header);
          }};
}

std::shared_ptr<void> allocate_pinned(size_t bytes) { return {allocate_aligned(bytes), std::free}; }

Stream::Stream(const Card& card, StreamPriority /*priority*/, const RightOfWay* yields_to)
    : handle_(nullptr, std::free), card_(card), yields_to_(yields_to) {
  card.select();
}

void Stream::copy_bytes(void* to, const void* from, size_t bytes) const {
  if (bytes != 0) std::memcpy(to, from, bytes);
}

void Stream::fill_bytes(void* to, uint8_t value, size_t bytes) const {
  if (bytes != 0) std::memset(to, value, bytes);
}

void Stream::wait() const {
  native();
  if (wait_hook) wait_hook(selected);
}

Event::Event(const Stream& /*stream*/)
    : handle_(new Clock::time_point(Clock::now()),
              [](void* moment) { delete static_cast<Clock::time_point*>(moment); }) {}

bool Event::has_passed() const { return true; }
void Event::wait() const {}

Milliseconds Event::since(const Event& earlier) const {
  return *static_cast<Clock::time_point*>(handle_.get()) -
         *static_cast<Clock::time_point*>(earlier.handle_.get());
}

void exclusive_sum(const Stream& /*stream*/, Scratch /*scratch*/, uint32_t* values, size_t count) {
  uint32_t sum = 0;
  for (size_t i = 0; i < count; ++i) sum += std::exchange(values[i], sum);
}

void set_aside_shared_memory(const void* /*kernel*/, size_t /*bytes*/) {}

void check_launch() {}

}  // namespace gpu

CudaCards find_cuda_cards() {
  return {std::vector<std::string>(gpu::total_bytes.size(), "emulated GPU"), "none"};
}

}  // namespace cuzk
