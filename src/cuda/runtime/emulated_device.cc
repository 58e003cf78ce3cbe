// A pretend card for tests. Its memory is the heap, and its streams are EmulatedQueues.
#include "cuda/runtime/device.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <numeric>
#include <set>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "base/error.h"
#include "base/range.h"
#include "cuda/runtime/cards.h"
#include "cuda/runtime/emulated_cards.h"
#include "cuda/runtime/emulated_queue.h"
#include "cuda/runtime/launch.h"
#include "groth16/card_is_full.h"

namespace cuzk {
namespace gpu {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kAlignment = 256;
// Tests take such blocks to fill the card. A sanitizer's heap would need a second for each.
constexpr size_t kLeastMappedBytes = size_t{1} << 30;
constexpr int kPinned = -1;

struct Block {
  size_t bytes;
  int ordinal;  // The card that has the block, or kPinned.
};

struct StreamState {
  int ordinal;
  std::shared_ptr<EmulatedQueue> queue = std::make_shared<EmulatedQueue>();
};

struct EventState {
  std::shared_ptr<EmulatedQueue> queue;
  size_t number;
  std::shared_ptr<const Clock::time_point> passed_at;
};

std::vector<size_t> total_bytes = {EmulatedCards::kUsualBytes};
std::array<std::atomic<size_t>, 8> allocated{};
EmulatedCards::Hook wait_hook;
EmulatedCards::Hook allocation_hook;
EmulatedCards::Hook pinning_hook;
thread_local int selected = 0;

std::mutex lists_mutex;  // Guards the next two.
std::map<uintptr_t, Block> blocks;
std::set<const StreamState*> streams;

size_t free_bytes(int ordinal) { return total_bytes.at(ordinal) - allocated.at(ordinal); }

void* allocate_block(Block block) {
  void* memory =
      block.bytes >= kLeastMappedBytes
          ? map_zeroed_pages(block.bytes).release()
          : std::aligned_alloc(kAlignment, divide_up(block.bytes + 1, kAlignment) * kAlignment);
  require(memory != nullptr, ErrorCode::kOutOfMemory, "the host is out of memory");
  // As on a card, nothing may count on new memory being zero.
  std::memset(memory, 0xa5, std::min<size_t>(block.bytes, size_t{1} << 23));
  const std::scoped_lock lock(lists_mutex);
  blocks[reinterpret_cast<uintptr_t>(memory)] = block;
  return memory;
}

void free_block(void* memory) {
  const std::scoped_lock lock(lists_mutex);
  const size_t bytes = blocks.extract(reinterpret_cast<uintptr_t>(memory)).mapped().bytes;
  bytes >= kLeastMappedBytes ? Unmap{bytes}(memory) : std::free(memory);
}

// Returns nothing for host memory that is not pinned.
std::optional<Block> block_at(const void* memory) {
  const auto address = reinterpret_cast<uintptr_t>(memory);
  const std::scoped_lock lock(lists_mutex);
  const auto next = blocks.upper_bound(address);
  if (next == blocks.begin()) return std::nullopt;
  const auto& [start, block] = *std::prev(next);
  return address - start <= block.bytes ? std::optional(block) : std::nullopt;
}

std::vector<StreamState> all_streams() {
  std::vector<StreamState> all;
  const std::scoped_lock lock(lists_mutex);
  all.reserve(streams.size());
  for (const StreamState* stream : streams) all.push_back(*stream);
  return all;
}

// Like cudaFree, it first waits for all the card's work.
void free_on_card(void* memory) {
  const Block block = block_at(memory).value();
  for (const StreamState& stream : all_streams()) {
    if (stream.ordinal == block.ordinal) stream.queue->finish();
  }
  allocated.at(block.ordinal) -= block.bytes;
  free_block(memory);
}

// A card still does the work of a stream that has been destroyed.
void destroy_stream(void* handle) {
  const std::unique_ptr<StreamState> stream(static_cast<StreamState*>(handle));
  stream->queue->finish();
  const std::scoped_lock lock(lists_mutex);
  streams.erase(stream.get());
}

const std::shared_ptr<EmulatedQueue>& queue_of(const Stream& stream) {
  return static_cast<StreamState*>(stream.native())->queue;
}

Handle make_event(const Stream& stream) {
  const auto& queue = queue_of(stream);
  const auto passed_at = std::make_shared<Clock::time_point>();
  return {new EventState{queue, queue->add([=] { *passed_at = Clock::now(); }), passed_at},
          [](void* event) { delete static_cast<EventState*>(event); }};
}

const EventState& event_of(const Handle& handle) { return *static_cast<EventState*>(handle.get()); }

}  // namespace

EmulatedCards::EmulatedCards(Hook on_wait, const std::vector<size_t>& bytes) {
  wait_hook = std::move(on_wait);
  total_bytes = bytes;
}

EmulatedCards::~EmulatedCards() {
  wait_hook = nullptr;
  allocation_hook = nullptr;
  pinning_hook = nullptr;
  total_bytes = {kUsualBytes};
  selected = 0;
}

void EmulatedCards::before_allocating(Hook hook) { allocation_hook = std::move(hook); }
void EmulatedCards::before_pinning(Hook hook) { pinning_hook = std::move(hook); }

bool EmulatedCards::are_idle() {
  return std::ranges::all_of(all_streams(), &EmulatedQueue::is_idle, &StreamState::queue);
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
  if (allocation_hook) allocation_hook(selected);
  if (bytes > free_bytes(selected)) throw CardIsFull("the emulated GPU is full");
  void* memory = allocate_block({bytes, selected});
  allocated.at(selected) += bytes;
  return {memory, free_on_card};
}

std::shared_ptr<void> allocate_pinned(size_t bytes) {
  if (pinning_hook) pinning_hook(selected);
  return {allocate_block({bytes, kPinned}), free_block};
}

Stream::Stream(const Card& card, StreamPriority /*priority*/, const RightOfWay* yields_to)
    : handle_(new StreamState{card.ordinal}, destroy_stream), card_(card), yields_to_(yields_to) {
  card.select();
  const std::scoped_lock lock(lists_mutex);
  streams.insert(static_cast<StreamState*>(handle_.get()));
}

void emulate(const Stream& stream, std::function<void()> work) {
  queue_of(stream)->add(std::move(work));
}

void Stream::copy_bytes(void* to, const void* from, size_t bytes) const {
  if (bytes == 0) return;
  if (block_at(from)) return emulate(*this, [=] { std::memcpy(to, from, bytes); });
  // The caller may reuse host memory that is not pinned at once, so it is read now.
  const auto* first = static_cast<const uint8_t*>(from);
  emulate(*this, [to, staged = std::vector(first, first + bytes)] {
    std::memcpy(to, staged.data(), staged.size());
  });
}

void Stream::fill_bytes(void* to, uint8_t value, size_t bytes) const {
  if (bytes != 0) emulate(*this, [=] { std::memset(to, value, bytes); });
}

void Stream::wait() const {
  queue_of(*this)->finish();
  if (wait_hook) wait_hook(selected);
}

Event::Event(const Stream& stream) : handle_(make_event(stream)) {}

bool Event::has_passed() const {
  return event_of(handle_).queue->has_done(event_of(handle_).number);
}

void Event::wait() const { event_of(handle_).queue->finish(event_of(handle_).number); }

Milliseconds Event::since(const Event& earlier) const {
  require(has_passed() && earlier.has_passed(), ErrorCode::kDevice,
          "the emulated GPU could not tell the time: an event has not passed");
  return *event_of(handle_).passed_at - *event_of(earlier.handle_).passed_at;
}

void exclusive_sum(const Stream& stream, Scratch /*scratch*/, uint32_t* values, size_t count) {
  emulate(stream, [=] { std::exclusive_scan(values, values + count, values, uint32_t{0}); });
}

void set_aside_shared_memory(const void* /*kernel*/, size_t /*bytes*/) {}

void check_launch() {}

}  // namespace gpu

CudaCards find_cuda_cards() {
  return {std::vector<std::string>(gpu::total_bytes.size(), "emulated GPU"), "none"};
}

}  // namespace cuzk
