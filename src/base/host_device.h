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
