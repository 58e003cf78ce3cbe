#include <sys/mman.h>

#include <cub/device/device_scan.cuh>

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/range.h"
#include "cuda/runtime/cards.h"
#include "cuda/runtime/device.h"
#include "groth16/card_is_full.h"

namespace cuzk {
namespace gpu {
namespace {

// The driver takes memory when a kernel first runs, so any call may find that the card is full.
void check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears the error, which the next launch would report again.
  const bool is_full = status == cudaErrorMemoryAllocation || status == cudaErrorDevicesUnavailable;
  const std::string message = concat("the GPU could not ", what, ": ", cudaGetErrorString(status));
  if (is_full) throw CardIsFull(message);
  fail(ErrorCode::kDevice, message);
}

cudaStream_t native(const Stream& stream) { return static_cast<cudaStream_t>(stream.native()); }

// By default streams share eight queues, so an urgent one could wait behind another's work. The
// driver reads this once, and it is set before there are threads.
[[maybe_unused]] const int kQueuesSet = setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);

Handle make_stream(const Card& card, StreamPriority priority) {
  card.select();
  int low = 0;
  int high = 0;
  check(cudaDeviceGetStreamPriorityRange(&low, &high), "describe itself");
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking,
                                     low + (high - low) * static_cast<int>(priority) / 2),
        "make a stream");
  return {stream, [](void* handle) { cudaStreamDestroy(static_cast<cudaStream_t>(handle)); }};
}

Handle make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventBlockingSync), "make an event");
  return {event, [](void* handle) { cudaEventDestroy(static_cast<cudaEvent_t>(handle)); }};
}

int attribute(cudaDeviceAttr which, int ordinal) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, ordinal), "describe itself");
  return value;
}

__global__ void do_nothing() {}

}  // namespace

Card Card::find(int ordinal) {
  const CudaCards cards = find_cuda_cards();
  require(!cards.names.empty(), ErrorCode::kDevice, cards.why_none);
  require(ordinal >= 0 && ordinal < std::ssize(cards.names), ErrorCode::kDevice, "there is no GPU ",
          ordinal, ": this machine has ", cards.names.size());
  Card card{ordinal, cards.names[ordinal]};
  card.multiprocessors = attribute(cudaDevAttrMultiProcessorCount, ordinal);
  card.hertz = 1e3 * attribute(cudaDevAttrClockRate, ordinal);
  // The memory moves data on both edges of its clock.
  card.memory_bytes_a_second = 2e3 * attribute(cudaDevAttrMemoryClockRate, ordinal) *
                               attribute(cudaDevAttrGlobalMemoryBusWidth, ordinal) / 8;
  return card;
}

void Card::start() const {
  select();
  // A thread that waits for the card sleeps. By default it would spin, and take a whole core.
  check(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync), "start");
  // A sum reads points of 96 bytes from random places, so wider fetches would bring in waste.
  check(cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, 32), "start");
  do_nothing<<<1, 1>>>();
  check(cudaGetLastError(), "run this build's code");
}

void Card::select() const { check(cudaSetDevice(ordinal), "start"); }

Card::Memory Card::memory() const {
  select();
  Memory memory{};
  check(cudaMemGetInfo(&memory.free, &memory.total), "report its memory");
  return memory;
}

Handle allocate(size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), concat("allocate ", format_bytes(bytes)).c_str());
  return {memory, [](void* handle) { cudaFree(handle); }};
}

std::shared_ptr<void> allocate_pinned(size_t bytes) {
  // Clearing huge pages and then pinning them takes half the time of cudaHostAlloc, and only a
  // fifth of it is spent in the driver.
  std::unique_ptr<void, Unmap> pages = map_zeroed_pages(bytes);
  madvise(pages.get(), bytes, MADV_POPULATE_WRITE);
  check(cudaHostRegister(pages.get(), bytes, cudaHostRegisterPortable),
        concat("pin ", format_bytes(bytes)).c_str());
  // A card that has failed may refuse to unpin them. The pages then stay mapped, since the driver
  // might refuse another card's request to pin new pages at the same address.
  return {pages.release(), [bytes](void* memory) {
            if (cudaHostUnregister(memory) == cudaSuccess) return Unmap{bytes}(memory);
            cudaGetLastError();
          }};
}

Stream::Stream(const Card& card, StreamPriority priority, const RightOfWay* yields_to)
    : handle_(make_stream(card, priority)), card_(card), yields_to_(yields_to) {}

void Stream::copy_bytes(void* to, const void* from, size_t bytes) const {
  if (bytes == 0) return;
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu::native(*this)), "copy memory");
}

void Stream::fill_bytes(void* to, uint8_t value, size_t bytes) const {
  if (bytes == 0) return;
  check(cudaMemsetAsync(to, value, bytes, gpu::native(*this)), "fill memory");
}

void Stream::wait() const { check(cudaStreamSynchronize(gpu::native(*this)), "finish its work"); }

Event::Event(const Stream& stream) : handle_(make_event()) {
  check(cudaEventRecord(static_cast<cudaEvent_t>(handle_.get()), native(stream)), "note the time");
}

bool Event::has_passed() const {
  const cudaError_t status = cudaEventQuery(static_cast<cudaEvent_t>(handle_.get()));
  if (status != cudaErrorNotReady) check(status, "finish its work");
  return status == cudaSuccess;
}

void Event::wait() const {
  check(cudaEventSynchronize(static_cast<cudaEvent_t>(handle_.get())), "finish its work");
}

Milliseconds Event::since(const Event& earlier) const {
  float elapsed = 0;
  check(cudaEventElapsedTime(&elapsed, static_cast<cudaEvent_t>(earlier.handle_.get()),
                             static_cast<cudaEvent_t>(handle_.get())),
        "tell the time");
  return Milliseconds(elapsed);
}

void set_aside_shared_memory(const void* kernel, size_t bytes) {
  int ordinal = 0;
  check(cudaGetDevice(&ordinal), "describe itself");
  const size_t most = attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor, ordinal);
  const auto percent = static_cast<int>(divide_up(100 * std::min(bytes, most), most));
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, percent),
        "configure a kernel");
}

void exclusive_sum(const Stream& stream, Scratch scratch, uint32_t* values, size_t count) {
  check(cub::DeviceScan::ExclusiveSum(scratch.memory, scratch.bytes, values, values,
                                      static_cast<int>(count), native(stream)),
        "scan");
}

void check_launch() { check(cudaGetLastError(), "launch a kernel"); }

}  // namespace gpu

CudaCards find_cuda_cards() {
  CudaCards cards;
  int driver = 0;
  cudaDriverGetVersion(&driver);
  cards.driver = concat(driver / 1000, '.', driver % 1000 / 10);
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) {
    cudaGetLastError();
    cards.why_none = driver == 0 ? "no NVIDIA driver is installed"
                                 : concat("no GPU can be used: ", cudaGetErrorString(status));
    if (driver != 0 && driver / 1000 < CUDART_VERSION / 1000) {
      cards.why_none = concat("the driver is for CUDA ", cards.driver,
                              ", and this build needs one for CUDA ", CUDART_VERSION / 1000);
    }
    return cards;
  }
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp properties{};
    gpu::check(cudaGetDeviceProperties(&properties, ordinal), "describe itself");
    cards.names.emplace_back(properties.name);
    std::string uuid = to_hex(as_bytes(std::string_view(properties.uuid.bytes, 16)));
    for (const size_t dash : {20, 16, 12, 8}) uuid.insert(dash, "-");
    cards.uuids.push_back("GPU-" + uuid);
  }
  return cards;
}

}  // namespace cuzk
