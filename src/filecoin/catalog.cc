#include "filecoin/catalog.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/hash.h"
#include "base/quote.h"
#include "filecoin/kind_names.h"

namespace cuzk {
namespace {

struct SizeRow {
  std::string_view name;
  std::string_view short_name;
  std::string_view tree;  // The arities of its base, sub and top trees, as key names have them.
  uint32_t log_nodes;
  uint32_t porep_layers;
  uint32_t porep_partitions;
  uint32_t porep_challenges;
  uint32_t window_sectors;
  uint32_t snap_partitions;
  uint32_t snap_challenges;
  uint32_t apex_leaves;
};

constexpr std::array<SizeRow, kSectorSizes.size()> kSizes = {{
    {"2KiB", "2k", "8-0-0", 6, 2, 1, 2, 2, 1, 10, 8},
    {"8MiB", "8m", "8-0-0", 18, 2, 1, 2, 2, 4, 10, 128},
    {"512MiB", "512m", "8-0-0", 24, 2, 1, 2, 2, 16, 86, 128},
    {"32GiB", "32g", "8-8-0", 30, 11, 10, 18, 2349, 16, 86, 128},
    {"64GiB", "64g", "8-8-2", 31, 11, 10, 18, 2300, 16, 86, 128},
}};

struct KindRow {
  std::string_view name;
  std::string_view api_name;
  std::string_view title;
  uint64_t first_number;
  uint64_t last_number;
  uint64_t first_default;
};

constexpr std::array<KindRow, kProofKinds.size()> kKinds = {{
    {"porep", "porep", "PoRep", 0, 14, 5},
    {"snap", "snap", "SnapDeals", 0, 4, 0},
    {"window", "wpost", "WindowPoSt", 5, 14, 10},
    {"winning", "winning", "WinningPoSt", 0, 4, 0},
}};

// By ProofFamily.
constexpr std::array<std::string_view, 4> kSealSuffixes = {"V1", "V1_1", "V1_1_Feat_SyntheticPoRep",
                                                           "V1_2_Feat_NonInteractivePoRep"};
constexpr uint64_t kSealTypes = kSealSuffixes.size() * kSizes.size();

size_t position_of(ProofKind kind) { return static_cast<size_t>(kind) - 1; }
const KindRow& row_of(ProofKind kind) { return kKinds.at(position_of(kind)); }
const SizeRow& row_of(SectorSize size) { return kSizes.at(static_cast<size_t>(size)); }

Shape make_shape(CircuitId id) {
  const SizeRow& row = row_of(id.size);
  Shape shape{.log_nodes = row.log_nodes, .partitions = 1};
  shape.arities.assign(row.log_nodes / 3, 8);
  shape.arities.insert(shape.arities.end(), row.log_nodes % 3, 2);
  switch (id.kind) {
    case ProofKind::kPorep:
      shape.partitions = row.porep_partitions;
      shape.challenges = row.porep_challenges;
      shape.layers = row.porep_layers;
      break;
    case ProofKind::kSnap:
      shape.partitions = row.snap_partitions;
      shape.challenges = row.snap_challenges;
      shape.apex_leaves = row.apex_leaves;
      shape.h_choices = {7, 8, 9, 10, 11, 12};
      if (id.size == SectorSize::k2KiB) shape.h_choices.fill(1);
      break;
    case ProofKind::kWindow:
      shape.challenges = 10;
      shape.slots = row.window_sectors;
      break;
    case ProofKind::kWinning:
      shape.challenges = 1;
      shape.slots = 66;
      break;
  }
  return shape;
}

// Lists every circuit, ordered by kind and then by size.
std::vector<CircuitId> all_circuits() {
  std::vector<CircuitId> ids;
  for (const ProofKind kind : kProofKinds) {
    for (const SectorSize size : kSectorSizes) ids.push_back({kind, size});
  }
  return ids;
}

std::string in_lower_case(std::string_view text) {
  std::string lower;
  for (const uint8_t byte : as_bytes(text)) lower += static_cast<char>(std::tolower(byte));
  return lower;
}

// In these three, `name` is in lower case.
bool is_called(ProofKind kind, std::string_view name) {
  const std::vector<std::string> names = names_of(kind);
  return std::ranges::find(names, name) != names.end();
}
bool is_called(SectorSize size, std::string_view name) {
  std::string packed(name);
  std::erase(packed, ' ');
  return packed == in_lower_case(row_of(size).name) || packed == row_of(size).short_name ||
         packed == std::to_string(bytes_of(size));
}
bool is_called(CircuitId id, std::string_view name) {
  const size_t dash = name.rfind('-');
  return dash != std::string_view::npos && is_called(id.size, name.substr(dash + 1)) &&
         is_called(id.kind, name.substr(0, dash));
}

template <class Values>
auto parse_name(std::string_view what, std::string_view name, const Values& values) {
  const std::string lower = in_lower_case(name);
  std::string known;
  for (const auto value : values) {
    if (is_called(value, lower)) return value;
    known += concat(known.empty() ? "" : ", ", name_of(value));
  }
  fail(ErrorCode::kInvalidInput, "unknown ", what, " ", quote(name), "; use one of ", known);
}

std::string stem(const std::string& prefix, const std::string& identifier) {
  return concat("v28-", prefix, "-", to_hex(sha256({as_bytes(identifier)})));
}

}  // namespace

const Shape& shape_of(CircuitId id) {
  static const std::vector<Shape> shapes = [] {
    std::vector<Shape> all;
    for (const CircuitId circuit : all_circuits()) all.push_back(make_shape(circuit));
    return all;
  }();
  return shapes.at(position_of(id.kind) * kSizes.size() + static_cast<size_t>(id.size));
}

uint64_t h_selector(const Shape& shape) {
  const auto& choices = shape.h_choices;
  return uint64_t{1} << (std::ranges::find(choices, choices[kSelectedH]) - choices.begin());
}

std::string_view name_of(ProofKind kind) { return row_of(kind).name; }
std::string_view name_of(SectorSize size) { return row_of(size).name; }
std::string name_of(CircuitId id) {
  return concat(row_of(id.kind).api_name, "-", row_of(id.size).short_name);
}

ProofKind parse_proof_kind(std::string_view name) {
  return parse_name("proof kind", name, kProofKinds);
}
SectorSize parse_sector_size(std::string_view name) {
  return parse_name("sector size", name, kSectorSizes);
}
CircuitId parse_circuit_id(std::string_view name) {
  return parse_name("circuit id", name, all_circuits());
}

uint64_t bytes_of(SectorSize size) { return uint64_t{32} << row_of(size).log_nodes; }

// A key's name contains the hash of one of these identifiers, so even their spacing must not
// change.
std::string key_stem(CircuitId id) {
  const Shape& shape = shape_of(id);
  const uint64_t nodes = uint64_t{1} << shape.log_nodes;
  const std::string tree = concat("merkletree-poseidon_hasher-", row_of(id.size).tree);
  if (id.kind == ProofKind::kPorep) {
    return stem(concat("stacked-proof-of-replication-", tree, "-sha256_hasher"),
                concat("layered_drgporep::PublicParams{ graph: stacked_graph::StackedGraph{",
                       "expansion_degree: 8 base_graph: drgraph::BucketGraph{size: ", nodes,
                       "; degree: 6; hasher: poseidon_hasher} }, challenges: LayerChallenges { ",
                       "layers: ", shape.layers, ", max_count: ", shape.challenges,
                       " }, tree: ", tree, " }"));
  }
  if (id.kind == ProofKind::kSnap) {
    return stem(concat("empty-sector-update-", tree),
                concat("empty_sector_update::PublicParams{ sector_nodes: ", nodes, " }"));
  }
  return stem(
      concat("proof-of-spacetime-fallback-", tree),
      concat("FallbackPoSt::PublicParams{sector_size: ", bytes_of(id.size),
             ", challenge_count: ", shape.challenges, ", sector_count: ", shape.slots, "}"));
}

ProofType proof_type(ProofKind kind, uint64_t registered_proof) {
  const KindRow& row = row_of(kind);
  if (registered_proof >= row.first_number && registered_proof <= row.last_number) {
    return {registered_proof,
            {kind, kSectorSizes[registered_proof % kSizes.size()]},
            static_cast<ProofFamily>((registered_proof - row.first_number) / kSizes.size())};
  }
  std::string what = "unknown";
  if (kind == ProofKind::kPorep && registered_proof < kSealTypes) {
    what =
        concat("non-interactive PoRep (", seal_name(registered_proof), "), which is not supported");
  } else if (kind == ProofKind::kWindow && registered_proof < row.first_number) {
    what = "a WinningPoSt type";
  } else if (kind == ProofKind::kWinning &&
             registered_proof <= row_of(ProofKind::kWindow).last_number) {
    what = "a WindowPoSt type";
  }
  fail(ErrorCode::kInvalidInput, "registered_proof: ", registered_proof, " is ", what, "; ",
       row.title, " takes ", row.first_number, " to ", row.last_number);
}

uint64_t default_registered_proof(CircuitId id) {
  return row_of(id.kind).first_default + static_cast<uint64_t>(id.size);
}

std::string seal_name(uint64_t registered_proof) {
  return concat("StackedDrg", kSizes[registered_proof % kSizes.size()].name,
                kSealSuffixes.at(registered_proof / kSizes.size()));
}

std::optional<uint64_t> find_seal(std::string_view name) {
  for (uint64_t number = 0; number < kSealTypes; ++number) {
    if (seal_name(number) == name) return number;
  }
  return std::nullopt;
}

const char* api_name_of(ProofKind kind) {
  constexpr std::array kNames = {"porep-c2", "snap-update", "window-post", "winning-post"};
  return kNames.at(static_cast<size_t>(kind) - 1);
}

}  // namespace cuzk
