#include "filecoin/challenges.h"

#include <algorithm>
#include <bit>

#include "base/hash.h"
#include "filecoin/graph.h"
#include "math/poseidon.h"

namespace cuzk {
namespace {

// The miner's number in unsigned LEB128, then zeros.
Bytes32 prover_id(uint64_t miner_id) {
  Bytes32 id{};
  for (size_t i = 0; miner_id != 0; ++i, miner_id >>= 7) {
    id[i] = static_cast<uint8_t>((miner_id & 0x7f) | (miner_id > 0x7f ? 0x80 : 0));
  }
  return id;
}

// Maps a little-endian integer to a node other than 0, as 1 + integer mod (nodes - 1).
uint64_t porep_node(ByteView integer, uint64_t nodes) {
  uint64_t remainder = 0;
  for (size_t i = integer.size(); i-- > 0;) remainder = (remainder << 8 | integer[i]) % (nodes - 1);
  return remainder + 1;
}

// One ChaCha20 stream, fixed at sealing, lists a pool of nodes. The seed keys a second, which
// picks from the pool.
uint64_t synthetic_challenge(const Bytes32& replica_id, const Fr& comm_r, const Bytes32& seed,
                             uint64_t nodes, uint64_t number) {
  constexpr uint64_t kLargestPool = 1 << 18;
  const auto entry = [&](std::string_view purpose, const Bytes32& value, uint64_t index,
                         size_t size) {
    constexpr std::array<uint8_t, 12> kNonce = {'s', 'y', 'n', 't', 'h', '-',
                                                'p', 'o', 'r', 'e', 'p', 0};
    const Bytes32 key = keyed_blake2b256(as_bytes(purpose), {replica_id, value});
    return chacha20_stream(key, kNonce, index * size, size);
  };
  const Bytes pick = entry("filecoin.io|PoRep|1|Synthetic|1|Selection", seed, number, 4);
  const uint64_t index = load_little_endian<uint32_t>(pick.data()) % std::min(nodes, kLargestPool);
  return porep_node(
      entry("filecoin.io|PoRep|1|Synthetic|1|Generation", to_bytes(comm_r), index, 32), nodes);
}

}  // namespace

Fr replica_id_of(const ProofType& seal, uint64_t miner_id, uint64_t sector_number,
                 const Bytes32& ticket, const Fr& comm_d) {
  return fr_from_digest(sha256(
      {prover_id(miner_id), big_endian(sector_number), ticket, to_bytes(comm_d), porep_id(seal)}));
}

Fr comm_r_of(const Fr& comm_c, const Fr& comm_r_last) {
  return Poseidon::get(2).hash(std::array{comm_c, comm_r_last});
}

std::vector<uint64_t> porep_challenges(const ProofType& seal, const Fr& replica_id,
                                       const Fr& comm_r, const Bytes32& seed, size_t partition) {
  const Shape& shape = shape_of(seal.circuit);
  const uint64_t nodes = uint64_t{1} << shape.log_nodes;
  const Bytes32 id = to_bytes(replica_id);
  std::vector<uint64_t> challenges(shape.challenges);
  for (size_t i = 0; i < challenges.size(); ++i) {
    const auto number = static_cast<uint32_t>(partition * shape.challenges + i);
    challenges[i] = seal.family == ProofFamily::kSynthetic
                        ? synthetic_challenge(id, comm_r, seed, nodes, number)
                        : porep_node(sha256({id, seed, little_endian(number)}), nodes);
  }
  return challenges;
}

std::vector<uint64_t> post_challenges(const ProofType& type, const Bytes32& randomness,
                                      uint64_t sector_number, uint32_t partition_index,
                                      size_t position) {
  const Shape& shape = shape_of(type.circuit);
  const bool window = type.circuit.kind == ProofKind::kWindow;
  uint64_t number = 0;
  if (window && type.family == ProofFamily::kV1) {
    number = (uint64_t{partition_index} * shape.slots + position) * shape.challenges;
  }
  Bytes32 masked = randomness;
  masked.back() &= 0x3f;
  std::vector<uint64_t> challenges(window ? shape.challenges : shape.slots);
  for (uint64_t& challenge : challenges) {
    const Bytes32 hash = sha256({masked, little_endian(sector_number), little_endian(number++)});
    challenge = load_little_endian<uint64_t>(hash.data()) % (uint64_t{1} << shape.log_nodes);
  }
  return challenges;
}

// A challenge's high bits are the partition's index. Its other bits are cut from the low 254 bits
// of Poseidon(comm_r_new, j), where j numbers the digests through all the partitions.
std::vector<uint64_t> snap_challenges(const Shape& shape, const Fr& comm_r_new, size_t partition) {
  const size_t bits = shape.log_nodes - std::countr_zero(shape.partitions);
  const size_t per_digest = 254 / bits;
  const size_t digests = (shape.challenges + per_digest - 1) / per_digest;
  std::vector<uint64_t> challenges(shape.challenges, partition << bits);
  Bytes32 digest{};
  for (size_t i = 0; i < challenges.size(); ++i) {
    if (i % per_digest == 0) {
      const std::array inputs = {comm_r_new, Fr::from(partition * digests + i / per_digest)};
      digest = to_bytes(Poseidon::get(2, PoseidonTag::kRandomness).hash(inputs));
    }
    for (size_t bit = 0, from = i % per_digest * bits; bit < bits; ++bit, ++from) {
      challenges[i] |= (uint64_t{digest[from / 8]} >> (from % 8) & 1) << bit;
    }
  }
  return challenges;
}

}  // namespace cuzk
