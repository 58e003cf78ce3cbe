// Valid requests for sectors of any size, made without sealing.
#pragma once

#include <optional>

#include "base/thread_pool.h"
#include "filecoin/request.h"

namespace cuzk {

struct SampleOptions {
  uint64_t seed = 1;
  std::optional<uint64_t> registered_proof;  // By default, the one that the network uses today.
  std::optional<size_t> sectors;             // WindowPoSt only. By default, a full partition.
  uint32_t partition_index = 0;              // WindowPoSt only.
  bool is_empty = false;  // PoRep only. The sector holds zeros, as committed capacity does.
};

// Returns a request whose fields are filled as Curio fills them. The same options give the same
// bytes, whatever the pool's size.
// Fails with kInvalidInput if an option does not suit the circuit.
Request make_sample(CircuitId id, const SampleOptions& options, ThreadPool& pool);

}  // namespace cuzk
