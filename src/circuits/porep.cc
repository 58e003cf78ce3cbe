// Proof of replication: each challenged node's labels follow from its parents' labels, and encode
// the data into the replica.
#include "circuits/synthesize.h"
#include "circuits/trees.h"

namespace cuzk {
namespace {

using MessageWords = std::array<Word, 8>;
using Columns = std::array<std::vector<Num>, kParents>;

struct Commitments {
  MessageWords replica_id;
  Num comm_d;
  Num comm_r_last;
  Num comm_c;
};

// Computes a node's label in one layer, counted from 0. The first layer has no expander parents.
template <class B>
Num label(B& b, const MessageWords& replica_id, std::span<const Bit> node, uint32_t layer,
          const Columns& columns) {
  std::vector<MessageWords> parents;
  parents.reserve(kParents);
  for (size_t i = 0; i < (layer == 0 ? kDrgParents : kParents); ++i) {
    parents.push_back(message_words(b, columns[i][i < kDrgParents ? layer : layer - 1]));
  }
  std::vector<Word> message(16, constant_word(0));
  std::ranges::copy(replica_id, message.begin());
  message[8] = constant_word(layer + 1);
  std::ranges::copy(node.last(32), message[9].begin());
  std::ranges::copy(node.first(32), message[10].begin());
  for (size_t i = 0; i < kLabelInputs; ++i) {
    const MessageWords& parent = parents[i % parents.size()];
    message.insert(message.end(), parent.begin(), parent.end());
  }
  return sha256_to_num(b, std::move(message));
}

// `where` names the challenge's place in the input, for error messages.
template <class B>
void synthesize_challenge(B& b, const Shape& shape, const Commitments& roots,
                          const PorepChallenge& challenge, const std::string& where) {
  const auto check = [&](bool holds, const auto&... cause) {
    require(holds, ErrorCode::kInvalidInput, where, cause...);
  };
  const PathShape tree = replica_tree(shape);
  const Num data = b.num(challenge.data.leaf);
  check(enforce_inclusion(b, data_tree(shape.log_nodes), data, challenge.data, roots.comm_d),
        ".comm_d_proofs: the path does not lead to comm_d");

  Columns columns;
  for (size_t i = 0; i < kParents; ++i) {
    columns[i] = make_nums(b, challenge.parents[i].labels);
    const Num leaf = poseidon(b, columns[i]);
    const bool is_drg = i < kDrgParents;
    check(enforce_inclusion(b, tree, leaf, challenge.parents[i].path, roots.comm_c),
          ".replica_column_proofs.", is_drg ? "drg_parents[" : "exp_parents[",
          is_drg ? i : i - kDrgParents, "]: the column and its path do not lead to comm_c");
  }

  const std::vector<Bit> node = make_bits(b, challenge.data.index, 64);
  pack_public(b, node);
  std::vector<Num> labels(shape.layers);
  for (uint32_t layer = 0; layer < shape.layers; ++layer) {
    labels[layer] = label(b, roots.replica_id, node, layer, columns);
  }

  const Num encoded = add(b, labels.back(), data);
  check(enforce_inclusion(b, tree, encoded, challenge.replica, roots.comm_r_last),
        ".comm_r_last_proof: the encoded node and its path do not lead to comm_r_last");
  check(enforce_inclusion(b, tree, poseidon(b, labels), challenge.column, roots.comm_c),
        ".replica_column_proofs.c_x: the node's labels and their path do not lead to comm_c");
}

}  // namespace

template <class B>
void synthesize(B& builder, const Shape& shape, const PorepInput& input, size_t partition) {
  Commitments roots;
  roots.replica_id = message_words(builder, make_public(builder, input.replica_id));
  roots.comm_d = make_public(builder, input.comm_d);
  const Num comm_r = make_public(builder, input.comm_r);
  roots.comm_r_last = builder.num(input.comm_r_last);
  roots.comm_c = builder.num(input.comm_c);
  require(enforce_equal(builder, comm_r, poseidon(builder, roots.comm_c, roots.comm_r_last)),
          ErrorCode::kInvalidInput, "comm_r: it is not the hash of comm_c and comm_r_last");

  builder.parallel(shape.challenges, [&](B& b, size_t i) {
    synthesize_challenge(b, shape, roots, input.partitions[partition][i],
                         concat("vanilla_proofs[", partition, "][", i, "]"));
  });
}

template void synthesize(Recorder&, const Shape&, const PorepInput&, size_t);
template void synthesize(Assigner&, const Shape&, const PorepInput&, size_t);

PorepInput blank_porep(const Shape& shape) {
  const MerklePath path = blank_path(replica_tree(shape));
  PorepChallenge challenge{blank_path(data_tree(shape.log_nodes)), path, path, {}};
  challenge.parents.fill({std::vector<Fr>(shape.layers), path});
  return {.partitions = {std::vector(shape.challenges, challenge)}};
}

}  // namespace cuzk
