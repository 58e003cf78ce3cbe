#include "cuda/msm/residues/runs.h"

namespace cuzk::gpu {

template void add_as_residues(const Stream&, const Runs<Fp2>&, uint32_t, const ResidueTables*,
                              uint32_t*);

}  // namespace cuzk::gpu
