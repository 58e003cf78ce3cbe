#include "cuda/poseidon/rounds.h"

#include <algorithm>

#include "base/error.h"
#include "math/poseidon_schedule.h"

namespace cuzk::gpu {
namespace {

Fr times_word(const Fr& value) { return value * Fr::from(uint64_t{1} << 32); }

// Adds each column's bytes to `column_sums`.
EntryTable table_of(const Fr& entry, std::array<uint32_t, 32>& column_sums) {
  EntryTable table{};
  Fr multiple = times_word(entry);
  for (uint32_t row = 0; row < 32; ++row, multiple *= Fr::from(256)) {
    const Bytes32 bytes = to_bytes(multiple);
    for (uint32_t byte = 0; byte < 32; ++byte) {
      const uint32_t tile = byte % 8 / 2;
      const uint32_t lane = 4 * (byte / 8 * 2 + byte % 2) + row / 4 % 4;
      table.chunks[tile / 2][lane].words[2 * (tile % 2) + row / 16] |= uint32_t{bytes[byte]}
                                                                       << 8 * (row % 4);
      column_sums[byte] += bytes[byte];
    }
  }
  return table;
}

// Appends the tables of a step. If each row is the one before it moved by a place, as in the MDS
// matrix, the rows share their tables and so stay in the card's cache.
PoseidonRound add_tables(std::vector<EntryTable>& tables, const PoseidonSchedule::Step& step,
                         bool rows_overlap) {
  const auto& [matrix, boxed, sboxes] = step;
  const size_t width = matrix[0].size();
  const PoseidonRound round{static_cast<uint32_t>(tables.size()),
                            static_cast<uint32_t>(rows_overlap ? 1 : width),
                            static_cast<uint32_t>(matrix.size()), static_cast<uint32_t>(sboxes)};
  const Fr r_to_the_fourth = Fr::from_integer(FrTraits::r()).power(4);
  tables.resize(round.first_table + (matrix.size() - 1) * round.row_stride + width);
  for (size_t i = 0; i < matrix.size(); ++i) {
    std::array<uint32_t, 32> column_sums{};
    for (size_t j = 0; j < width; ++j) {
      tables[round.first_table + i * round.row_stride + j] =
          table_of(j < boxed ? matrix[i][j] * r_to_the_fourth : matrix[i][j], column_sums);
    }
    // The kernel joins the sums of two neighbouring columns in one word, whatever the state is.
    require(uint64_t{std::ranges::max(column_sums)} * 255 * 257 >> 32 == 0, ErrorCode::kInternal,
            "a sum of Poseidon's tables could overflow");
  }
  return round;
}

}  // namespace

PoseidonRounds::PoseidonRounds(uint32_t arity) {
  using enum PoseidonSchedule::StepName;
  const PoseidonSchedule schedule(arity);
  std::array<PoseidonRound, PoseidonSchedule::kStepCount> by_step{};
  for (const auto step : {kFull, kEnter, kPartial, kLeave}) {
    by_step.at(step) = add_tables(tables, schedule.steps.at(step), /*rows_overlap=*/step == kFull);
  }
  by_step[kLast] = {by_step[kFull].first_table + by_step[kFull].row_stride, 0, 1, 0};

  for (const Fr& constant : schedule.first_constants) constants.push_back({constant.to_integer()});
  for (const PoseidonSchedule::Round& round : schedule.later_rounds) {
    later_rounds.push_back(by_step.at(round.step));
    for (const Fr& constant : round.constants) {
      constants.push_back({times_word(constant).to_integer()});
    }
  }
}

}  // namespace cuzk::gpu
