// A proving key on the card.
#pragma once

#include "cuda/key/device_circuit.h"
#include "cuda/key/next_witness.h"
#include "cuda/key/outline.h"
#include "cuda/key/point_vector.h"
#include "cuda/memory/key_shape.h"

namespace cuzk::gpu {

struct DeviceKey : KeyOnCard {
  // If a job has several partitions, the points of H and B that are not hot are kept in pinned
  // memory. H comes first there, since every partition reads it. B is read once a job, but pinning
  // it still saves the host a fifth of its copying.
  DeviceKey(const Card& card, std::shared_ptr<const KeyFile> key_file, KeyUse use,
            PinnedCache& pinned, Arithmetic in_g1, Arithmetic in_g2)
      : file(std::move(key_file)),
        partitions(use.partitions),
        circuit(Stream(card), file->circuit(), file->shifts()),
        filler(Stream(card), file->circuit()),
        next_witness(file->circuit(), use),
        h(*file, KeyVector::kH, in_g1,
          shelf_for(pinned, KeyVector::kH, in_g1, PinnedCache::Claim::kNeeded)),
        l(*file, KeyVector::kL, in_g1),
        a(*file, KeyVector::kA, in_g1),
        b(*file, KeyVector::kB2, in_g2,
          shelf_for(pinned, KeyVector::kB2, in_g2, PinnedCache::Claim::kSpare)),
        waiting_room(
            std::make_unique<PinnedCache::Shelf>(pinned, file->circuit().domain() * sizeof(Fr))) {}

  template <class F>
  Arithmetic arithmetic() const {
    return std::is_same_v<F, Fp> ? h.arithmetic() : b.arithmetic();
  }
  std::array<HotPoints*, kProofVectors.size()> vectors() override { return {&h, &l, &a, &b}; }

  std::shared_ptr<const KeyFile> file;
  size_t partitions;  // Its memory is planned for sums of up to this many witnesses.
  DeviceCircuit circuit;
  OutlineFiller filler;
  mutable NextWitness next_witness;
  PointVector<Fp> h;
  PointVector<Fp> l;
  PointVector<Fp> a;
  PointVector<Fp2> b;
  // The host memory for the values that a PackedVector cannot keep on the card.
  std::unique_ptr<PinnedCache::Shelf> waiting_room;

 private:
  std::shared_ptr<PinnedCache::Shelf> shelf_for(PinnedCache& pinned, KeyVector vector,
                                                Arithmetic arithmetic,
                                                PinnedCache::Claim claim) const {
    if (partitions < 2) return nullptr;
    return pinned.shelf_of({file->identity(), vector, arithmetic},
                           KeyShape(*file).whole_bytes()[vector], claim);
  }
};

}  // namespace cuzk::gpu
