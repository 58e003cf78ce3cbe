#include "cuda/msm/adder_impl.h"
#include "cuda/msm/fold_impl.h"

template class cuzk::gpu::BucketAdder<cuzk::Fp>;
template class cuzk::gpu::RowFolder<cuzk::Fp>;
template class cuzk::gpu::KiteFolder<cuzk::Fp>;
