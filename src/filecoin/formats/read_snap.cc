// A SnapDeals input: three commitments, and one bincode element for each partition.
#include "filecoin/challenges.h"
#include "filecoin/formats/bincode.h"
#include "filecoin/formats/readers.h"

namespace cuzk {
namespace {

constexpr std::string_view kChallenges = "challenge_proofs";
// A challenge's paths in the order of the format, with their names there.
constexpr std::array<std::pair<MerklePath SnapChallenge::*, std::string_view>, 3> kPaths = {
    {{&SnapChallenge::old_replica, ".proof_r_old"},
     {&SnapChallenge::new_data, ".proof_d_new"},
     {&SnapChallenge::new_replica, ".proof_r_new"}}};

SnapPartition read_partition(BincodeReader& reader, CircuitId id) {
  const Shape& shape = shape_of(id);
  const TreeShape data_tree = TreeShape::of_data(id);
  const TreeShape replica_tree = TreeShape::of_replica(id);
  reader.enter("comm_c");
  SnapPartition partition{.comm_c = reader.scalar()};
  reader.enter("apex_leafs");
  reader.expect_count(shape.apex_leaves, "leaves");
  for (size_t i = 0; i < shape.apex_leaves; ++i) partition.apex_leaves.push_back(reader.scalar());
  reader.enter(kChallenges);
  reader.expect_count(shape.challenges, "challenges");
  partition.challenges.resize(shape.challenges);
  for (size_t i = 0; i < shape.challenges; ++i) {
    for (const auto& [path, name] : kPaths) {
      reader.enter(kChallenges, i, name);
      partition.challenges[i].*path =
          reader.path(path == &SnapChallenge::new_data ? data_tree : replica_tree);
    }
  }
  reader.expect_end();
  return partition;
}

void check_commitments(const SnapInput& input, size_t k) {
  const SnapPartition& partition = input.partitions[k];
  const SnapChallenge& first = partition.challenges[0];
  const auto check = [k](std::string_view name, const Fr& given, const Fr& found) {
    if (given == found) return;
    refuse(name, ": is ", to_hex(to_bytes(given)), ", but vanilla_proofs[", k,
           "] was made for another commitment, ", to_hex(to_bytes(found)));
  };
  check("comm_r_old", input.comm_r_old, comm_r_of(partition.comm_c, first.old_replica.root));
  check("comm_d_new", input.comm_d_new, first.new_data.root);
  check("comm_r_new", input.comm_r_new, comm_r_of(partition.comm_c, first.new_replica.root));
}

void check_openings(BincodeReader& reader, const SnapPartition& partition,
                    const std::vector<uint64_t>& nodes) {
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const auto& [member, name] : kPaths) {
      const MerklePath& path = partition.challenges[i].*member;
      reader.enter(kChallenges, i, name);
      if (path.index != nodes[i]) {
        reader.refuse("opens node ", path.index, ", but comm_r_new challenges node ", nodes[i],
                      " in this partition");
      }
      if (path.root != (partition.challenges[0].*member).root) {
        reader.refuse("has another root than the first challenge's");
      }
    }
  }
}

// Something else in the place of the elements is reported before a shortage of them, because it
// explains the shortage: a JSON list of all the partitions arrives as one element.
void check_element_list(const Request& request, CircuitId id) {
  const Shape& shape = shape_of(id);
  const size_t count = request.vanilla_proofs.size();
  refuse_other_circuits_elements(request, id);
  for (size_t k = 0; count <= shape.partitions && k < count; ++k) {
    const std::string& bytes = request.vanilla_proofs[k];
    if (bytes.size() != element_bytes(id) &&
        !has_count_at(bytes, sizeof(Bytes32), shape.apex_leaves)) {
      refuse_element(request, k);
    }
  }
  if (count != shape.partitions) {
    refuse("vanilla_proofs: ", count == 0 ? "is empty" : concat("has ", count, " partitions"),
           ", but snap ", name_of(id.size), " takes ", shape.partitions);
  }
}

}  // namespace

Statement read_snap(const Request& request, ThreadPool& pool) {
  const CircuitId id = proof_type(ProofKind::kSnap, request.registered_proof).circuit;
  const Shape& shape = shape_of(id);
  check_element_list(request, id);
  SnapInput input{.comm_r_old = read_scalar_field("comm_r_old", request.comm_r_old),
                  .comm_d_new = read_scalar_field("comm_d_new", request.comm_d_new),
                  .comm_r_new = read_scalar_field("comm_r_new", request.comm_r_new)};
  input.partitions.resize(shape.partitions);
  pool.for_each(shape.partitions, [&](size_t k) {
    BincodeReader reader(request, k);
    input.partitions[k] = read_partition(reader, id);
    check_commitments(input, k);
    check_openings(reader, input.partitions[k], snap_challenges(shape, input.comm_r_new, k));
  });

  Statement statement{.id = id};
  for (size_t k = 0; k < shape.partitions; ++k) {
    statement.public_inputs.push_back({Fr::from(k + h_selector(shape) * shape.partitions),
                                       input.comm_r_old, input.comm_d_new, input.comm_r_new});
  }
  statement.input = std::move(input);
  return statement;
}

}  // namespace cuzk
