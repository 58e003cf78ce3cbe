// A WindowPoSt or WinningPoSt input: one bincode element for each sector.
#include <algorithm>
#include <map>

#include "filecoin/challenges.h"
#include "filecoin/faulty_sectors.h"
#include "filecoin/formats/bincode.h"
#include "filecoin/formats/readers.h"

namespace cuzk {
namespace {

struct Sector {
  // Damage spoils some paths, but with other challenges a path is right only by chance.
  bool mostly_answers(const std::vector<uint64_t>& leaves) const {
    size_t answered = 0;
    for (size_t i = 0; readable && i < leaves.size(); ++i)
      answered += slot.paths[i].index == leaves[i] ? 1 : 0;
    return 2 * answered >= leaves.size();
  }

  PostSlot slot;
  size_t element = 0;   // This is its place in the request.
  size_t position = 0;  // This is its place in the partition that the chain verifies.
  std::vector<uint64_t> challenges;
  bool readable = false;  // Whether the whole element could be parsed.
};

Bytes32 randomness_of(const Request& request) {
  Bytes32 bytes;
  if (request.randomness.size() != bytes.size()) {
    refuse("randomness: has ", request.randomness.size(), " bytes, not 32");
  }
  std::ranges::copy(as_bytes(request.randomness), bytes.begin());
  return bytes;
}

void check_sector_count(size_t count, CircuitId id) {
  const size_t most = id.kind == ProofKind::kWindow ? shape_of(id).slots : 1;
  if (count == 0) {
    // Curio drops the sectors that it cannot read, and sends the request even if none is left.
    refuse("vanilla_proofs: is empty, which means that the miner could read none of this PoSt's ",
           "sectors; check its storage");
  }
  if (count > most) {
    refuse("vanilla_proofs: has ", count, " sectors, but ", name_of(id.kind), " ", name_of(id.size),
           " takes at most ", most, " in one request");
  }
}

// Any eight bytes would pass for a sector's number, and an operator may drop a sector that we call
// faulty. So the number is believed only if the element has at least one of the two counts that
// follow its comm_r: one sector, and the circuit's number of paths.
uint64_t sector_number_in(const Request& request, size_t element, CircuitId id) {
  constexpr size_t kSectorCountAt = sizeof(uint64_t) + sizeof(Bytes32);
  constexpr size_t kPathCountAt = kSectorCountAt + sizeof(uint64_t);
  const std::string& bytes = request.vanilla_proofs[element];
  const size_t paths = id.kind == ProofKind::kWindow ? shape_of(id).challenges : shape_of(id).slots;
  if (!has_count_at(bytes, kSectorCountAt, 1) && !has_count_at(bytes, kPathCountAt, paths)) {
    refuse_element(request, element);
  }
  return load_little_endian<uint64_t>(as_bytes(bytes).data());
}

void read_contents(BincodeReader& reader, const TreeShape& tree, Sector& sector) {
  PostSlot& slot = sector.slot;
  reader.enter("sector_id");
  reader.integer();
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

// The chain verifies each sector once, in ascending order of their numbers. The result has that
// order, and copies of one sector are neighbours that share a position.
std::vector<Sector> read_sectors(const Request& request, const ProofType& type, ThreadPool& pool) {
  constexpr size_t kSectorsAtATime = 16;
  const Bytes32 randomness = randomness_of(request);
  std::vector<Sector> sectors(request.vanilla_proofs.size());
  for (size_t i = 0; i < sectors.size(); ++i) {
    sectors[i] = {.slot = {.sector_number = sector_number_in(request, i, type.circuit)},
                  .element = i};
  }
  std::ranges::sort(sectors, {}, [](const Sector& one) {
    return std::pair(one.slot.sector_number, one.element);
  });
  for (size_t i = 1; i < sectors.size(); ++i) {
    const bool is_copy = sectors[i].slot.sector_number == sectors[i - 1].slot.sector_number;
    sectors[i].position = sectors[i - 1].position + (is_copy ? 0 : 1);
  }
  const TreeShape tree = TreeShape::of_replica(type.circuit);
  pool.for_ranges(sectors.size(), kSectorsAtATime, [&](Range range) {
    for (size_t i = range.begin; i < range.end; ++i) {
      Sector& sector = sectors[i];
      BincodeReader reader(request, sector.element);
      sector.challenges = post_challenges(type, randomness, sector.slot.sector_number,
                                          request.partition_index, sector.position);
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

// Keeps one copy of each sector, and prefers one without a defect. Copies that disagree in another
// way are refused, since only the chain knows which is right.
std::vector<Sector> without_copies(std::vector<Sector> sectors, const Request& request) {
  std::vector<Sector> kept;
  for (Sector& sector : sectors) {
    if (sector.position == kept.size()) {
      kept.push_back(std::move(sector));
      continue;
    }
    Sector& first = kept.back();
    const bool differ =
        first.slot.defect.empty() && sector.slot.defect.empty()
            ? request.vanilla_proofs[first.element] != request.vanilla_proofs[sector.element]
            : first.readable && sector.readable && first.slot.comm_r != sector.slot.comm_r;
    if (differ) {
      refuse("vanilla_proofs: elements ", first.element, " and ", sector.element,
             " are both for sector ", sector.slot.sector_number, ", but differ");
    }
    if (!first.slot.defect.empty() && (sector.slot.defect.empty() || !first.readable))
      first = std::move(sector);
  }
  return kept;
}

// A sector is not at fault if it answers the challenges of the other WindowPoSt type of its size,
// or those of another position. Such a mistake affects most sectors, so only a few are examined.
void refuse_other_type_or_order(const std::vector<Sector>& sectors, const ProofType& type,
                                const Request& request) {
  constexpr size_t kMostExamined = 8;
  constexpr uint64_t kTypesApart = kSectorSizes.size();
  const bool has_positions = type.family == ProofFamily::kV1;
  const ProofType other = proof_type(
      ProofKind::kWindow, has_positions ? type.number + kTypesApart : type.number - kTypesApart);
  std::vector<const Sector*> strays;
  for (const Sector& sector : sectors) {
    const bool is_stray = sector.readable && !sector.mostly_answers(sector.challenges);
    if (is_stray && strays.size() < kMostExamined) strays.push_back(&sector);
  }
  const auto answers = [&](const Sector& sector, const ProofType& as, size_t position) {
    return sector.mostly_answers(post_challenges(
        as, randomness_of(request), sector.slot.sector_number, request.partition_index, position));
  };
  // The first sector of the first partition has the same challenges in both types. So where
  // positions count, one sector that answers the other type's may only have been moved.
  const size_t of_other_type = std::ranges::count_if(strays, [&](const Sector* sector) {
    return answers(*sector, other, sector->position) || answers(*sector, other, sector->element);
  });
  if (of_other_type > (has_positions ? strays.size() / 2 : 0)) {
    refuse("registered_proof: is ", type.number,
           ", but the vanilla proofs answer the challenges of type ", other.number);
  }
  if (!has_positions) return;
  for (const Sector* sector : strays) {
    for (size_t position = 0; position < shape_of(type.circuit).slots; ++position) {
      if (!answers(*sector, type, position)) continue;
      refuse("vanilla_proofs: sector ", sector->slot.sector_number, " has position ",
             sector->position,
             " in the ascending order in which the chain verifies, but its vanilla proof was made "
             "for position ",
             position, "; the challenges of registered_proof ", type.number,
             " depend on the position");
    }
  }
}

// Blames the randomness, and no sector, if no sector answers even half of its challenges.
void refuse_other_randomness(const std::vector<Sector>& sectors, const ProofType& type,
                             std::string_view randomness) {
  const auto readable = std::ranges::find_if(sectors, &Sector::readable);
  const auto answers = [](const Sector& sector) {
    return sector.mostly_answers(sector.challenges);
  };
  if (readable == sectors.end() || std::ranges::any_of(sectors, answers)) return;
  const bool window = type.circuit.kind == ProofKind::kWindow;
  const bool is_masked = as_bytes(randomness).back() >> 6 == 0;
  refuse(
      "randomness: the vanilla proofs answer other challenges, so they were made for other "
      "randomness",
      window && type.family == ProofFamily::kV1 ? " or another partition_index" : "", " (",
      readable->slot.defect, ")",
      is_masked ? ""
                : "; the randomness is not masked, and the chain derives the challenges only after "
                  "it has cleared the top two bits of its last byte");
}

// If every sector is already known to be faulty, the list is complete without hashing any path, so
// the request fails here.
void refuse_if_all_faulty(const std::vector<Sector>& sectors) {
  const auto sound = [](const Sector& sector) { return sector.slot.defect.empty(); };
  if (std::ranges::any_of(sectors, sound)) return;
  std::map<uint64_t, std::string> defects;
  for (const Sector& sector : sectors)
    defects.emplace(sector.slot.sector_number, sector.slot.defect);
  throw FaultySectors(defects);
}

// Each slot's inputs are its sector's comm_r and its share of that sector's challenges. Slots
// beyond the last sector repeat it, which in a WinningPoSt spreads one sector over all the slots.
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
  std::vector<Sector> sectors = without_copies(read_sectors(request, type, pool), request);
  if (request.kind == ProofKind::kWindow) refuse_other_type_or_order(sectors, type, request);
  refuse_other_randomness(sectors, type, request.randomness);
  refuse_if_all_faulty(sectors);

  Statement statement{.id = type.circuit};
  statement.public_inputs.push_back(public_inputs(sectors, shape_of(type.circuit)));
  std::vector<PostSlot> slots;
  slots.reserve(sectors.size());
  for (Sector& sector : sectors) slots.push_back(std::move(sector.slot));
  if (request.kind == ProofKind::kWinning) slots = one_slot_a_path(std::move(slots[0]));
  statement.input = PostInput{std::move(slots)};
  return statement;
}

}  // namespace cuzk
