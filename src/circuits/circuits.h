// Filecoin's circuits, equal to the official ones entry for entry, and their witnesses.
#pragma once

#include <stop_token>

#include "base/thread_pool.h"
#include "filecoin/statement.h"
#include "r1cs/circuit.h"
#include "r1cs/witness.h"

namespace cuzk {

Circuit record_circuit(CircuitId id, const std::stop_token& stop = {});

// Makes the witness of one partition. That recomputes every hash, so it also checks the vanilla
// proofs: a bad one fails with kInvalidInput and a message that says where the fault is. For a PoSt
// that message starts like "faulty sectors: [7, 12]" and lists every faulty sector.
Witness assign_witness(const Circuit& circuit, const Statement& statement, size_t partition,
                       ThreadPool& pool, const std::stop_token& stop = {},
                       WitnessForm form = WitnessForm::kWhole);

}  // namespace cuzk
