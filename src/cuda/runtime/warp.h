// Kernels whose 32 threads ("lanes") work in step, as the tensor cores need.
//
// Such a kernel is written for the warp as a whole. What differs between lanes is kept in a PerLane
// and computed inside each_lane, and every branch outside each_lane is taken by all lanes or by
// none. Without nvcc the lanes run in turn, so the emulated card runs the very same arithmetic.
#pragma once

#include <cstring>

#include "cuda/runtime/launch.h"

namespace cuzk::gpu {

constexpr uint32_t kLanes = 32;

template <class T>
using PerLane = PerThread<T, kLanes>;

template <class Body>
CUZK_HD void each_lane(const Body& body) {
#ifdef __CUDA_ARCH__
  body(threadIdx.x % kLanes);
#else
  for (uint32_t lane = 0; lane < kLanes; ++lane) body(lane);
#endif
}

// What one lane wrote to memory before this, the others can read after it.
CUZK_HD void sync_lanes() {
#ifdef __CUDA_ARCH__
  __syncwarp();
#endif
}

// Returns a word whose bit i is holds(i).
template <class Predicate>
CUZK_HD uint32_t lanes_where(const Predicate& holds) {
#ifdef __CUDA_ARCH__
  return __ballot_sync(~0U, holds(threadIdx.x % kLanes));
#else
  uint32_t lanes = 0;
  for (uint32_t lane = 0; lane < kLanes; ++lane) lanes |= (holds(lane) ? 1U : 0U) << lane;
  return lanes;
#endif
}

// Sixteen bytes that are loaded or stored by one instruction.
struct alignas(16) Chunk {
  std::array<uint32_t, 4> words;
};

// Reads 32 chunks of shared memory, of which chunk_of(i) is the i-th. Lane 4 g + t gets word t of
// the chunks g, 8 + g, 16 + g and 24 + g, which is how add_byte_products wants its left factor.
template <class ChunkOf>
CUZK_HD void spread_chunks(PerLane<std::array<uint32_t, 4>>& words, const ChunkOf& chunk_of) {
  each_lane([&](uint32_t lane) {
    std::array<uint32_t, 4>& mine = words[lane];
#ifdef __CUDA_ARCH__
    const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(chunk_of(lane)));
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(mine[0]), "=r"(mine[1]), "=r"(mine[2]), "=r"(mine[3])
                 : "r"(address)
                 : "memory");
#else
    for (uint32_t i = 0; i < 4; ++i) mine[i] = chunk_of(8 * i + lane / 4)->words[lane % 4];
#endif
  });
}

// A lane's share of a matrix of 16 rows and 8 columns. Lane 4 g + t has columns 2 t and 2 t + 1 of
// row g, and then the same columns of row 8 + g.
using TileSums = std::array<uint32_t, 4>;

#ifdef __CUDA_ARCH__
// The product of 16 rows and 8 columns that are 16 bytes long.
__device__ __forceinline__ void multiply_16(TileSums& c, uint32_t a0, uint32_t a1, uint32_t b) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.s32.u8.u8.s32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
      : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])
      : "r"(a0), "r"(a1), "r"(b));
#else
  asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0,%1}, {%4}, {%6}, {%0,%1};"
      "mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%2,%3}, {%5}, {%6}, {%2,%3};"
      : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])
      : "r"(a0), "r"(a1), "r"(b));
#endif
}

// The same for 32 bytes. Turing has no instruction for it.
__device__ __forceinline__ void multiply_32(TileSums& c, const uint32_t* a, const uint32_t* b) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9},"
      "{%0,%1,%2,%3};"
      : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
  multiply_16(c, a[0], a[1], b[0]);
  multiply_16(c, a[2], a[3], b[1]);
#endif
}
#endif

// Adds to `sums` the product of two matrices of unsigned bytes: 16 rows and 8 columns, each of
// 4 K words. For lane 4 g + t, rows(lane)[2 k] is word 4 k + t of row g, and rows(lane)[2 k + 1]
// that word of row 8 + g. columns(lane)[k] is word 4 k + t of column g.
template <size_t K, class Rows, class Columns>
CUZK_HD void add_byte_products(PerLane<TileSums>& sums, const Rows& rows, const Columns& columns) {
#ifdef __CUDA_ARCH__
  const uint32_t lane = threadIdx.x % kLanes;
  const std::array<uint32_t, 2 * K> a = rows(lane);
  const std::array<uint32_t, K> b = columns(lane);
  CUZK_UNROLL
  for (size_t k = 0; k + 1 < K; k += 2) multiply_32(sums[lane], &a[2 * k], &b[k]);
  if constexpr (K % 2 == 1) multiply_16(sums[lane], a[2 * K - 2], a[2 * K - 1], b[K - 1]);
#else
  // A lane's words are kept together here, which orders the bytes of rows and columns alike.
  std::array<std::array<uint8_t, 16 * K>, 16> left;
  std::array<std::array<uint8_t, 16 * K>, 8> right;
  for (uint32_t lane = 0; lane < kLanes; ++lane) {
    const std::array<uint32_t, 2 * K> a = rows(lane);
    const std::array<uint32_t, K> b = columns(lane);
    const size_t first = lane % 4 * 4 * K;
    for (size_t i = 0; i < 2 * K; ++i) {
      std::memcpy(&left[i % 2 * 8 + lane / 4][first + i / 2 * 4], &a[i], 4);
    }
    std::memcpy(&right[lane / 4][first], b.data(), 4 * K);
  }
  for (uint32_t i = 0; i < 4 * kLanes; ++i) {
    const uint8_t* row = left[i / 2 % 2 * 8 + i / 16].data();
    const uint8_t* column = right[i / 4 % 4 * 2 + i % 2].data();
    uint32_t sum = 0;
    for (size_t byte = 0; byte < 16 * K; ++byte) sum += row[byte] * column[byte];
    sums[i / 4][i % 4] += sum;
  }
#endif
}

#ifdef __CUDACC__

template <class Kernel>
__global__ void __launch_bounds__(Kernel::kWarps* kLanes, Kernel::kBlocks)
    run_warps(const __grid_constant__ Kernel kernel, uint32_t count) {
  const uint32_t warp = blockIdx.x * Kernel::kWarps + threadIdx.x / kLanes;
  if (warp >= count) return;
  if constexpr (requires { typename Kernel::Shared; }) {
    __shared__ typename Kernel::Shared shared[Kernel::kWarps];
    kernel(warp, shared[threadIdx.x / kLanes]);
  } else {
    kernel(warp);
  }
}

// Calls kernel(warp) for each warp below `count`. If the kernel names a type Shared, each warp gets
// one of those as a second argument.
template <class Kernel>
void launch_warps(const Stream& stream, size_t count, const Kernel& kernel) {
  if (count == 0) return;
  if constexpr (requires { Kernel::kLeavesSharedBytes; }) {
    set_aside_shared_memory(reinterpret_cast<const void*>(run_warps<Kernel>),
                            Kernel::kLeavesSharedBytes);
  }
  run_warps<<<divide_up(count, Kernel::kWarps), Kernel::kWarps * kLanes, 0,
              static_cast<cudaStream_t>(stream.native())>>>(kernel, count);
  check_launch();
}

#else

template <class Kernel>
void launch_warps(const Stream& stream, size_t count, const Kernel& kernel) {
  if constexpr (requires { typename Kernel::Shared; }) {
    launch_teams(stream, count, kernel);
  } else {
    launch(stream, count, kernel);
  }
}

#endif

}  // namespace cuzk::gpu
