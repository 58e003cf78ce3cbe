#include "filecoin/statement.h"

#include <algorithm>

#include "filecoin/formats/bincode.h"
#include "filecoin/formats/readers.h"
#include "filecoin/formats/unexpected.h"

namespace cuzk {
namespace {

// A commitment's CID starts with version 1 and the codec 0xf101 or 0xf102, in bytes or in base32.
bool is_cid(std::string_view bytes) {
  return bytes.starts_with("\x01\x81\xe2\x03") || bytes.starts_with("\x01\x82\xe2\x03") ||
         bytes.starts_with("bag");
}

Statement read_by_kind(const Request& request, ThreadPool& pool) {
  switch (request.kind) {
    case ProofKind::kPorep:
      return read_porep(request, pool);
    case ProofKind::kSnap:
      return read_snap(request, pool);
    case ProofKind::kWindow:
    case ProofKind::kWinning:
      return read_post(request, pool);
  }
  refuse("proof_kind: ", static_cast<int>(request.kind), " is unknown");
}

}  // namespace

Fr read_scalar_field(std::string_view name, std::string_view bytes) {
  Bytes32 integer;
  if (bytes.size() != integer.size()) {
    refuse(name, ": has ", bytes.size(), " bytes, not 32",
           is_cid(bytes) ? "; it is a CID, and the raw commitment is needed" : "");
  }
  std::ranges::copy(as_bytes(bytes), integer.begin());
  const std::optional<Fr> value = fr_from_bytes(integer);
  if (!value) refuse(name, ": ", kOutsideField);
  return *value;
}

void refuse_element(const Request& request, size_t element) {
  refuse("vanilla_proofs[", element, "]: ",
         is_not(concat("a binary vanilla proof for ", name_of(request.kind)),
                request.vanilla_proofs[element]));
}

bool has_count_at(std::string_view bytes, size_t offset, uint64_t count) {
  return bytes.size() >= offset && bytes.substr(offset).starts_with(as_text(little_endian(count)));
}

void refuse_other_circuits_elements(const Request& request, CircuitId id) {
  const std::vector<std::string>& elements = request.vanilla_proofs;
  const auto differ = [](const auto& a, const auto& b) { return a.size() != b.size(); };
  if (elements.empty() || std::ranges::adjacent_find(elements, differ) != elements.end()) return;
  const size_t length = elements[0].size();
  if (length == element_bytes(id)) return;
  for (const ProofKind kind : {ProofKind::kSnap, ProofKind::kWindow, ProofKind::kWinning}) {
    for (const SectorSize size : kSectorSizes) {
      if (length != element_bytes({kind, size})) continue;
      refuse("vanilla_proofs: elements of ", length, " bytes are for ", name_of(kind), " ",
             name_of(size), ", but proof_kind and registered_proof ", request.registered_proof,
             " ask for ", name_of(id.kind), " ", name_of(id.size));
    }
  }
}

Statement read_statement(const Request& request, ThreadPool& pool) {
  Statement statement = read_by_kind(request, pool);
  const SectorSize size = statement.id.size;
  if (request.sector_size != 0 && request.sector_size != bytes_of(size)) {
    statement.notes.push_back(concat("sector_size is ", request.sector_size,
                                     ", but the proof type is for ", name_of(size), " sectors"));
  }
  return statement;
}

}  // namespace cuzk
