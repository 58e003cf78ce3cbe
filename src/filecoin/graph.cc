#include "filecoin/graph.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/hash.h"

namespace cuzk {
namespace {

using ChaChaBlock = std::array<uint32_t, 16>;

// One block of ChaCha with 8 rounds and a zero nonce. OpenSSL has only the 20-round cipher.
ChaChaBlock chacha8(const Bytes32& key, uint32_t counter) {
  ChaChaBlock input = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574};
  for (size_t i = 0; i < 8; ++i) input[4 + i] = load_little_endian<uint32_t>(&key[4 * i]);
  input[12] = counter;

  ChaChaBlock x = input;
  const auto step = [&x](size_t sum, size_t addend, size_t target, int bits) {
    x[sum] += x[addend];
    x[target] = std::rotl(x[target] ^ x[sum], bits);
  };
  for (size_t round = 0; round < 8; ++round) {
    const size_t slant = round % 2;  // Columns, then diagonals.
    for (size_t a = 0; a < 4; ++a) {
      const size_t b = 4 + (a + slant) % 4;
      const size_t c = 8 + (a + 2 * slant) % 4;
      const size_t d = 12 + (a + 3 * slant) % 4;
      step(a, b, d, 16);
      step(c, d, b, 12);
      step(a, b, d, 8);
      step(c, d, b, 7);
    }
  }
  for (size_t i = 0; i < x.size(); ++i) x[i] += input[i];
  return x;
}

}  // namespace

Bytes32 porep_id(const ProofType& seal) {
  Bytes32 id{};
  std::ranges::copy(little_endian(seal.number), id.begin());
  return id;
}

Graph::Graph(const ProofType& seal)
    : log_nodes_(shape_of(seal.circuit).log_nodes),
      first_version_(seal.family == ProofFamily::kV1),
      drg_seed_(sha256({as_bytes("Filecoin_DRSample"), porep_id(seal)})),
      feistel_keys_(sha256({as_bytes("Filecoin_Feistel"), porep_id(seal)})) {}

Graph::Parents Graph::parents(uint64_t node) const {
  Parents parents{};
  if (node > 1) draw_drg_parents(node, parents);
  for (size_t i = 0; i < kExpanderParents; ++i) {
    const uint64_t edge = permute(node * kExpanderParents + i);
    // The V1 seal types cut the edge to 32 bits, which loses its high bits at 32 and 64 GiB.
    // Sectors were sealed that way, so it must be reproduced.
    parents[kDrgParents + i] =
        (first_version_ ? static_cast<uint32_t>(edge) : edge) / kExpanderParents;
  }
  return parents;
}

// Bucket sampling on a line with kDrawn points for each node: draw a power of two, then a distance
// back of between half of it and all of it. The remaining parent is the node before.
void Graph::draw_drg_parents(uint64_t node, Parents& parents) const {
  constexpr uint64_t kDrawn = kDrgParents - 1;
  Bytes32 key = drg_seed_;
  std::ranges::copy(little_endian(static_cast<uint32_t>(node)), key.end() - 4);
  const std::array blocks = {chacha8(key, 0), chacha8(key, 1)};
  const auto random = std::bit_cast<std::array<uint64_t, 16>>(blocks);

  const uint64_t point = node * kDrawn;
  const uint64_t buckets = std::bit_width(point - 1);
  for (size_t i = 0; i < kDrawn; ++i) {
    const uint64_t farthest = std::min(point, uint64_t{2} << (random[2 * i] % buckets));
    const uint64_t nearest = std::max<uint64_t>(2, farthest / 2);
    const uint64_t distance = nearest + random[2 * i + 1] % (farthest - nearest + 1);
    parents[first_version_ ? i : i + 1] = (point - distance) / kDrawn;
  }
  parents[first_version_ ? kDrawn : 0] = node - 1;
}

// A three-round Feistel network on an even number of bits, repeated until it lands on an edge.
uint64_t Graph::permute(uint64_t edge) const {
  const uint64_t edges = uint64_t{kExpanderParents} << log_nodes_;
  const uint64_t half = std::bit_width(edges) / 2;
  const uint64_t mask = (uint64_t{1} << half) - 1;
  do {
    uint64_t left = edge >> half;
    uint64_t right = edge & mask;
    for (size_t round = 0; round < 3; ++round) {
      const auto key = load_little_endian<uint64_t>(&feistel_keys_[8 * round]);
      const auto hash = blake2b512({big_endian(right), big_endian(key)});
      left = std::exchange(right, left ^ (load_big_endian<uint64_t>(hash.data()) & mask));
    }
    edge = left << half | right;
  } while (edge >= edges);
  return edge;
}

}  // namespace cuzk
