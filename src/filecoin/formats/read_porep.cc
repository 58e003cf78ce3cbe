// A PoRep input: the JSON that sealing's first commit phase writes. What the circuit never reads is
// checked for its shape only.
#include "base/quote.h"
#include "filecoin/challenges.h"
#include "filecoin/formats/json.h"
#include "filecoin/formats/readers.h"
#include "filecoin/graph.h"
#include "filecoin/tree_shape.h"

namespace cuzk {
namespace {

Fr read_scalar(const JsonValue& json) {
  const std::optional<Fr> value = fr_from_bytes(json.digest());
  if (!value) json.refuse(kOutsideField);
  return *value;
}

JsonValue nonzero(const JsonValue& json) {
  if (json.digest() == Bytes32{}) json.refuse("is all zeros");
  return json;
}

ProofType read_seal_type(const JsonValue& json) {
  const std::optional<uint64_t> number = find_seal(json.string());
  if (!number) json.refuse(quote(json.string()), " is no known seal type");
  return proof_type(ProofKind::kPorep, *number);
}

MerklePath read_path(const JsonValue& json, const TreeShape& tree) {
  const JsonValue data = json["data"];
  for (const std::string_view variant : TreeShape::kVariants) {
    if (variant != tree.variant() && data.find(variant)) {
      data.refuse("holds a ", variant, " path, but this sector size has ", tree.variant(), " here");
    }
  }
  const JsonValue body = data[tree.variant()];
  MerklePath path{.leaf = read_scalar(body["leaf"]), .root = read_scalar(body["root"])};
  path.siblings.reserve(tree.siblings);
  uint64_t weight = 1;
  for (size_t part = 0; part < tree.parts.size(); ++part) {
    const std::vector<uint32_t>& arities = tree.parts[part];
    const auto levels = body[tree.part_key(part)]["path"].items(arities.size(), "levels");
    for (size_t i = 0; i < levels.size(); ++i) {
      for (const JsonValue& sibling : levels[i]["hashes"].items(arities[i] - 1, "siblings")) {
        path.siblings.push_back(read_scalar(sibling));
      }
      const JsonValue index = levels[i]["index"];
      if (index.integer() >= arities[i]) {
        index.refuse("is ", index.integer(), ", not below ", arities[i]);
      }
      path.index += index.integer() * weight;
      weight *= arities[i];
    }
  }
  return path;
}

void check_labelling(const JsonValue& json) {
  for (const JsonValue& parent : json["parents"].items(kLabelInputs, "labels")) parent.digest();
  json["layer_index"].integer();
  json["node"].integer();
}

class ChallengeReader {
 public:
  explicit ChallengeReader(const ProofType& seal)
      : layers_(shape_of(seal.circuit).layers),
        graph_(seal),
        data_tree_(TreeShape::of_data(seal.circuit)),
        replica_tree_(TreeShape::of_replica(seal.circuit)) {}

  const TreeShape& replica_tree() const { return replica_tree_; }

  // Reads the openings of a challenged node, and appends its public inputs.
  PorepChallenge read(const JsonValue& json, uint64_t node, std::vector<Fr>& inputs) const {
    const JsonValue columns = json["replica_column_proofs"];
    PorepChallenge challenge{
        .data = read_opening(json["comm_d_proofs"], data_tree_, node, kChallenge),
        .replica = read_opening(json["comm_r_last_proof"], replica_tree_, node, kChallenge),
        .column = read_column(columns["c_x"], node, kChallenge).path};

    const Graph::Parents parents = graph_.parents(node);
    const auto drg = columns["drg_parents"].items(kDrgParents, "parents");
    const auto expander = columns["exp_parents"].items(kExpanderParents, "parents");
    for (size_t i = 0; i < kParents; ++i) {
      const JsonValue& column = i < kDrgParents ? drg[i] : expander[i - kDrgParents];
      challenge.parents[i] = read_column(column, parents[i], "the seal type's graph has parent ");
    }

    const auto labellings = json["labeling_proofs"].items(layers_, "layers");
    for (const JsonValue& labelling : labellings) check_labelling(labelling);
    check_labelling(json["encoding_proof"]);
    if (const JsonValue claimed = labellings[0]["node"]; claimed.integer() != node) {
      claimed.refuse("is ", claimed.integer(), ", but ", kChallenge, node);
    }

    inputs.push_back(Fr::from(node));
    for (const uint64_t parent : parents) inputs.push_back(Fr::from(parent));
    inputs.insert(inputs.end(), 3, Fr::from(node));
    return challenge;
  }

 private:
  static constexpr std::string_view kChallenge = "the seed challenges node ";

  static MerklePath read_opening(const JsonValue& json, const TreeShape& tree, uint64_t node,
                                 std::string_view reason) {
    MerklePath path = read_path(json, tree);
    if (path.index != node) json.refuse("opens node ", path.index, ", but ", reason, node);
    return path;
  }

  ColumnOpening read_column(const JsonValue& json, uint64_t node, std::string_view reason) const {
    ColumnOpening opening{.path =
                              read_opening(json["inclusion_proof"], replica_tree_, node, reason)};
    const JsonValue column = json["column"];
    column["index"].integer();
    for (const JsonValue& label : column["rows"].items(layers_, "layers")) {
      opening.labels.push_back(read_scalar(label));
    }
    return opening;
  }

  size_t layers_;
  Graph graph_;
  TreeShape data_tree_;
  TreeShape replica_tree_;
};

// Reads the replica id, comm_d and comm_r, and checks the replica id against the request.
PorepInput read_commitments(const JsonValue& json, const ProofType& seal, const Request& request) {
  PorepInput input{.replica_id = read_scalar(json["replica_id"]),
                   .comm_d = read_scalar(nonzero(json["comm_d"])),
                   .comm_r = read_scalar(nonzero(json["comm_r"]))};
  if (input.replica_id != replica_id_of(seal, request.miner_id, request.sector_number,
                                        json["ticket"].digest(), input.comm_d)) {
    json["replica_id"].refuse("does not follow from miner_id ", request.miner_id,
                              ", sector_number ", request.sector_number,
                              " and the input's ticket, comm_d and registered_proof; the sector "
                              "was sealed with other values");
  }
  return input;
}

void check_roots(const JsonValue& json, const PorepChallenge& challenge, const PorepInput& input) {
  if (challenge.column.root != input.comm_c) {
    json["replica_column_proofs"]["c_x"].refuse("has another root than the first challenge's");
  }
  if (challenge.replica.root != input.comm_r_last) {
    json["comm_r_last_proof"].refuse("has another root than the first challenge's");
  }
}

Statement read_phase1(const JsonValue& json, const Request& request, ThreadPool& pool) {
  const ProofType seal = read_seal_type(json["registered_proof"]);
  const Shape& shape = shape_of(seal.circuit);
  PorepInput input = read_commitments(json, seal, request);
  const Bytes32 seed = nonzero(json["seed"]).digest();

  // The JSON key is always the name of this size's V1 seal type, whatever the sector's own type.
  const JsonValue list = json["vanilla_proofs"][seal_name(static_cast<size_t>(seal.circuit.size))];
  std::vector<std::vector<JsonValue>> partitions;
  for (const JsonValue& partition : list.items(shape.partitions, "partitions")) {
    partitions.push_back(partition.items(shape.challenges, "challenges"));
  }

  const ChallengeReader reader(seal);
  const JsonValue& first = partitions[0][0];
  input.comm_c =
      read_path(first["replica_column_proofs"]["c_x"]["inclusion_proof"], reader.replica_tree())
          .root;
  input.comm_r_last = read_path(first["comm_r_last_proof"], reader.replica_tree()).root;
  if (comm_r_of(input.comm_c, input.comm_r_last) != input.comm_r) {
    json["comm_r"].refuse(
        "is not the hash of the roots of the first c_x and comm_r_last_proof; "
        "the vanilla proofs were made for another commitment");
  }

  Statement statement{.id = seal.circuit};
  statement.public_inputs.assign(shape.partitions, {input.replica_id, input.comm_d, input.comm_r});
  input.partitions.resize(shape.partitions);
  pool.for_each(shape.partitions, [&](size_t k) {
    const auto nodes = porep_challenges(seal, input.replica_id, input.comm_r, seed, k);
    for (size_t i = 0; i < nodes.size(); ++i) {
      input.partitions[k].push_back(
          reader.read(partitions[k][i], nodes[i], statement.public_inputs[k]));
      check_roots(partitions[k][i], input.partitions[k].back(), input);
    }
  });
  statement.input = std::move(input);
  if (request.registered_proof != seal.number) {
    statement.notes.push_back(concat("registered_proof is ", request.registered_proof,
                                     ", but the input is of type ", seal.number, " (",
                                     seal_name(seal.number), "), which decides"));
  }
  return statement;
}

}  // namespace

Statement read_porep(const Request& request, ThreadPool& pool) {
  const auto read = [&](std::string_view json, const char* name) {
    return read_phase1(JsonDocument(json, name, &pool).root(), request, pool);
  };
  if (request.envelope == nullptr) return read(request.phase1, "phase1");
  return read(as_text(request.envelope->open(request.phase1, pool)), request.envelope->name);
}

}  // namespace cuzk
