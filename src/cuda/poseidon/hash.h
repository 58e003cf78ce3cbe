// Many Poseidon hashes of one arity at once, as a sector's trees need them.
#pragma once

#include "cuda/memory/memory.h"
#include "cuda/poseidon/rounds.h"

namespace cuzk::gpu {

// Input j of hash i is nodes[i * hash_stride + j * input_stride]. Inputs and digests are plain
// integers, as a sector's files hold them, and are not in Montgomery form.
struct HashInputs {
  const Fr* nodes;
  uint32_t hash_stride;
  uint32_t input_stride;
};

class CardPoseidon {
 public:
  // The arity is 2, 8 or 11. It waits for the stream, so any stream may use the result.
  CardPoseidon(const Stream& stream, uint32_t arity);

  // If an input is not below the modulus, *first_invalid is lowered to its index in `nodes`.
  void hash(const Stream& stream, const HashInputs& inputs, size_t count, Fr* digests,
            uint32_t* first_invalid) const;

 private:
  uint32_t arity_;
  Array<PoseidonRound> rounds_;
  Array<EntryTable> tables_;
  Array<Fr> constants_;
};

}  // namespace cuzk::gpu
