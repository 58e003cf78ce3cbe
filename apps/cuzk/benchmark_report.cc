#include "cuzk/benchmark_report.h"

#include <algorithm>
#include <iomanip>

#include "base/error.h"

namespace cuzk {
namespace {

using Row = std::array<std::string, 7>;

std::string in_seconds(Milliseconds time) {
  const double seconds = time.count() / 1000;
  return concat(std::fixed, std::setprecision(seconds < 1 ? 3 : 2), seconds, " s");
}

std::string sectors_a_day(const CircuitTimes& times) {
  if (!times.interval) return "";
  const double sectors =
      times.circuit.kind == ProofKind::kWindow ? shape_of(times.circuit).slots : 1;
  return concat(static_cast<uint64_t>(sectors * (std::chrono::hours(24) / *times.interval)));
}

Row row_of(const CircuitTimes& times) {
  if (times.proofs.empty()) return {name_of(times.circuit), "failed"};
  std::vector<Milliseconds> sorted = times.proofs;
  std::ranges::sort(sorted);
  const Milliseconds median = (sorted[sorted.size() / 2] + sorted[(sorted.size() - 1) / 2]) / 2;
  return {concat(name_of(times.circuit), times.is_empty_sector ? ", empty" : ""),
          in_seconds(median),
          in_seconds(sorted.front()),
          in_seconds(sorted.back()),
          sectors_a_day(times),
          times.key,
          in_seconds(times.loading)};
}

std::string table_of(std::vector<Row> rows) {
  Row rule;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      rule[i].resize(std::max(rule[i].size(), row[i].size()), '-');
    }
  }
  rows.insert(rows.begin() + 1, rule);
  std::string table;
  for (Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i].resize(rule[i].size(), ' ');
      table += "| " + row[i] + ' ';
    }
    table += "|\n";
  }
  return table;
}

}  // namespace

std::string to_markdown(const BenchmarkReport& report) {
  std::string facts;
  for (const auto& [name, value] : report.facts) facts += concat("- ", name, ": ", value, '\n');
  std::vector<Row> rows = {
      {"Proof", "Median", "Fastest", "Slowest", "Sectors a day", "Key", "Loading it"}};
  std::string failures;
  for (const CircuitTimes& times : report.circuits) {
    rows.push_back(row_of(times));
    if (times.proofs.empty()) {
      failures += concat('\n', name_of(times.circuit), " failed: ", times.failure, '\n');
    }
  }
  return facts + '\n' + table_of(std::move(rows)) + failures;
}

}  // namespace cuzk
