// A sector in which only the challenged nodes are really sealed; their parents' labels are random.
// Synthetic challenges depend on the sealed replica, so for those every node is sealed.
#include "filecoin/samples/sample_porep.h"

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <numeric>

#include "base/hash.h"
#include "filecoin/challenges.h"
#include "filecoin/formats/refuse.h"
#include "filecoin/graph.h"
#include "math/poseidon.h"

namespace cuzk {
namespace {

// Layers count from 0 here, and from 1 in hashes and in JSON.
struct Labels {
  std::map<uint64_t, Graph::Parents> parents;   // The parents of each sealed node.
  std::map<uint64_t, std::vector<Fr>> columns;  // The labels of sealed nodes and their parents.

  // The labels that are hashed to give a sealed node's label in `layer`. Expander parents lie in
  // the layer before, so the first layer uses only DRG parents.
  std::vector<Fr> inputs(uint64_t node, size_t layer) const {
    const Graph::Parents& list = parents.at(node);
    const size_t distinct = layer == 0 ? kDrgParents : kParents;
    std::vector<Fr> labels(kLabelInputs);
    for (size_t i = 0; i < labels.size(); ++i) {
      labels[i] = i < distinct ? columns.at(list[i])[i < kDrgParents ? layer : layer - 1]
                               : labels[i - distinct];
    }
    return labels;
  }
};

Labels seal_nodes(const ProofType& seal, const Fr& replica_id, const std::vector<uint64_t>& nodes,
                  SampleRandom& random) {
  const uint32_t layers = shape_of(seal.circuit).layers;
  const Graph graph(seal);
  Labels labels;
  for (const uint64_t node : nodes) {
    labels.columns.try_emplace(node);
    for (const uint64_t parent : labels.parents[node] = graph.parents(node)) {
      labels.columns.try_emplace(parent);
    }
  }
  for (auto& column : labels.columns) column.second = random.scalars(layers);

  // Labels are computed layer by layer and in ascending order of nodes, so that each is final
  // before another label depends on it.
  for (uint32_t layer = 0; layer < layers; ++layer) {
    for (const auto& sealed : labels.parents) {
      const uint64_t node = sealed.first;
      std::string inputs(20, '\0');
      for (const Fr& label : labels.inputs(node, layer)) inputs += as_text(to_bytes(label));
      labels.columns[node][layer] = fr_from_digest(sha256(
          {to_bytes(replica_id), big_endian(layer + 1), big_endian(node), as_bytes(inputs)}));
    }
  }
  return labels;
}

struct SampleSector {
  ProofType seal;
  Bytes32 ticket;
  Bytes32 seed;
  Fr replica_id;
  Labels labels;
  SampleTree tree_d;
  SampleTree tree_c;
  SampleTree tree_r;
};

std::vector<uint64_t> nodes_to_seal(const ProofType& seal, const Fr& replica_id,
                                    const Bytes32& seed) {
  const Shape& shape = shape_of(seal.circuit);
  std::vector<uint64_t> nodes;
  if (seal.family == ProofFamily::kSynthetic) {
    if (seal.circuit.size > SectorSize::k8MiB) {
      refuse(
          "registered_proof: a synthetic PoRep sample needs a fully sealed sector, so it can be "
          "made only at 2KiB and 8MiB");
    }
    nodes.resize((size_t{1} << shape.log_nodes) - 1);
    std::iota(nodes.begin(), nodes.end(), 1);
    return nodes;
  }
  for (size_t k = 0; k < shape.partitions; ++k) {
    for (const uint64_t node : porep_challenges(seal, replica_id, {}, seed, k)) {
      nodes.push_back(node);
    }
  }
  return nodes;
}

SampleSector make_sector(const ProofType& seal, const Request& request, bool is_empty,
                         SampleRandom& random, ThreadPool& pool) {
  const Bytes32 ticket = random.bytes();
  const Bytes32 seed = random.bytes();
  constexpr size_t kPeriod = SampleTree::kPeriod;
  SampleTree tree_d = SampleTree::repeating_data(
      seal.circuit, is_empty ? std::vector<Fr>(kPeriod) : random.scalars(kPeriod), pool);
  const Fr id = replica_id_of(seal, request.miner_id, request.sector_number, ticket, tree_d.root());
  Labels labels = seal_nodes(seal, id, nodes_to_seal(seal, id, seed), random);

  std::map<uint64_t, Fr> column_hashes;
  std::map<uint64_t, Fr> replica;
  for (const auto& [node, column] : labels.columns) {
    column_hashes[node] = Poseidon::get(column.size()).hash(column);
    if (labels.parents.contains(node)) replica[node] = column.back() + tree_d.node(0, node);
  }
  SampleTree tree_c = SampleTree::sparse(seal.circuit, std::move(column_hashes), random, pool);
  SampleTree tree_r = SampleTree::sparse(seal.circuit, std::move(replica), random, pool);
  return {seal,
          ticket,
          seed,
          id,
          std::move(labels),
          std::move(tree_d),
          std::move(tree_c),
          std::move(tree_r)};
}

// Writes a sector as the JSON of commit phase 1, with the keys in the official library's order.
class SectorWriter {
 public:
  explicit SectorWriter(const SampleSector& sector)
      : sector_(sector), shape_(shape_of(sector.seal.circuit)), json_(text_) {}

  std::string_view write() {
    const Fr comm_r = comm_r_of(sector_.tree_c.root(), sector_.tree_r.root());
    json_.StartObject();
    key("registered_proof").String(seal_name(sector_.seal.number).c_str());
    key("vanilla_proofs").StartObject();
    key(seal_name(static_cast<size_t>(sector_.seal.circuit.size))).StartArray();
    for (size_t k = 0; k < shape_.partitions; ++k) {
      json_.StartArray();
      for (const uint64_t node :
           porep_challenges(sector_.seal, sector_.replica_id, comm_r, sector_.seed, k)) {
        challenge(node);
      }
      json_.EndArray();
    }
    json_.EndArray();
    json_.EndObject();
    digest("comm_r", to_bytes(comm_r));
    digest("comm_d", to_bytes(sector_.tree_d.root()));
    digest("replica_id", to_bytes(sector_.replica_id));
    digest("seed", sector_.seed);
    digest("ticket", sector_.ticket);
    json_.EndObject();
    return {text_.GetString(), text_.GetSize()};
  }

 private:
  using Writer = rapidjson::Writer<rapidjson::StringBuffer>;

  Writer& key(std::string_view name) {
    json_.Key(name.data(), static_cast<rapidjson::SizeType>(name.size()));
    return json_;
  }

  void digest(const Bytes32& bytes) {
    json_.StartArray();
    for (const uint8_t byte : bytes) json_.Uint(byte);
    json_.EndArray();
  }

  void digest(std::string_view name, const Bytes32& bytes) {
    key(name);
    digest(bytes);
  }

  void scalars(std::string_view name, std::span<const Fr> values) {
    key(name).StartArray();
    for (const Fr& value : values) digest(to_bytes(value));
    json_.EndArray();
  }

  void levels(const TreeShape& tree, const MerklePath& path) {
    std::span<const Fr> siblings = path.siblings;
    uint64_t index = path.index;
    for (size_t part = 0; part < tree.parts.size(); ++part) {
      key(tree.part_key(part)).StartObject();
      key("path").StartArray();
      for (const uint32_t arity : tree.parts[part]) {
        json_.StartObject();
        scalars("hashes", siblings.first(arity - 1));
        key("index").Uint64(index % arity);
        json_.EndObject();
        siblings = siblings.subspan(arity - 1);
        index /= arity;
      }
      json_.EndArray();
      json_.EndObject();
    }
  }

  void opening(std::string_view name, const SampleTree& tree, uint64_t node) {
    const MerklePath path = tree.open(node);
    const bool single = tree.shape().parts.size() == 1;
    key(name).StartObject();
    key("data").StartObject();
    key(tree.shape().variant()).StartObject();
    if (!single) levels(tree.shape(), path);
    digest("root", to_bytes(path.root));
    digest("leaf", to_bytes(path.leaf));
    if (single) levels(tree.shape(), path);
    json_.EndObject();
    json_.EndObject();
    json_.EndObject();
  }

  void column(uint64_t node) {
    json_.StartObject();
    key("column").StartObject();
    key("index").Uint64(node);
    scalars("rows", sector_.labels.columns.at(node));
    key("_h").Null();
    json_.EndObject();
    opening("inclusion_proof", sector_.tree_c, node);
    json_.EndObject();
  }

  void columns(std::string_view name, std::span<const uint64_t> nodes) {
    key(name).StartArray();
    for (const uint64_t node : nodes) column(node);
    json_.EndArray();
  }

  void labelling(uint64_t node, size_t layer) {
    json_.StartObject();
    scalars("parents", sector_.labels.inputs(node, layer));
    key("layer_index").Uint64(layer + 1);
    key("node").Uint64(node);
    json_.EndObject();
  }

  void challenge(uint64_t node) {
    const std::span<const uint64_t> parents = sector_.labels.parents.at(node);
    json_.StartObject();
    opening("comm_d_proofs", sector_.tree_d, node);
    opening("comm_r_last_proof", sector_.tree_r, node);
    key("replica_column_proofs").StartObject();
    key("c_x");
    column(node);
    columns("drg_parents", parents.first(kDrgParents));
    columns("exp_parents", parents.last(kExpanderParents));
    json_.EndObject();
    key("labeling_proofs").StartArray();
    for (size_t layer = 0; layer < shape_.layers; ++layer) labelling(node, layer);
    json_.EndArray();
    key("encoding_proof");
    labelling(node, shape_.layers - 1);
    json_.EndObject();
  }

  const SampleSector& sector_;
  const Shape& shape_;
  rapidjson::StringBuffer text_;
  Writer json_;
};

}  // namespace

std::string sample_porep(const ProofType& seal, const Request& request, bool is_empty,
                         SampleRandom& random, ThreadPool& pool) {
  const SampleSector sector = make_sector(seal, request, is_empty, random, pool);
  return std::string(SectorWriter(sector).write());
}

}  // namespace cuzk
