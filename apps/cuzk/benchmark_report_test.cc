#include "cuzk/benchmark_report.h"

#include <gtest/gtest.h>

namespace cuzk {
namespace {

TEST(BenchmarkReport, IsATableOfMediansAndSectorsADay) {
  using namespace std::chrono_literals;
  constexpr SectorSize kSize = SectorSize::k32GiB;
  const BenchmarkReport report{
      {{"device 0", "A card"}},
      {{{ProofKind::kPorep, kSize}, "test", 3s, {9s, 30s, 8s}, 6s},
       {{ProofKind::kWindow, kSize}, "published", 20s, {5s, 3s}, 4s},
       {{ProofKind::kWinning, kSize}, "test", 200ms, {45ms}},
       {.circuit = {ProofKind::kSnap, kSize}, .failure = "the disk is full"}}};
  EXPECT_EQ(to_markdown(report), R"(- device 0: A card

| Proof       | Median  | Fastest | Slowest | Sectors a day | Key       | Loading it |
| ----------- | ------- | ------- | ------- | ------------- | --------- | ---------- |
| porep-32g   | 9.00 s  | 8.00 s  | 30.00 s | 14400         | test      | 3.00 s     |
| wpost-32g   | 4.00 s  | 3.00 s  | 5.00 s  | 50738400      | published | 20.00 s    |
| winning-32g | 0.045 s | 0.045 s | 0.045 s |               | test      | 0.200 s    |
| snap-32g    | failed  |         |         |               |           |            |

snap-32g failed: the disk is full
)");
}

TEST(BenchmarkReport, MarksTheRowOfAnEmptySector) {
  const CircuitTimes empty{.circuit = {ProofKind::kPorep, SectorSize::k32GiB},
                           .proofs = {std::chrono::seconds(4)},
                           .is_empty_sector = true};
  EXPECT_NE(to_markdown({{}, {empty}}).find("| porep-32g, empty | 4.00 s |"), std::string::npos);
}

}  // namespace
}  // namespace cuzk
