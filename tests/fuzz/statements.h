// Reads a request, and checks what the circuits rely on in a statement that is accepted.
#pragma once

#include "filecoin/statement.h"
#include "filecoin/tree_shape.h"
#include "fuzz/target.h"

namespace cuzk {

inline ThreadPool& fuzz_pool() {
  static ThreadPool pool(1);
  return pool;
}

class StatementChecker {
 public:
  explicit StatementChecker(CircuitId id)
      : shape_(shape_of(id)), data_(TreeShape::of_data(id)), replica_(TreeShape::of_replica(id)) {}

  void operator()(const PorepInput& input) const {
    expect(input.partitions.size() == shape_.partitions, "all partitions are there");
    for (const auto& partition : input.partitions) {
      expect(partition.size() == shape_.challenges, "all challenges are there");
      for (const PorepChallenge& challenge : partition) {
        check(challenge.data, challenge.replica, challenge.column);
        for (const ColumnOpening& parent : challenge.parents) {
          expect(parent.labels.size() == shape_.layers, "a column has all layers");
          check(parent.path, replica_);
        }
      }
    }
  }

  void operator()(const PostInput& input) const {
    expect(!input.slots.empty() && input.slots.size() <= shape_.slots, "the slots fit");
    for (const PostSlot& slot : input.slots) {
      if (!slot.defect.empty()) {
        expect_fit_for_a_log(slot.defect);
        continue;
      }
      expect(slot.paths.size() == shape_.challenges, "all challenges are there");
      for (const MerklePath& path : slot.paths) check(path, replica_);
    }
  }

  void operator()(const SnapInput& input) const {
    expect(input.partitions.size() == shape_.partitions, "all partitions are there");
    for (const SnapPartition& partition : input.partitions) {
      expect(partition.apex_leaves.size() == shape_.apex_leaves, "all apex leaves are there");
      expect(partition.challenges.size() == shape_.challenges, "all challenges are there");
      for (const SnapChallenge& challenge : partition.challenges) {
        check(challenge.new_data, challenge.old_replica, challenge.new_replica);
      }
    }
  }

 private:
  void check(const MerklePath& path, const TreeShape& tree) const {
    expect(path.siblings.size() == tree.siblings, "a path has all its siblings");
    expect(path.index >> shape_.log_nodes == 0, "a path opens a node of the sector");
  }

  void check(const MerklePath& data, const MerklePath& first, const MerklePath& second) const {
    check(data, data_);
    check(first, replica_);
    check(second, replica_);
    expect(data.index == first.index && data.index == second.index, "a challenge has one node");
  }

  const Shape& shape_;
  TreeShape data_;
  TreeShape replica_;
};

inline bool read_and_check(const Request& request) {
  return accepts(ErrorCode::kInvalidInput, [&] {
    const Statement statement = read_statement(request, fuzz_pool());
    std::visit(StatementChecker(statement.id), statement.input);
    for (const std::string& note : statement.notes) expect_fit_for_a_log(note);
  });
}

}  // namespace cuzk
