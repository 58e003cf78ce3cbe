// Marks code that both the CPU and the GPU run.
#pragma once

#ifdef __CUDACC__
#define CUZK_HD __host__ __device__ __forceinline__
// For bodies so long that a copy at each call would overflow the GPU's instruction cache.
#define CUZK_HD_CALL __host__ __device__ __noinline__ inline
#else
#define CUZK_HD inline
#define CUZK_HD_CALL inline
#endif

#ifdef __CUDA_ARCH__
#define CUZK_UNROLL _Pragma("unroll")
#define CUZK_NO_UNROLL _Pragma("unroll 1")
#else
#define CUZK_UNROLL
#define CUZK_NO_UNROLL
#endif
