// The one table of proof types: which circuits exist, their shapes, and their names.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cuzk {

// The values are those of `proof_kind` in the API.
enum class ProofKind : uint8_t { kPorep = 1, kSnap = 2, kWindow = 3, kWinning = 4 };
enum class SectorSize : uint8_t { k2KiB, k8MiB, k512MiB, k32GiB, k64GiB };

inline constexpr std::array kProofKinds = {ProofKind::kPorep, ProofKind::kSnap, ProofKind::kWindow,
                                           ProofKind::kWinning};
inline constexpr std::array kSectorSizes = {SectorSize::k2KiB, SectorSize::k8MiB,
                                            SectorSize::k512MiB, SectorSize::k32GiB,
                                            SectorSize::k64GiB};

struct CircuitId {
  ProofKind kind;
  SectorSize size;

  friend auto operator<=>(const CircuitId&, const CircuitId&) = default;
};

constexpr size_t kDrgParents = 6;
constexpr size_t kExpanderParents = 8;
constexpr size_t kParents = kDrgParents + kExpanderParents;
// A label hashes this many parent labels, repeating them as needed.
constexpr size_t kLabelInputs = 37;

// SnapDeals encodes each node with a factor chosen by the top h bits of the node's number. The
// circuit offers six values of h (Shape::h_choices), and the network always uses the one at this
// index. See h_selector.
constexpr size_t kSelectedH = 3;

// The dimensions of a circuit. Fields that do not apply to its kind are zero.
struct Shape {
  uint32_t log_nodes = 0;         // A node is 32 bytes. Also the depth of the binary tree D.
  std::vector<uint32_t> arities;  // The arities of the Poseidon trees, from the leaves up.
  uint32_t partitions = 0;        // How many Groth16 proofs answer one request.
  uint32_t challenges = 0;        // For each partition, or in a PoSt for each slot.
  uint32_t layers = 0;            // PoRep
  uint32_t slots = 0;             // PoSt. A slot is a sector in WindowPoSt, a path in WinningPoSt.
  uint32_t apex_leaves = 0;       // SnapDeals
  std::array<uint32_t, 6> h_choices{};  // SnapDeals
};

const Shape& shape_of(CircuitId id);

// The SnapDeals public input that selects h. It has one bit set, at the first index of `h_choices`
// that holds the selected h. At 2 KiB all the choices are equal, so that index is 0 and not
// kSelectedH.
uint64_t h_selector(const Shape& shape);

// "porep", "snap", "window" or "winning".
std::string_view name_of(ProofKind kind);
// Such as "32GiB".
std::string_view name_of(SectorSize size);
// The API's circuit id, such as "porep-32g" or "wpost-2k".
std::string name_of(CircuitId id);

// Each fails with kInvalidInput and a message that lists the names.
ProofKind parse_proof_kind(std::string_view name);
SectorSize parse_sector_size(std::string_view name);
CircuitId parse_circuit_id(std::string_view name);

uint64_t bytes_of(SectorSize size);

// The official name of the circuit's key files, without ".params" or ".vk".
std::string key_stem(CircuitId id);

// Proof types come in families of five, one for each size. The families of a kind share their
// circuits and keys, and differ in how they derive the public inputs.
enum class ProofFamily : uint8_t {
  kV1,             // Seal 0 to 4, PoSt 0 to 9, and every update.
  kV1_1,           // Seal 5 to 9, PoSt 10 to 14.
  kSynthetic,      // Seal 10 to 14.
  kNonInteractive  // Seal 15 to 19.
};

struct ProofType {
  uint64_t number = 0;  // The API's `registered_proof`.
  CircuitId circuit{};
  ProofFamily family = ProofFamily::kV1;
};

// Fails with kInvalidInput if the number is unknown, of another kind, or of a non-interactive seal.
ProofType proof_type(ProofKind kind, uint64_t registered_proof);
// The number that the network uses today.
uint64_t default_registered_proof(CircuitId id);

// Convert between a seal type's number and its name in a PoRep input, such as
// "StackedDrg32GiBV1_1".
std::string seal_name(uint64_t registered_proof);
std::optional<uint64_t> find_seal(std::string_view name);

// The name in status, metrics and records: "porep-c2", "snap-update", "window-post" or
// "winning-post".
const char* api_name_of(ProofKind kind);

}  // namespace cuzk
