// Each stage's medians are compared. A change counts only beyond the noise, which is three standard
// errors of the difference, but at least 2% and 1 ms. A stage has regressed if it is also slower by
// at least 1% of the whole proof.
#include "cuzk-bench/compare.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <map>

#include "base/error.h"
#include "base/quote.h"

namespace cuzk {
namespace {

constexpr size_t kRunsForASpread = 3;

template <class Value>
Value value_of(const Record::Named<Value>& list, std::string_view name) {
  const auto found =
      std::ranges::find_if(list, [&](const auto& item) { return item.first == name; });
  return found == list.end() ? Value{} : found->second;
}

// Returns the standard error of the median. It is estimated from the median absolute deviation, so
// that one slow first run does not hide a change. Fewer than three runs say nothing about their
// spread, and are assumed to have an error of 2.5%.
double error_of(std::vector<double> times) {
  const double median = median_of(times);
  if (times.size() < kRunsForASpread) return 0.025 * median;
  for (double& time : times) time = std::abs(time - median);
  return 1.4826 * 1.2533 * median_of(times) / std::sqrt(static_cast<double>(times.size()));
}

void print_differences(const Record& before, const Record& after, std::ostream& out) {
  bool any = false;
  for (const auto& [section, old_facts] : before.facts) {
    const auto new_facts = value_of(after.facts, section);
    std::map<std::string, std::pair<std::string, std::string>> both;
    for (const auto& [name, value] : old_facts) both[name].first = value;
    for (const auto& [name, value] : new_facts) both[name].second = value;
    for (const auto& [name, values] : both) {
      if (values.first == values.second) continue;
      out << section << ' ' << quote(name) << ": " << quote(values.first) << " -> "
          << quote(values.second) << '\n';
      any = true;
    }
  }
  if (!any) out << "The workloads, builds, devices and settings are the same.\n";
}

}  // namespace

std::vector<std::string> compare_records(const Record& before, const Record& after,
                                         std::ostream& out) {
  const auto circuit = [](const Record& record) {
    return value_of(value_of(record.facts, "workload"), "circuit_id");
  };
  require(circuit(before) == circuit(after) || circuit(before).empty() || circuit(after).empty(),
          ErrorCode::kInvalidInput,
          "the records are of different circuits: ", quote(circuit(before)), " and ",
          quote(circuit(after)));
  print_differences(before, after, out);
  const auto row = [&](std::string_view name, const auto& a, const auto& b, const auto& change,
                       const auto& noise, std::string_view verdict) {
    out << concat("  ", std::left, std::setw(10), name, std::right, std::fixed,
                  std::setprecision(1), std::setw(11), a, std::setw(11), b, std::setw(10),
                  std::showpos, change, std::noshowpos, std::setw(10), noise,
                  verdict.empty() ? "" : "  ", verdict, '\n');
  };
  row("ms", "old", "new", "change", "noise", "");
  const std::vector<double> whole = value_of(before.stages, "client");
  const double least_that_matters = median_of(whole) / 100;
  std::vector<std::string> regressed;
  for (const auto& [name, old_times] : before.stages) {
    const std::vector<double> new_times = value_of(after.stages, name);
    if (new_times.empty()) {
      out << "  " << quote(name) << " is only in the old record\n";
      continue;
    }
    const double old_median = median_of(old_times);
    const double change = median_of(new_times) - old_median;
    const double noise =
        std::max({3 * std::hypot(error_of(old_times), error_of(new_times)), old_median / 50, 1.0});
    // The stages "key" and "queue" are spent waiting for other work, so they cannot regress.
    const bool counts = name != "key" && name != "queue" && change >= least_that_matters;
    const char* verdict = change < -noise   ? "faster"
                          : change <= noise ? ""
                          : counts          ? "REGRESSED"
                                            : "slower";
    if (change > noise && counts) regressed.push_back(name);
    row(name, old_median, old_median + change, change, noise, verdict);
  }
  for (const auto& [name, times] : after.stages) {
    if (value_of(before.stages, name).empty())
      out << "  " << quote(name) << " is only in the new record: " << median_of(times) << " ms\n";
  }
  if (whole.size() < kRunsForASpread || value_of(after.stages, "client").size() < kRunsForASpread) {
    out << "With under " << kRunsForASpread
        << " proofs the noise is a guess; record with `batch -c 5`.\n";
  }
  return regressed;
}

}  // namespace cuzk
