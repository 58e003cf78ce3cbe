#include "cuda/msm/buckets_impl.h"

template class cuzk::gpu::BucketAdder<cuzk::Fp2>;
