// A WindowPoSt or WinningPoSt input: one bincode element for each sector.
#include <algorithm>
#include <functional>
#include <map>

#include "filecoin/challenges.h"
#include "filecoin/faulty_sectors.h"
#include "filecoin/formats/bincode.h"
#include "filecoin/formats/readers.h"

namespace cuzk {
namespace {

constexpr std::string_view kMaskRule =
    "the top two bits of its last byte must be cleared, as the chain does before it verifies";

struct Sector {
  PostSlot slot;
  std::vector<uint64_t> challenges;
  bool readable = false;  // Whether the whole element could be parsed.
  size_t answered = 0;    // How many of its paths open the challenged leaf.
};

void check_sector_count(size_t count, CircuitId id) {
  const size_t most = id.kind == ProofKind::kWindow ? shape_of(id).slots : 1;
  if (count == 0) refuse("vanilla_proofs: is empty; a PoSt needs at least one sector");
  if (count > most) {
    refuse("vanilla_proofs: has ", count, " sectors, but ", name_of(id.kind), " ", name_of(id.size),
           " takes at most ", most, " in one request");
  }
}

// Any eight bytes would pass for a sector's number, and an operator may drop a sector that we call
// faulty. So the number is believed only if the element has at least one of the two counts that
// follow its comm_r: one sector, and the circuit's number of paths.
void refuse_unless_it_names_a_sector(const Request& request, size_t element, CircuitId id) {
  constexpr size_t kSectorCountAt = sizeof(uint64_t) + sizeof(Bytes32);
  constexpr size_t kPathCountAt = kSectorCountAt + sizeof(uint64_t);
  const std::string& bytes = request.vanilla_proofs[element];
  const size_t paths = id.kind == ProofKind::kWindow ? shape_of(id).challenges : shape_of(id).slots;
  if (has_count_at(bytes, kSectorCountAt, 1) || has_count_at(bytes, kPathCountAt, paths)) return;
  refuse_text_or_archive(request, element);
  const std::string name = concat("vanilla_proofs[", element, "]");
  if (bytes.empty()) refuse(name, ": is empty");
  if (bytes.size() < kPathCountAt) {
    refuse(name, ".sector_id: is cut short after ", bytes.size(), " bytes, too few to tell which ",
           "sector it is for");
  }
  refuse(name, ": is not a PoSt vanilla proof: ",
         bytes.find_first_not_of('\0') == std::string::npos
             ? "all its bytes are zero"
             : "it lacks the counts of sectors and paths at bytes 40 and 48");
}

// Reads everything that follows the sector's number.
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
  constexpr size_t kSectorsAtATime = 16;
  const Bytes32 randomness =
      to_bytes(read_scalar_field("randomness", request.randomness, concat("; ", kMaskRule)));
  const TreeShape tree = TreeShape::of_replica(type.circuit);
  std::vector<Sector> sectors(request.vanilla_proofs.size());
  pool.for_ranges(sectors.size(), kSectorsAtATime, [&](Range range) {
    for (size_t i = range.begin; i < range.end; ++i) {
      refuse_unless_it_names_a_sector(request, i, type.circuit);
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

// Randomness of 32 bytes with its second highest bit set can be in the field, and still unmasked.
bool is_masked(std::string_view randomness) { return as_bytes(randomness).back() >> 6 == 0; }

// Blames the randomness, and no sector, if no sector answers even half of its challenges. Damage
// spoils some paths of some sectors, but with other randomness a path is right only by chance.
void refuse_other_randomness(const std::vector<Sector>& sectors, const ProofType& type,
                             std::string_view randomness) {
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
      readable->slot.defect, ")",
      is_masked(randomness) ? "" : concat("; the randomness is not masked: ", kMaskRule));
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

// A warning about the first sector whose number is not above the one before it, if there is one.
std::optional<std::string> note_on_order(const std::vector<PostSlot>& slots) {
  const auto before =
      std::ranges::adjacent_find(slots, std::greater_equal(), &PostSlot::sector_number);
  if (before == slots.end()) return std::nullopt;
  const uint64_t number = std::next(before)->sector_number;
  const bool is_repeated = std::ranges::count(slots, number, &PostSlot::sector_number) > 1;
  return concat("the sector numbers in vanilla_proofs do not ascend: sector ", number,
                is_repeated ? " is repeated" : concat(" follows sector ", before->sector_number),
                "; the proof is for the list as given, but the chain verifies each sector once, in "
                "ascending order, and would reject it");
}

}  // namespace

Statement read_post(const Request& request, ThreadPool& pool) {
  const ProofType type = proof_type(request.kind, request.registered_proof);
  refuse_other_circuits_elements(request, type.circuit);
  check_sector_count(request.vanilla_proofs.size(), type.circuit);
  std::vector<Sector> sectors = read_sectors(request, type, pool);
  refuse_other_randomness(sectors, type, request.randomness);
  refuse_if_all_faulty(sectors);

  Statement statement{.id = type.circuit};
  statement.public_inputs.push_back(public_inputs(sectors, shape_of(type.circuit)));
  std::vector<PostSlot> slots;
  slots.reserve(sectors.size());
  for (Sector& sector : sectors) slots.push_back(std::move(sector.slot));
  if (const auto note = note_on_order(slots)) statement.notes.push_back(*note);
  if (!is_masked(request.randomness)) {
    statement.notes.push_back(
        concat("randomness is not masked, so the chain would reject this proof: ", kMaskRule));
  }
  if (request.kind == ProofKind::kWinning) slots = one_slot_a_path(std::move(slots[0]));
  statement.input = PostInput{std::move(slots)};
  return statement;
}

}  // namespace cuzk
