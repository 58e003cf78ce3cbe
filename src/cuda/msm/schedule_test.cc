#include "cuda/msm/schedule.h"

#include <set>

#include "support/gpu_fixture.h"

namespace cuzk::gpu {
namespace {

using GpuSchedule = GpuTest;

// As in a witness, a few long runs lie far apart among many short ones.
TEST_F(GpuSchedule, ListsEachSharedPieceOnceAndNoOtherPiece) {
  constexpr uint32_t kKeys = 2000;
  std::vector<uint32_t> keys;
  std::vector<Range> runs;
  for (uint32_t key = 0; key < kKeys; ++key) {
    const size_t length = key % 400 == 7 ? 100 + random() % 200 : random() % 4;
    runs.push_back({keys.size(), keys.size() + length});
    keys.insert(keys.end(), length, key);
  }
  const Array<uint32_t> card_keys(stream(), keys);
  const auto make = [&](Workspace& room) {
    return ScheduleMaker(stream(), room, {keys.size(), kKeys});
  };
  const Array<uint8_t> arena(Workspace::measure(make));
  Workspace workspace(arena);
  const Schedule schedule =
      make(workspace).make(0, {card_keys.data(), nullptr, static_cast<uint32_t>(keys.size())}, 1,
                           kKeys, SortPace::kAlone);

  const size_t length = size_t{1} << schedule.piece_bits;
  std::multiset<std::pair<size_t, size_t>> expected;
  for (uint32_t key = 0; key < kKeys; ++key) {
    if (runs[key].size() <= 2 * length) continue;
    for (size_t piece = divide_up(runs[key].begin, length); piece < runs[key].end / length;
         ++piece) {
      expected.emplace(piece, key);
    }
  }
  ASSERT_FALSE(expected.empty());
  std::vector<SharedPiece> shared(schedule.shared_count);
  stream().download(shared.data(), schedule.shared, shared.size());
  std::multiset<std::pair<size_t, size_t>> found;
  for (const auto [piece, key] : shared) found.emplace(piece, key);
  EXPECT_EQ(found, expected);
}

}  // namespace
}  // namespace cuzk::gpu
