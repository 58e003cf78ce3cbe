// Holds the witness of a job's next quotient on the card. It is uploaded while the card works on
// the quotient before, so that the card never waits for it.
#pragma once

#include "cuda/memory/transfer.h"
#include "groth16/backend.h"
#include "r1cs/witness.h"

namespace cuzk::gpu {

// Only a task in the main lane may use it.
class NextWitness {
 public:
  // A job of one partition has no next quotient.
  static size_t bytes_for(const Circuit& circuit, KeyUse use) {
    return use.partitions > 1 ? Witness::bytes_for(circuit) : 0;
  }

  NextWitness(const Circuit& circuit, KeyUse use) {
    if (bytes_for(circuit, use) == 0) return;
    bits_ = Array<uint64_t>(Witness::bit_words(circuit));
    wide_ = Array<Fr>(circuit.wide.size());
  }

  // Forgets the witness that it holds, and uploads this one unless it is null or an outline.
  void replace(Transfer& transfer, const std::shared_ptr<const Witness>& witness) {
    held_.reset();
    if (!witness || witness->form != WitnessForm::kWhole || bits_.size() == 0) return;
    transfer.upload<uint64_t>(bits_.data(), witness->bits);
    transfer.upload<Fr>(wide_.data(), witness->wide);
    held_ = witness;
  }

  // Returns false if it does not hold that witness. Otherwise the copy is done when it returns.
  bool copy_to(const Stream& stream, const Witness& witness, uint64_t* bits, Fr* wide) const {
    if (held_.lock().get() != &witness) return false;
    stream.copy(bits, bits_.data(), bits_.size());
    stream.copy(wide, wide_.data(), wide_.size());
    stream.wait();
    return true;
  }

 private:
  Array<uint64_t> bits_;
  Array<Fr> wide_;
  std::weak_ptr<const Witness> held_;  // It expires before another witness can get the address.
};

}  // namespace cuzk::gpu
