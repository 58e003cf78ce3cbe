// SnapDeals: at each challenged node, the new replica is the old one plus rho times the new data.
//
// The top bits of a node's number give its partition, and the next bits choose one of that
// partition's apex leaves. The apex leaves are hashed up to comm_d_new once, so each data path
// needs to reach only its apex leaf.
#include "circuits/synthesize.h"
#include "circuits/trees.h"

namespace cuzk {
namespace {

constexpr PoseidonTag kRandomness = PoseidonTag::kRandomness;

// What all the challenges of a partition use.
struct Shared {
  std::vector<Bit> partition_bits;
  std::vector<Bit> h_select;  // One bit for each of Shape::h_choices.
  Num phi;
  Num root_old;
  Num root_new;
  std::vector<Num> apex_leaves;
};

template <class B>
Num apex_root(B& b, std::vector<Num> level) {
  while (level.size() > 1) {
    std::vector<Num> above(level.size() / 2);
    b.parallel(above.size(), [&](B& item, size_t i) {
      above[i] = sha256_of_nums(item, std::span(level).subspan(2 * i, 2));
    });
    level = std::move(above);
  }
  return level[0];
}

// Returns the bits of each challenged node's number, which are cut from digests of comm_r_new.
template <class B>
std::vector<std::vector<Bit>> challenge_bits(B& b, const Shape& shape, const Num& comm_r_new,
                                             const Num& partition, std::span<const Bit> top_bits) {
  const size_t width = shape.log_nodes - top_bits.size();
  const size_t per_digest = kCapacity / width;
  const size_t digests = divide_up(shape.challenges, per_digest);
  std::vector<std::vector<Bit>> nodes;
  for (size_t j = 0; j < digests; ++j) {
    const Num index = b.settle(B::as_sum(partition) * Fr::from(digests) + Fr::from(j));
    const std::vector<Bit> bits =
        split_bits(b, poseidon(b, comm_r_new, index, kRandomness), SplitRow::kProduct);
    for (size_t i = 0; i < per_digest && nodes.size() < shape.challenges; ++i) {
      const auto low_bits = std::span(bits).subspan(i * width, width);
      std::vector<Bit>& node = nodes.emplace_back(low_bits.begin(), low_bits.end());
      node.insert(node.end(), top_bits.begin(), top_bits.end());
    }
  }
  return nodes;
}

// The top h bits of the node's number, for the selected h.
template <class B>
Num high_bits(B& b, const Shape& shape, std::span<const Bit> node, std::span<const Bit> h_select) {
  typename B::Sum sum;
  for (size_t i = 0; i < h_select.size(); ++i) {
    const Num high = pack(b, node.last(shape.h_choices[i]));
    const Num high_or_zero = b.num(h_select[i].value ? high.value : Fr{});
    b.enforce([&] { return Row{high, h_select[i], high_or_zero}; });
    sum = sum + B::as_sum(high_or_zero);
  }
  return b.settle(sum);
}

template <class B>
void synthesize_challenge(B& b, const Shape& shape, const Shared& shared, std::span<const Bit> node,
                          const SnapChallenge& challenge, const std::string& where) {
  const auto check_path = [&](const PathShape& tree, const Num& leaf, std::span<const Bit> index,
                              std::span<const Fr> siblings, const Num& root, const char* cause) {
    const Num reached = follow_path(b, tree, leaf, index, make_nums(b, siblings));
    require(enforce_equal(b, reached, root), ErrorCode::kInvalidInput, where, cause);
  };
  const Num rho = poseidon(b, shared.phi, high_bits(b, shape, node, shared.h_select), kRandomness);
  const Num old_leaf = b.num(challenge.old_replica.leaf);
  const Num data = b.num(challenge.new_data.leaf);
  const Num new_leaf = add(b, old_leaf, multiply(b, data, rho));
  check_path(replica_tree(shape), old_leaf, node, challenge.old_replica.siblings, shared.root_old,
             "the old replica's path does not lead to its root");
  check_path(replica_tree(shape), new_leaf, node, challenge.new_replica.siblings, shared.root_new,
             "the encoded data and the new replica's path do not lead to its root");

  const size_t apex_bits = std::countr_zero(shape.apex_leaves);
  const size_t levels = shape.log_nodes - shared.partition_bits.size() - apex_bits;
  const Num apex_leaf = select(b, shared.apex_leaves, node.subspan(levels, apex_bits));
  check_path(data_tree(levels), data, node.first(levels),
             std::span(challenge.new_data.siblings).first(levels), apex_leaf,
             "the new data's path does not lead to its apex leaf");
}

}  // namespace

template <class B>
void synthesize(B& builder, const Shape& shape, const SnapInput& input, size_t partition) {
  const SnapPartition& proof = input.partitions[partition];
  const std::string where = concat("vanilla_proofs[", partition, "]: ");
  const auto check = [&](const Num& computed, const Num& given, const char* cause) {
    require(enforce_equal(builder, computed, given), ErrorCode::kInvalidInput, where, cause);
  };

  const int top = std::countr_zero(shape.partitions);
  const Num selector = make_public(builder, Fr::from(partition | h_selector(shape) << top));
  const std::vector<Bit> bits =
      split_bits(builder, selector, SplitRow::kProduct, top + shape.h_choices.size());
  Shared shared{{bits.begin(), bits.begin() + top}, {bits.begin() + top, bits.end()}};
  const Num k = pack(builder, shared.partition_bits);
  const Num comm_r_old = make_public(builder, input.comm_r_old);
  const Num comm_d_new = make_public(builder, input.comm_d_new);
  const Num comm_r_new = make_public(builder, input.comm_r_new);
  shared.phi = poseidon(builder, comm_d_new, comm_r_old, kRandomness);

  const SnapChallenge& first = proof.challenges[0];
  const Num comm_c = builder.num(proof.comm_c);
  shared.root_old = builder.num(first.old_replica.root);
  shared.root_new = builder.num(first.new_replica.root);
  shared.apex_leaves = make_nums(builder, proof.apex_leaves);
  const std::vector<Num> top_path =
      make_nums(builder, std::span(first.new_data.siblings).last(top));
  check(poseidon(builder, comm_c, shared.root_old), comm_r_old,
        "comm_c and the old replica's root do not hash to comm_r_old");
  check(poseidon(builder, comm_c, shared.root_new), comm_r_new,
        "comm_c and the new replica's root do not hash to comm_r_new");
  const Num apex = apex_root(builder, shared.apex_leaves);
  check(follow_path(builder, data_tree(top), apex, shared.partition_bits, top_path), comm_d_new,
        "the apex leaves do not lead to comm_d_new");

  const auto nodes = challenge_bits(builder, shape, comm_r_new, k, shared.partition_bits);
  builder.parallel(shape.challenges, [&](B& b, size_t i) {
    synthesize_challenge(b, shape, shared, nodes[i], proof.challenges[i],
                         concat(where, "challenge ", i, ": "));
  });
}

template void synthesize(Recorder&, const Shape&, const SnapInput&, size_t);
template void synthesize(Assigner&, const Shape&, const SnapInput&, size_t);

SnapInput blank_snap(const Shape& shape) {
  const MerklePath path = blank_path(replica_tree(shape));
  const SnapChallenge challenge{path, blank_path(data_tree(shape.log_nodes)), path};
  return {.partitions = {{.apex_leaves = std::vector<Fr>(shape.apex_leaves),
                          .challenges = std::vector(shape.challenges, challenge)}}};
}

}  // namespace cuzk
