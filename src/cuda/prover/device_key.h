// A proving key on the card.
#pragma once

#include "cuda/prover/device_circuit.h"
#include "cuda/prover/outline.h"
#include "cuda/prover/point_vector.h"

namespace cuzk::gpu {

// It starts with no hot points.
struct DeviceKey {
  DeviceKey(const Card& card, std::shared_ptr<const KeyFile> key_file, PinnedCache& pinned,
            std::shared_ptr<PinnedCache::Shelf> shelf_for_h,
            std::shared_ptr<PinnedCache::Shelf> shelf_for_b)
      : file(std::move(key_file)),
        circuit(Stream(card), file->circuit(), file->shifts()),
        filler(Stream(card), file->circuit()),
        h(*file, KeyVector::kH, std::move(shelf_for_h)),
        l(*file, KeyVector::kL),
        a(*file, KeyVector::kA),
        b(*file, KeyVector::kB2, std::move(shelf_for_b)),
        waiting_room(
            std::make_unique<PinnedCache::Shelf>(pinned, file->circuit().domain() * sizeof(Fr))) {}

  std::shared_ptr<const KeyFile> file;
  DeviceCircuit circuit;
  OutlineFiller filler;
  PointVector<Fp> h;
  PointVector<Fp> l;
  PointVector<Fp> a;
  PointVector<Fp2> b;
  // The host memory for the values that a PackedVector cannot keep on the card.
  std::unique_ptr<PinnedCache::Shelf> waiting_room;
  const std::array<HotPoints*, 4> vectors = {&h, &l, &a, &b};
};

}  // namespace cuzk::gpu
