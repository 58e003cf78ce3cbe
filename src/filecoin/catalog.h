// The one table of proof types: which circuits exist, their shapes, and their names.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cuzk {

// The numbers are the API's.
enum class ProofKind : uint8_t { kPorep = 1, kSnap = 2, kWindow = 3, kWinning = 4 };
enum class SectorSize : uint8_t { k2KiB, k8MiB, k512MiB, k32GiB, k64GiB };

constexpr std::array kProofKinds = {ProofKind::kPorep, ProofKind::kSnap, ProofKind::kWindow,
                                    ProofKind::kWinning};
constexpr std::array kSectorSizes = {SectorSize::k2KiB, SectorSize::k8MiB, SectorSize::k512MiB,
                                     SectorSize::k32GiB, SectorSize::k64GiB};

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

// SnapDeals encodes each node with a factor chosen by the top h bits of its number. The circuit
// offers six values of h, and the network always selects this one of them.
constexpr size_t kSelectedH = 3;

// Fields that a kind does not have are zero.
struct Shape {
  uint32_t log_nodes = 0;         // A node is 32 bytes. Also the depth of the binary tree D.
  std::vector<uint32_t> arities;  // Of the Poseidon trees' levels, from the leaves up.
  uint32_t partitions = 0;        // Proofs in one answer.
  uint32_t challenges = 0;        // Of a partition; in a PoSt, of a slot.
  uint32_t layers = 0;            // PoRep
  uint32_t slots = 0;             // PoSt: a sector each in WindowPoSt, a path each in WinningPoSt.
  uint32_t apex_leaves = 0;       // SnapDeals
  std::array<uint32_t, 6> h_choices{};  // SnapDeals
};

const Shape& shape_of(CircuitId id);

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

}  // namespace cuzk
