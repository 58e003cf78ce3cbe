#include "circuits/report.h"

#include "base/error.h"
#include "circuits/circuits.h"
#include "r1cs/fingerprint.h"
#include "r1cs/key_layout.h"

namespace cuzk {
namespace {

std::string key_vector(const Circuit& circuit, const RankedSet& members) {
  const size_t publics = members.rank(circuit.publics);
  return concat(R"({"public":)", publics, R"(,"private":)", members.size() - publics, "}");
}

std::string sizes(CircuitId id, const Circuit& circuit) {
  const KeyLayout layout(circuit);
  return concat(
      R"(,"public":)", circuit.publics, R"(,"private":)", circuit.privates, R"(,"domain":)",
      circuit.domain(), R"(,"key_a":)", key_vector(circuit, circuit.in_a), R"(,"key_b":)",
      key_vector(circuit, circuit.in_b), R"(,"key_file":")", key_stem(id),
      R"(.params","params_bytes":)", layout.params_bytes, R"(,"vk_bytes":)", layout.vk_bytes);
}

}  // namespace

std::string circuit_report(CircuitId id, std::optional<size_t> rows, ThreadPool& pool) {
  const Circuit circuit = record_circuit(id);
  const size_t counted = std::min(rows.value_or(circuit.rows), circuit.rows);
  const MatrixSummary a = summarize_matrix(circuit, Side::kA, counted, pool);
  const MatrixSummary b = summarize_matrix(circuit, Side::kB, counted, pool);
  const MatrixSummary c = summarize_matrix(circuit, Side::kC, counted, pool);
  return concat(R"({"kind":")", name_of(id.kind), R"(","size":")", name_of(id.size), R"(","rows":)",
                counted, rows ? "" : sizes(id, circuit), R"(,"nonzeros":{"a":)", a.nonzeros,
                R"(,"b":)", b.nonzeros, R"(,"c":)", c.nonzeros, R"(},"fingerprints":{"a":")",
                to_hex(a.fingerprint), R"(","b":")", to_hex(b.fingerprint), R"(","c":")",
                to_hex(c.fingerprint), R"("}})");
}

}  // namespace cuzk
