#include "cuda/residues/stored.h"
#include "cuda/residues/tables.h"
#include "cuda/runtime/launch.h"

namespace cuzk::gpu {
namespace {

struct StoreAsResidues {
  StoredResidues form;
  Fp* coordinates;

  CUZK_HD void operator()(uint32_t i) const {
    coordinates[i] = form.from_montgomery(Fp{coordinates[i]});
  }
};

}  // namespace

void store_for(Arithmetic arithmetic, const Stream& stream, std::span<Fp> coordinates) {
  if (arithmetic == Arithmetic::kMontgomery) return;
  launch(stream, coordinates.size(),
         StoreAsResidues{ResidueTables::get().stored, coordinates.data()});
}

}  // namespace cuzk::gpu
