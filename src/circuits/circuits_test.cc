#include "circuits/circuits.h"

#include <fstream>

#include "circuits/report.h"
#include "support/testing.h"

namespace cuzk {
namespace {

std::vector<CircuitId> all_circuits() {
  std::vector<CircuitId> ids;
  for (const ProofKind kind : kProofKinds) {
    for (const SectorSize size : kSectorSizes) ids.push_back({kind, size});
  }
  return ids;
}

std::vector<std::string> expected_lines(const std::string& name) {
  std::ifstream file(std::string(CUZK_EXPECTED_DIR) + "/" + name);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

class EveryCircuit : public testing::TestWithParam<CircuitId> {
 protected:
  ThreadPool pool;
};

TEST_P(EveryCircuit, EqualsTheOfficialOne) {
  const std::string start =
      concat(R"({"kind":")", name_of(GetParam().kind), R"(","size":")", name_of(GetParam().size));
  EXPECT_THAT(expected_lines("circuits.txt"),
              testing::Contains(testing::AllOf(testing::StartsWith(start),
                                               circuit_report(GetParam(), std::nullopt, pool))));
}

INSTANTIATE_TEST_SUITE_P(, EveryCircuit, testing::ValuesIn(all_circuits()), [](const auto& test) {
  return concat(name_of(test.param.kind), "_", name_of(test.param.size));
});

}  // namespace
}  // namespace cuzk
