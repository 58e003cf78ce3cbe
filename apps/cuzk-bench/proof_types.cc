#include "cuzk-bench/proof_types.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include "base/quote.h"
#include "filecoin/formats/bincode.h"

namespace cuzk {
namespace {

// Lists the types that can be proved, newest first.
std::vector<ProofType> types_of(ProofKind kind) {
  constexpr uint64_t kNumbers = 20;
  std::vector<ProofType> types;
  for (uint64_t number = kNumbers; number-- > 0;) {
    try {
      types.push_back(proof_type(kind, number));
    } catch (const Error&) {  // The number belongs to another kind.
    }
  }
  return types;
}

}  // namespace

std::string name_of(const ProofType& type) {
  const auto [kind, size] = type.circuit;
  if (kind == ProofKind::kPorep) return seal_name(type.number);
  const char* post = kind == ProofKind::kWindow    ? "Window"
                     : kind == ProofKind::kWinning ? "Winning"
                                                   : "";
  return concat("StackedDrg", post, name_of(size), type.family == ProofFamily::kV1 ? "V1" : "V1_1");
}

uint64_t parse_proof_type(ProofKind kind, std::string_view text) try {
  const std::string name(absl::StripAsciiWhitespace({text.data(), text.size()}));
  if (uint64_t number = 0; absl::SimpleAtoi(name, &number)) return number;
  for (const ProofType& type : types_of(kind)) {
    // Go's constants have a prefix, as in RegisteredPoStProof_StackedDrgWindow32GiBV1_1.
    if (absl::EndsWithIgnoreCase('_' + name, '_' + name_of(type))) return type.number;
  }
  return default_registered_proof({kind, parse_sector_size(name)});
} catch (const Error&) {
  const uint64_t usual = default_registered_proof({kind, SectorSize::k32GiB});
  fail(ErrorCode::kInvalidInput, quote(text), " is not a proof type of ", name_of(kind),
       "; give a size such as 32GiB, a name such as ", name_of(proof_type(kind, usual)),
       ", or a whole number such as ", usual);
}

// The length of an element gives the size. A WindowPoSt has two types of each size, which challenge
// different leaves.
uint64_t infer_proof_type(Request request) {
  std::vector<uint64_t> fitting;
  for (const ProofType& type : types_of(request.kind)) {
    const auto fits = [&](const std::string& one) {
      return one.size() == element_bytes(type.circuit);
    };
    if (std::ranges::any_of(request.vanilla_proofs, fits)) fitting.push_back(type.number);
  }
  if (fitting.empty()) return default_registered_proof({request.kind, SectorSize::k32GiB});
  ThreadPool pool;
  for (const uint64_t number : fitting) {
    try {
      request.registered_proof = number;
      if (fitting.size() > 1) read_statement(request, pool);
      return number;
    } catch (const Error&) {  // They may answer the other type's challenges.
    }
  }
  return fitting[0];
}

}  // namespace cuzk
