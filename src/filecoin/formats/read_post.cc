// A WindowPoSt or WinningPoSt input: one bincode element for each sector.
#include <algorithm>
#include <functional>
#include <map>

#include "filecoin/challenges.h"
#include "filecoin/formats/bincode.h"
#include "filecoin/formats/readers.h"

namespace cuzk {
namespace {

struct Sector {
  PostSlot slot;
  std::vector<uint64_t> challenges;
  bool readable = false;
  size_t answered = 0;  // Challenges whose path opens the right leaf.
};

void check_sector_count(size_t count, CircuitId id) {
  const size_t most = id.kind == ProofKind::kWindow ? shape_of(id).slots : 1;
  if (count == 0) refuse("vanilla_proofs: is empty; a PoSt needs at least one sector");
  if (count > most) {
    refuse("vanilla_proofs: has ", count, " sectors, but ", name_of(id.kind), " ", name_of(id.size),
           " takes at most ", most, " in one request");
  }
}

// All that follows the sector's number.
void read_contents(BincodeReader& reader, const TreeShape& tree, Sector& sector) {
  PostSlot& slot = sector.slot;
  reader.enter("comm_r");
  slot.comm_r = reader.scalar();
  reader.enter("sectors");
  reader.expect_count(1, "sectors");
  reader.enter("inclusion_proofs");
  reader.expect_count(sector.challenges.size(), "paths");
  for (size_t i = 0; i < sector.challenges.size(); ++i) {
    reader.enter("inclusion_proofs", i);
    slot.paths.push_back(reader.path(tree));
  }
  reader.enter("comm_c");
  slot.comm_c = reader.scalar();
  reader.enter("comm_r_last");
  slot.comm_r_last = reader.scalar();
  reader.expect_end();

  sector.readable = true;
  for (size_t i = 0; i < slot.paths.size(); ++i) {
    if (slot.paths[i].index == sector.challenges[i]) ++sector.answered;
  }
}

void check_paths(BincodeReader& reader, const Sector& sector) {
  for (size_t i = 0; i < sector.challenges.size(); ++i) {
    const MerklePath& path = sector.slot.paths[i];
    reader.enter("inclusion_proofs", i);
    if (path.index != sector.challenges[i]) {
      reader.refuse("opens leaf ", path.index, ", but the randomness challenges leaf ",
                    sector.challenges[i]);
    }
    if (path.root != sector.slot.comm_r_last) reader.refuse("has another root than comm_r_last");
  }
}

std::vector<Sector> read_sectors(const Request& request, const ProofType& type, ThreadPool& pool) {
  constexpr size_t kSectorsPerTask = 16;
  const Bytes32 randomness = to_bytes(read_scalar_field("randomness", request.randomness));
  const TreeShape tree = TreeShape::of_replica(type.circuit);
  std::vector<Sector> sectors(request.vanilla_proofs.size());
  pool.for_ranges(sectors.size(), kSectorsPerTask, [&](Range range) {
    for (size_t i = range.begin; i < range.end; ++i) {
      Sector& sector = sectors[i];
      BincodeReader reader(request, i);
      reader.enter("sector_id");
      sector.slot.sector_number = reader.integer();
      sector.challenges =
          post_challenges(type, randomness, sector.slot.sector_number, request.partition_index, i);
      try {
        read_contents(reader, tree, sector);
        check_paths(reader, sector);
      } catch (const Error& error) {
        sector.slot.defect = error.what();
      }
    }
  });
  return sectors;
}

// Damage spoils some paths of some sectors. Other randomness spoils all of them but for chance.
void refuse_other_randomness(const std::vector<Sector>& sectors, const ProofType& type) {
  const auto readable = std::ranges::find_if(sectors, &Sector::readable);
  const auto mostly_answered = [](const Sector& sector) {
    return 2 * sector.answered >= sector.challenges.size();
  };
  if (readable == sectors.end() || std::ranges::any_of(sectors, mostly_answered)) return;
  const bool window = type.circuit.kind == ProofKind::kWindow;
  refuse(
      "randomness: the vanilla proofs answer other challenges, so they were made for other "
      "randomness",
      window ? ", another registered_proof" : "",
      window && type.family == ProofFamily::kV1 ? " or another partition_index" : "", " (",
      readable->slot.defect, ")");
}

// With no sound sector left, hashing could add none to the list.
void refuse_if_all_faulty(const std::vector<Sector>& sectors) {
  const auto sound = [](const Sector& sector) { return sector.slot.defect.empty(); };
  if (std::ranges::any_of(sectors, sound)) return;
  std::map<uint64_t, std::string_view> defects;
  for (const Sector& sector : sectors)
    defects.emplace(sector.slot.sector_number, sector.slot.defect);
  std::string list;
  for (const auto& entry : defects) list += concat(list.empty() ? "" : ", ", entry.first);
  const auto& [first, cause] = *defects.begin();
  refuse(kFaultySectors, list, "]; in sector ", first, ", ", cause);
}

// The circuit's slots take the challenges in turn; those left over repeat the last sector.
std::vector<Fr> public_inputs(const std::vector<Sector>& sectors, const Shape& shape) {
  std::vector<Fr> inputs;
  inputs.reserve(size_t{shape.slots} * (1 + shape.challenges));
  for (size_t slot = 0; slot < shape.slots; ++slot) {
    const Sector& sector = sectors[std::min(slot, sectors.size() - 1)];
    const size_t first = slot * shape.challenges % sector.challenges.size();
    inputs.push_back(sector.slot.comm_r);
    for (size_t i = 0; i < shape.challenges; ++i) {
      inputs.push_back(Fr::from(sector.challenges[first + i]));
    }
  }
  return inputs;
}

std::vector<PostSlot> one_slot_a_path(PostSlot sector) {
  std::vector<MerklePath> paths = std::move(sector.paths);
  sector.paths.clear();
  std::vector<PostSlot> slots(paths.size(), sector);
  for (size_t i = 0; i < paths.size(); ++i) slots[i].paths.push_back(std::move(paths[i]));
  return slots;
}

}  // namespace

Statement read_post(const Request& request, ThreadPool& pool) {
  const ProofType type = proof_type(request.kind, request.registered_proof);
  refuse_other_circuits_elements(request, type.circuit);
  check_sector_count(request.vanilla_proofs.size(), type.circuit);
  std::vector<Sector> sectors = read_sectors(request, type, pool);
  refuse_other_randomness(sectors, type);
  refuse_if_all_faulty(sectors);

  Statement statement{.id = type.circuit};
  statement.public_inputs.push_back(public_inputs(sectors, shape_of(type.circuit)));
  std::vector<PostSlot> slots;
  slots.reserve(sectors.size());
  for (Sector& sector : sectors) slots.push_back(std::move(sector.slot));
  if (std::ranges::adjacent_find(slots, std::greater_equal(), &PostSlot::sector_number) !=
      slots.end()) {
    statement.notes.emplace_back(
        "the sector numbers in vanilla_proofs do not ascend; the proof is for the order given, "
        "and the chain verifies in ascending order");
  }
  if (request.kind == ProofKind::kWinning) slots = one_slot_a_path(std::move(slots[0]));
  statement.input = PostInput{std::move(slots)};
  return statement;
}

}  // namespace cuzk
