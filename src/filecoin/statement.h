// What a request asks to have proved, and the vanilla proofs from which its witnesses are made.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "base/thread_pool.h"
#include "filecoin/request.h"
#include "math/field.h"

namespace cuzk {

// An opening of one leaf of a Merkle tree.
struct MerklePath {
  uint64_t index = 0;  // The leaf's position in the tree.
  Fr leaf;
  Fr root;
  std::vector<Fr> siblings;  // The arity - 1 siblings of each level, from the leaves up.
};

struct ColumnOpening {
  std::vector<Fr> labels;  // The node's label in each layer.
  MerklePath path;         // In tree C.
};

struct PorepChallenge {
  MerklePath data;                              // In tree D. Its index is the challenged node.
  MerklePath replica;                           // In tree R.
  MerklePath column;                            // In tree C.
  std::array<ColumnOpening, kParents> parents;  // The DRG parents, then the expander's.
};

struct PorepInput {
  Fr replica_id;
  Fr comm_d;
  Fr comm_r;
  Fr comm_c;
  Fr comm_r_last;
  std::vector<std::vector<PorepChallenge>> partitions;
};

// How the error of a PoSt with faulty sectors starts. Their numbers follow.
inline constexpr std::string_view kFaultySectors = "faulty sectors: [";

struct PostSlot {
  uint64_t sector_number = 0;
  Fr comm_r;
  Fr comm_c;
  Fr comm_r_last;
  std::vector<MerklePath> paths;  // In tree R.
  // Why the sector is faulty, if the reader could tell without hashing, and otherwise empty. The
  // fields from comm_r on may then be unset. The reader does not throw for it, so that one later
  // error can list all the faulty sectors.
  std::string defect;
};

struct PostInput {
  // There is at least one slot. The circuit fills a short partition with copies of the last one.
  std::vector<PostSlot> slots;
};

// The three paths have one index, which is the challenged node.
struct SnapChallenge {
  MerklePath old_replica;
  MerklePath new_data;  // Reaches up to comm_d_new, past the apex leaves.
  MerklePath new_replica;
};

struct SnapPartition {
  Fr comm_c;
  std::vector<Fr> apex_leaves;
  std::vector<SnapChallenge> challenges;
};

struct SnapInput {
  Fr comm_r_old;
  Fr comm_d_new;
  Fr comm_r_new;
  std::vector<SnapPartition> partitions;
};

// Every list has the length that the circuit's Shape gives, and every index is the one that the
// statement calls for. Whether the paths hash to their roots is left to the circuit.
struct Statement {
  CircuitId id{};
  // The public inputs of each partition, without the constant one. They are derived as a verifier
  // would: from the commitments and the randomness, never from the paths.
  std::vector<std::vector<Fr>> public_inputs;
  std::variant<PorepInput, PostInput, SnapInput> input;
  // Warnings for the log, about oddities of the request that do not stop its proof.
  std::vector<std::string> notes;
};

// Fails with kInvalidInput and a message that names the field and the cause.
Statement read_statement(const Request& request, ThreadPool& pool);

}  // namespace cuzk
