#include "prover/statement_bytes.h"

namespace cuzk {
namespace {

// What a value holds on the heap.
struct HeapBytes {
  template <class T>
  uint64_t operator()(const std::vector<T>& list) const {
    constexpr uint64_t kPerAllocation = 16;
    uint64_t bytes = kPerAllocation + list.capacity() * sizeof(T);
    if constexpr (!std::is_same_v<T, Fr>) {
      for (const T& item : list) bytes += (*this)(item);
    }
    return bytes;
  }
  template <class... Parts>
  uint64_t all(const Parts&... parts) const {
    return ((*this)(parts) + ...);
  }

  uint64_t operator()(const MerklePath& path) const { return all(path.siblings); }
  uint64_t operator()(const PorepChallenge& challenge) const {
    uint64_t bytes = all(challenge.data, challenge.replica, challenge.column);
    for (const ColumnOpening& parent : challenge.parents) bytes += all(parent.labels, parent.path);
    return bytes;
  }
  uint64_t operator()(const PostSlot& slot) const { return all(slot.paths) + slot.defect.size(); }
  uint64_t operator()(const SnapChallenge& challenge) const {
    return all(challenge.old_replica, challenge.new_data, challenge.new_replica);
  }
  uint64_t operator()(const SnapPartition& partition) const {
    return all(partition.apex_leaves, partition.challenges);
  }
  uint64_t operator()(const PorepInput& input) const { return all(input.partitions); }
  uint64_t operator()(const PostInput& input) const { return all(input.slots); }
  uint64_t operator()(const SnapInput& input) const { return all(input.partitions); }
};

}  // namespace

uint64_t payload_bytes(const Request& request) {
  uint64_t bytes = request.phase1.size();
  for (const std::string& element : request.vanilla_proofs) bytes += element.size();
  return bytes;
}

uint64_t statement_bytes(const Statement& statement) {
  return HeapBytes()(statement.public_inputs) + std::visit(HeapBytes(), statement.input);
}

}  // namespace cuzk
