// Which nodes a proof must open, derived from its statement as the network does.
#pragma once

#include <vector>

#include "filecoin/catalog.h"
#include "math/field.h"

namespace cuzk {

Fr replica_id_of(const ProofType& seal, uint64_t miner_id, uint64_t sector_number,
                 const Bytes32& ticket, const Fr& comm_d);
// The commitment to a replica, from the roots of its trees C and R.
Fr comm_r_of(const Fr& comm_c, const Fr& comm_r_last);

// The nodes that one partition of a PoRep must open. Node 0 is never among them. Only synthetic
// PoRep uses `comm_r`.
std::vector<uint64_t> porep_challenges(const ProofType& seal, const Fr& replica_id,
                                       const Fr& comm_r, const Bytes32& seed, size_t partition);

// All the challenges of the sector at `position` in its partition: 10 in WindowPoSt, 66 in
// WinningPoSt. Only WindowPoSt types 5 to 9 use the position and the partition's index. The
// randomness is masked first, as the chain masks it: the top two bits of its last byte are cleared.
std::vector<uint64_t> post_challenges(const ProofType& type, const Bytes32& randomness,
                                      uint64_t sector_number, uint32_t partition_index,
                                      size_t position);

// The nodes that one partition of a SnapDeals proof must open. The sector is divided into as many
// equal parts as there are partitions, and partition k opens nodes in part k.
std::vector<uint64_t> snap_challenges(const Shape& shape, const Fr& comm_r_new, size_t partition);

}  // namespace cuzk
