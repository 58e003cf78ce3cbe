#include "filecoin/samples/sample.h"

#include <bit>

#include "filecoin/challenges.h"
#include "filecoin/formats/elements.h"
#include "filecoin/formats/refuse.h"
#include "filecoin/samples/sample_porep.h"
#include "math/poseidon.h"

namespace cuzk {
namespace {

std::string field_of(const Fr& value) { return std::string(as_text(to_bytes(value))); }

size_t count_sectors(CircuitId id, const SampleOptions& options) {
  if (id.kind != ProofKind::kWindow) {
    if (options.sectors || options.partition_index != 0) {
      refuse("only a WindowPoSt sample has a sector count and a partition index");
    }
    return 1;
  }
  const size_t most = shape_of(id).slots;
  const size_t count = options.sectors.value_or(most);
  if (count == 0 || count > most) {
    refuse("sectors: a ", name_of(id.size), " partition has 1 to ", most, ", not ", count);
  }
  return count;
}

// No challenge of a PoSt depends on the tree, so only the challenged leaves need exist.
std::string sample_post_element(CircuitId id, uint64_t sector_number,
                                const std::vector<uint64_t>& challenges, SampleRandom random,
                                ThreadPool& pool) {
  std::map<uint64_t, Fr> leaves;
  for (const uint64_t leaf : challenges) leaves[leaf] = random.scalar();
  const SampleTree tree = SampleTree::sparse(id, std::move(leaves), random, pool);
  const Fr comm_c = random.scalar();

  PostSlot sector{.sector_number = sector_number,
                  .comm_r = comm_r_of(comm_c, tree.root()),
                  .comm_c = comm_c,
                  .comm_r_last = tree.root()};
  for (const uint64_t leaf : challenges) sector.paths.push_back(tree.open(leaf));
  return post_element(id, sector);
}

void fill_post(Request& request, const ProofType& type, const std::vector<uint64_t>& sectors,
               uint64_t seed, SampleRandom& random, ThreadPool& pool) {
  const Bytes32 randomness = to_bytes(random.scalar());
  request.randomness = as_text(randomness);
  request.vanilla_proofs.resize(sectors.size());
  pool.for_each(sectors.size(), [&](size_t i) {
    const auto challenges =
        post_challenges(type, randomness, sectors[i], request.partition_index, i);
    request.vanilla_proofs[i] =
        sample_post_element(type.circuit, sectors[i], challenges, SampleRandom(seed, 1 + i), pool);
  });
}

// Each node of the new replica is the old node plus rho times the data's node, and the sector is
// cut into 2^h runs of nodes that each have one rho. The old replica and the data repeat with a
// short period, so the new replica repeats within each run.
SampleTree encode_replica(CircuitId id, const SampleTree& old_replica, const SampleTree& data,
                          const Fr& comm_r_old, ThreadPool& pool) {
  const Shape& shape = shape_of(id);
  const uint32_t h = shape.h_choices[kSelectedH];
  const Poseidon& poseidon = Poseidon::get(2, PoseidonTag::kRandomness);
  const Fr phi = poseidon.hash(std::array{data.root(), comm_r_old});
  std::vector<Fr> rhos(size_t{1} << h);
  for (size_t i = 0; i < rhos.size(); ++i) rhos[i] = poseidon.hash(std::array{phi, Fr::from(i)});
  const auto encode = [&](uint64_t node) {
    return old_replica.node(0, node) + rhos[node >> (shape.log_nodes - h)] * data.node(0, node);
  };
  return SampleTree::repeating_replica(id, rhos.size(), encode, pool);
}

void fill_snap(Request& request, CircuitId id, SampleRandom& random, ThreadPool& pool) {
  const Shape& shape = shape_of(id);
  const Fr comm_c = random.scalar();
  const std::vector<Fr> key = random.scalars(SampleTree::kPeriod);
  const SampleTree old_replica = SampleTree::repeating_replica(
      id, 1, [&](uint64_t node) { return key.at(node); }, pool);
  const SampleTree data = SampleTree::repeating_data(id, random.scalars(SampleTree::kPeriod), pool);
  const Fr comm_r_old = comm_r_of(comm_c, old_replica.root());
  const SampleTree new_replica = encode_replica(id, old_replica, data, comm_r_old, pool);
  const Fr comm_r_new = comm_r_of(comm_c, new_replica.root());
  request.comm_r_old = field_of(comm_r_old);
  request.comm_r_new = field_of(comm_r_new);
  request.comm_d_new = field_of(data.root());

  const size_t apex_height =
      shape.log_nodes - std::countr_zero(shape.partitions * shape.apex_leaves);
  for (size_t k = 0; k < shape.partitions; ++k) {
    SnapPartition partition{.comm_c = comm_c};
    for (size_t i = 0; i < shape.apex_leaves; ++i) {
      partition.apex_leaves.push_back(data.node(apex_height, k * shape.apex_leaves + i));
    }
    for (const uint64_t node : snap_challenges(shape, comm_r_new, k)) {
      partition.challenges.push_back(
          {old_replica.open(node), data.open(node), new_replica.open(node)});
    }
    request.vanilla_proofs.push_back(snap_element(id, partition));
  }
}

}  // namespace

Request make_sample(CircuitId id, const SampleOptions& options, ThreadPool& pool) {
  const ProofType type =
      proof_type(id.kind, options.registered_proof.value_or(default_registered_proof(id)));
  if (type.circuit != id) {
    refuse("registered_proof: ", type.number, " is for ", name_of(type.circuit.size),
           " sectors, not ", name_of(id.size));
  }
  if (options.is_empty && id.kind != ProofKind::kPorep) refuse("only a PoRep sample can be empty");
  std::vector<uint64_t> sectors(count_sectors(id, options));

  SampleRandom random(options.seed, 0);
  Request request{.kind = id.kind,
                  .sector_size = bytes_of(id.size),
                  .registered_proof = type.number,
                  .miner_id = 1000 + random.below(1'000'000),
                  .partition_index = options.partition_index};
  // The sector numbers come from a random stream of their own, so that asking for more sectors
  // changes no other value of the sample.
  SampleRandom numbers(options.seed, ~uint64_t{0});
  uint64_t number = numbers.below(100'000);
  for (uint64_t& sector : sectors) sector = number += 1 + numbers.below(4);

  if (id.kind == ProofKind::kPorep) {
    request.sector_number = sectors[0];
    request.phase1 = sample_porep(type, request, options.is_empty, random, pool);
  } else if (id.kind == ProofKind::kSnap) {
    request.sector_number = sectors[0];
    fill_snap(request, id, random, pool);
  } else {
    fill_post(request, type, sectors, options.seed, random, pool);
  }
  return request;
}

}  // namespace cuzk
