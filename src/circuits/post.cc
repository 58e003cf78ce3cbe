// Proof of spacetime, both Window and Winning: each sector's challenged leaves are in its replica.
#include <map>

#include "circuits/synthesize.h"
#include "circuits/trees.h"
#include "filecoin/faulty_sectors.h"

namespace cuzk {
namespace {

// Synthesizes one slot. Returns why its sector is faulty, or an empty string if it is sound.
template <class B>
std::string synthesize_slot(B& b, const Shape& shape, const PostSlot& slot) {
  std::string fault;
  const Num comm_r_last = b.num(slot.comm_r_last);
  const Num comm_c = b.num(slot.comm_c);
  const Num comm_r = make_public(b, slot.comm_r);
  if (!enforce_equal(b, comm_r, poseidon(b, comm_c, comm_r_last))) {
    fault = "comm_r is not the hash of comm_c and comm_r_last";
  }
  for (const MerklePath& path : slot.paths) {
    if (!enforce_inclusion(b, replica_tree(shape), b.num(path.leaf), path, comm_r_last) &&
        fault.empty()) {
      fault = concat("the path of node ", path.index, " does not lead to comm_r_last");
    }
  }
  return fault;
}

void fail_if_faulty(const PostInput& input, std::span<const std::string> faults) {
  std::map<uint64_t, std::string> by_sector;
  for (size_t i = 0; i < input.slots.size(); ++i) {
    if (!faults[i].empty()) by_sector.try_emplace(input.slots[i].sector_number, faults[i]);
  }
  if (!by_sector.empty()) throw FaultySectors(by_sector);
}

}  // namespace

template <class B>
void synthesize(B& builder, const Shape& shape, const PostInput& input, size_t /*partition*/) {
  const PostInput blank = blank_post(shape);
  std::vector<std::string> faults(shape.slots);
  builder.parallel(shape.slots, [&](B& b, size_t i) {
    const PostSlot& slot = input.slots[std::min(i, input.slots.size() - 1)];
    faults[i] = synthesize_slot(b, shape, slot.defect.empty() ? slot : blank.slots[0]);
    if (!slot.defect.empty()) faults[i] = slot.defect;
  });
  fail_if_faulty(input, faults);
}

template void synthesize(Recorder&, const Shape&, const PostInput&, size_t);
template void synthesize(Assigner&, const Shape&, const PostInput&, size_t);

PostInput blank_post(const Shape& shape) {
  return {{{.paths = std::vector(shape.challenges, blank_path(replica_tree(shape)))}}};
}

}  // namespace cuzk
