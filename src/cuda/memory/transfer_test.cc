// Loads a vector of many blocks, which the toy keys of the other tests do not have.
#include "cuda/memory/transfer.h"

#include <future>

#include "cuda/runtime/emulated_cards.h"
#include "math/point_encoding.h"
#include "support/fake_backend.h"
#include "support/gpu_fixture.h"

namespace cuzk::gpu {
namespace {

class ManyBlocks : public GpuTest {
 protected:
  static constexpr CircuitId kCircuit{ProofKind::kPorep, SectorSize::k2KiB};
  static constexpr size_t kBlockPoints = PinnedCache::kBlockBytes / sizeof(G2Affine);

  ManyBlocks() {
    std::vector<G2Affine> encoded = distinct_;
    for (G2Affine& point : encoded) encode_in_place(point);
    for (size_t i = 0; i < count_; i += encoded.size()) {
      write(i, std::span(encoded).first(std::min(encoded.size(), count_ - i)));
    }
  }

  void write(size_t first, std::span<G2Affine> encoded) {
    const uint64_t offset = file_.layout()[KeyVector::kB2].offset + first * sizeof(G2Affine);
    params_.seekp(static_cast<std::streamoff>(offset)) << as_text(bytes_of(encoded)) << std::flush;
  }

  void load(Range points, G2Affine* to, PinnedCache::Shelf* shelf = nullptr) {
    LinkLimit no_limit(0);
    Transfer(stream().card(), nullptr, no_limit, Transfer::Room::kForDecoding)
        .load({file_, KeyVector::kB2, shelf}, points, to, {});
  }

  const TempDir folder_;
  const VerifyingKey vk_ = write_fake_key(folder_.path(), kCircuit);
  const std::filesystem::path path_ = folder_ / (key_stem(kCircuit) + ".params");
  const KeyFile file_{path_, std::make_shared<Circuit>(record_circuit(kCircuit)), vk_};
  const size_t count_ = file_.count(KeyVector::kB2);
  const std::vector<G2Affine> distinct_ = random_points<Fp2>(random, 101);
  std::fstream params_{path_, std::ios::binary | std::ios::in | std::ios::out};
};

TEST_F(ManyBlocks, EachPointOfARangeArrivesInItsPlace) {
  const Range points{kBlockPoints + 7, count_};
  const Array<G2Affine> on_card(points.size());
  load(points, on_card.data());
  const std::vector<G2Affine> found = download(on_card);
  for (size_t i = 0; i < found.size(); ++i) {
    ASSERT_TRUE(found[i] == distinct_[(points.begin + i) % distinct_.size()]) << i;
  }
}

// The shelf has all its room in its second slab. So a thread checks the damaged block, which ends
// the first, and then goes on to fill the shelf.
TEST_F(ManyBlocks, ADamagedPointIsNotForgottenWhenSoundBlocksFollowIt) {
  const size_t damaged = (PinnedCache::kSlabBlocks - 1) * kBlockPoints + 3;
  G2Affine zeros{};
  write(damaged, {&zeros, 1});
  PinnedCache cache(PinnedCache::kSlabBytes, Milliseconds::max());
  PinnedCache::Shelf shelf(cache, count_ * sizeof(G2Affine));
  load({count_ - 1, count_}, nullptr, &shelf);
  const Range points{damaged, count_};
  EXPECT_THAT([&] { load(points, nullptr, &shelf); },
              FailsWith(ErrorCode::kKey, concat("entry ", damaged, " of B in G2")));
}

TEST_F(ManyBlocks, AFollowerFetchesOnlyOnceTheWayIsFree) {
  RightOfWay way;
  LinkLimit no_limit(0);
  Transfer follower(stream().card(), nullptr, no_limit, Transfer::Room::kNone);
  follower.link().follow(way);
  const Array<G2Affine> on_card(9);
  std::future<std::vector<Range>> fetched;
  {
    const RightOfWay::Hold hold(way);
    fetched = std::async(std::launch::async, [&] {
      return follower.fetch({file_, KeyVector::kB2}, {0, on_card.size()}, on_card.data(), {});
    });
    EXPECT_EQ(fetched.wait_for(std::chrono::milliseconds(100)), std::future_status::timeout);
    EXPECT_EQ(follower.link().moved(), 0);
  }
  EXPECT_EQ(fetched.get().size(), 1);
  EXPECT_EQ(follower.link().moved(), on_card.bytes());
}

#ifdef CUZK_EMULATED
// The transfer and the array stay alive, since freeing either would wait for the card.
TEST_F(ManyBlocks, AStoppedLoadLeavesNoWorkOnTheCard) {
  std::stop_source source;
  const EmulatedCards cards([&](int /*ordinal*/) { source.request_stop(); });
  LinkLimit no_limit(0);
  Transfer transfer(stream().card(), nullptr, no_limit, Transfer::Room::kForDecoding);
  const Array<G2Affine> on_card(count_);
  EXPECT_THAT(
      [&] {
        transfer.load({file_, KeyVector::kB2}, {0, count_}, on_card.data(), source.get_token());
      },
      FailsWith(ErrorCode::kCancelled, "cancelled"));
  EXPECT_TRUE(EmulatedCards::are_idle());
}
#endif

}  // namespace
}  // namespace cuzk::gpu
