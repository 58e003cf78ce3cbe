#include "cuda/msm/sort.h"

#include <map>
#include <set>

#include "support/gpu_fixture.h"

namespace cuzk::gpu {
namespace {

class GpuSort : public GpuTest {
 protected:
  // The plain twin is a map from each key to its entries.
  void expect_sorted(const std::vector<uint32_t>& keys, uint32_t rows, size_t key_count) {
    const auto length = static_cast<uint32_t>(keys.size() / rows);
    std::vector<uint32_t> entries(length);
    for (uint32_t& entry : entries) entry = random() % kNegated;
    std::map<uint32_t, std::multiset<uint32_t>> expected;
    for (size_t i = 0; i < keys.size(); ++i) {
      if (keys[i] == kNoKey) continue;
      expected[keys[i] & ~kNegated].insert(entries[i % length] | (keys[i] & kNegated));
    }
    const Array<uint32_t> card_keys(stream(), keys);
    const Array<uint32_t> card_entries(stream(), entries);
    const Array<uint32_t> sorted(keys.size());
    const Array<uint32_t> starts(key_count + 2);
    const auto make = [&](Workspace& room) {
      return Sorter(stream(), room, keys.size(), key_count);
    };
    const Array<uint8_t> arena(Workspace::measure(make));
    for (const SortPace pace : {SortPace::kAlone, SortPace::kBeside}) {
      Workspace workspace(arena);
      make(workspace).sort({card_keys.data(), card_entries.data(), length, rows}, key_count,
                           {sorted.data(), starts.data()}, pace);
      const std::vector<uint32_t> bounds = download(starts);
      const std::vector<uint32_t> all = download(sorted);
      std::map<uint32_t, std::multiset<uint32_t>> found;
      for (uint32_t key = 0; key < key_count; ++key) {
        for (uint32_t i = bounds[key]; i < bounds[key + 1]; ++i) found[key].insert(all.at(i));
      }
      ASSERT_TRUE(found == expected) << key_count << " keys";
    }
  }
};

TEST_F(GpuSort, GroupsEvenAndSkewedKeysInOneToThreeLevels) {
  constexpr uint32_t kRows = 3;
  for (const uint32_t key_count : {1, 2, 510, 513, 70000, 300000}) {
    for (const uint32_t distinct : {key_count, 1U, 7U}) {
      std::vector<uint32_t> keys(kRows * (kEmulated ? 700 : 50000));
      for (uint32_t& key : keys) {
        key = (key_count - 1 + random() % distinct * 7919) % key_count | (random() & kNegated);
        if (random() % 4 == 0) key = kNoKey;
      }
      expect_sorted(keys, kRows, key_count);
    }
    expect_sorted(std::vector(5, kNoKey), 1, key_count);
  }
}

}  // namespace
}  // namespace cuzk::gpu
