// Damage that only reading a whole key shows.
#include "engine/keys/key_checker.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "filecoin/published_keys.h"
#include "math/point_encoding.h"
#include "support/engine_fixture.h"

namespace cuzk {
namespace {

using testing::HasSubstr;
using testing::Optional;

class KeyContents : public EngineTest {
 protected:
  // Puts a generator in each of the fake key's holes.
  KeyContents() {
    for (const KeyLayout::Section& section : layout_.sections) {
      section.point_bytes == KeyLayout::kG1Bytes ? fill<Fp>(section) : fill<Fp2>(section);
    }
  }

  template <class F>
  void fill(const KeyLayout::Section& section) const {
    Affine<F> point = generator<F>();
    encode_in_place(point);
    std::vector points(section.count, point);
    File::open_or_create(params_).write(section.offset, bytes_of(std::span(points)));
  }

  // The file's time moves on too, however coarse the file system's clock is.
  void flip_a_bit(uint64_t offset) const {
    const auto before = last_write_time(params_);
    const File file = File::open_or_create(params_);
    std::array<uint8_t, 1> byte{};
    file.read(offset, byte);
    byte[0] ^= 4;
    file.write(offset, byte);
    last_write_time(params_, before + std::chrono::seconds(1));
  }

  const Submission job_ = job_for(kWinning);
  const std::filesystem::path params_ = path_of(kWinning, ".params");
  const KeyLayout layout_{record_circuit(kWinning)};
  const uint64_t in_h_ = layout_[KeyVector::kH].offset + 3 * KeyLayout::kG1Bytes + 50;
  int reads_ = 0;
  const std::function<void()> count_reads_ = [this] { ++reads_; };
};

TEST_F(KeyContents, AFlippedBitShowsInTheDigestAndInThePoints) {
  const std::string digest = key_digest(as_bytes(read_file(params_)));
  EXPECT_EQ(fault_in_contents(params_, digest, count_reads_), std::nullopt);
  EXPECT_EQ(fault_in_contents(params_, std::nullopt, count_reads_), std::nullopt);
  flip_a_bit(layout_.params_bytes - 1);
  EXPECT_THAT(fault_in_contents(params_, digest, count_reads_),
              Optional(HasSubstr("not the published " + digest)));
  EXPECT_THAT(fault_in_contents(params_, std::nullopt, count_reads_),
              Optional(HasSubstr("of B in G2 is not a point")));
}

TEST_F(KeyContents, AreNotBroughtIntoThePageCache) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(fopen(params_.c_str(), "re"), fclose);
  const int descriptor = fileno(file.get());
  const size_t bytes = layout_.params_bytes;
  const std::unique_ptr<void, Unmap> view(
      mmap(nullptr, bytes, PROT_READ, MAP_SHARED, descriptor, 0), Unmap{bytes});
  const auto cached_pages = [&] {
    std::vector<uint8_t> pages(divide_up(bytes, sysconf(_SC_PAGESIZE)));
    EXPECT_EQ(mincore(view.get(), bytes, pages.data()), 0);
    return std::ranges::count_if(pages, [](uint8_t page) { return (page & 1) != 0; });
  };
  fsync(descriptor);
  posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
  if (cached_pages() > 0 || fcntl(descriptor, F_SETFL, O_DIRECT) != 0) {
    GTEST_SKIP() << "this file system cannot do without the page cache";
  }
  EXPECT_TRUE(fault_in_contents(params_, "00000000", count_reads_));
  EXPECT_LE(cached_pages(), 1) << "only a last page that is not whole may be cached";
}

TEST_F(KeyContents, AVerdictHoldsUntilTheFileChangesAndAFailedReadGivesNone) {
  KeyFolder folder({folder_.path(), true}, clock_);
  KeyChecker checker(folder, clock_);
  folder.look(kWinning);
  const auto no_disk = [] { fail(ErrorCode::kIo, "no disk"); };
  EXPECT_THAT(checker.check_if_due(kWinning, no_disk), Optional(HasSubstr("tried again: no disk")));
  EXPECT_EQ(checker.fault_of(kWinning, folder.last_look(kWinning).stamp), std::nullopt);
  clock_.advance(KeyChecker::kPauseAfterFailure);
  EXPECT_EQ(checker.check_if_due(kWinning, no_disk), std::nullopt) << "it is logged only once";
  checker.check_if_due(kWinning, count_reads_);
  EXPECT_EQ(reads_, 0);
  clock_.advance(KeyChecker::kPauseAfterFailure);
  EXPECT_EQ(checker.check_if_due(kWinning, count_reads_), std::nullopt);
  EXPECT_GT(std::exchange(reads_, 0), 0);
  clock_.advance(std::chrono::hours(24));
  checker.check_if_due(kWinning, count_reads_);
  EXPECT_EQ(reads_, 0);
  flip_a_bit(in_h_);
  folder.look(kWinning);
  EXPECT_THAT(checker.check_if_due(kWinning, count_reads_), Optional(HasSubstr("entry 3 of H")));
}

// So does `rsync -a` or `cp -p`.
TEST_F(KeyContents, AreReadAgainAfterARepairThatKeepsTheFilesLengthAndTime) {
  KeyFolder folder({folder_.path(), true}, clock_);
  KeyChecker checker(folder, clock_);
  flip_a_bit(in_h_);
  const KeyStamp damaged = folder.look(kWinning).stamp;
  ASSERT_TRUE(checker.check_if_due(kWinning, count_reads_));
  flip_a_bit(in_h_);
  // The time of a change may be as coarse as a tick of the kernel's clock.
  eventually([&] {
    last_write_time(params_, damaged[1].modified);
    return folder.look(kWinning).stamp != damaged;
  });
  EXPECT_EQ(checker.fault_of(kWinning, folder.look(kWinning).stamp), std::nullopt);
}

TEST_F(KeyContents, AReadThatFailsLateIsNotSoonRepeated) {
  KeyFolder folder({folder_.path(), true}, clock_);
  KeyChecker checker(folder, clock_);
  folder.look(kWinning);
  checker.check_if_due(kWinning, [&] {
    clock_.advance(std::chrono::minutes(3));
    fail(ErrorCode::kIo, "a bad block");
  });
  for (const bool is_due : {false, true}) {
    clock_.advance(std::chrono::minutes(30));
    checker.check_if_due(kWinning, count_reads_);
    EXPECT_EQ(reads_ > 0, is_due);
  }
}

TEST_F(KeyContents, ASealingKeyIsReadOnlyIfItIsRequired) {
  constexpr CircuitId kSealing{ProofKind::kSnap, SectorSize::k2KiB};
  write_fake_key(folder_.path(), kSealing);
  for (const bool is_required : {false, true}) {
    KeyFolder folder({folder_.path(), true, {}, {is_required ? kSealing : kWinning}}, clock_);
    folder.look(kSealing);
    EXPECT_EQ(KeyChecker(folder, clock_).check_if_due(kSealing, count_reads_).has_value(),
              is_required);
  }
}

TEST_F(KeyContents, DamageChangesOnlyTheHealthAndOnlyUntilItIsMended) {
  flip_a_bit(in_h_);
  TestEngine engine(
      {folder_.path(), true, {}, {kWinning}, /*checks_contents=*/true}, fake_backends(behaviour_),
      pool_, [](const Event&) {}, {}, clock_);
  const auto why_unready = [&] { return engine.health().why_unready(); };
  run_clock_until([&] { return why_unready() == "the required key winning-2k is damaged"; });
  EXPECT_THAT(engine.health().circuits.at(kWinning).reason, HasSubstr("entry 3 of H"));
  EXPECT_TRUE(engine.health().would_try(kWinning));
  expect_proof_of(job_, engine.prove(job_));
  EXPECT_TRUE(why_unready());
  flip_a_bit(in_h_);
  run_clock_until([&] { return !why_unready(); });
}

}  // namespace
}  // namespace cuzk
