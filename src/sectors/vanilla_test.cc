// These compare the files' proofs with those of a tree in memory. tests/conformance compares them
// with the official library's, on files that the library wrote or has read.
#include "sectors/vanilla.h"

#include <sys/stat.h>

#include <bit>

#include "sectors/sample_sector.h"
#include "support/testing.h"

namespace cuzk {
namespace {

using enum ProofKind;
using enum SectorSize;
using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

// The low bit of a node changes its value, and the high bit of its last byte takes it out of the
// field.
void flip_bits(const std::filesystem::path& path, uint64_t offset, uint8_t bits = 1) {
  const File file = File::open_or_create(path);
  uint8_t byte = 0;
  file.read(offset, {&byte, 1});
  byte ^= bits;
  file.write(offset, {&byte, 1});
}

class PostFiles : public testing::Test {
 protected:
  static constexpr uint64_t kNumber = 7;

  void seal(CircuitId id, std::optional<size_t> discarded_rows = {}) {
    type_ = proof_type(id.kind, default_registered_proof(id));
    std::filesystem::remove_all(folder_ / "sector");
    sector_.emplace(id, folder_ / "sector", 1, pool_);
    if (discarded_rows) sector_->discarded_rows = *discarded_rows;
    leaves_ = post_challenges(type_, randomness_, kNumber, 0, 0);
    sector_->write(leaves_);
  }
  PostElements read() {
    const PostSector sector{kNumber, sector_->comm_r(), sector_->files};
    return make_post_elements(type_, randomness_, {&sector, 1}, {}, pool_);
  }
  void expect_the_right_proof() {
    const PostElements made = read();
    EXPECT_THAT(made.faults, IsEmpty());
    EXPECT_TRUE(made.elements.at(0) == sector_->element(kNumber, leaves_));
  }
  std::string fault() { return read().faults[kNumber]; }
  std::filesystem::path cached(const std::string& name) const {
    return sector_->files.cache / name;
  }
  // The 32 GiB tree file that the first challenge falls in.
  std::filesystem::path challenged_tree() const {
    return cached(concat("sc-02-data-tree-r-last-", leaves_[0] >> 27, ".dat"));
  }

  TempDir folder_;
  ThreadPool pool_{2};
  Bytes32 randomness_{1, 2, 3};
  ProofType type_;
  std::optional<SampleSectorOnDisk> sector_;
  std::vector<uint64_t> leaves_;
};

TEST_F(PostFiles, GiveTheTreesPathsAtEverySize) {
  for (const SectorSize size : kSectorSizes) {
    SCOPED_TRACE(name_of(size));
    seal({kWindow, size});
    expect_the_right_proof();
  }
  seal({kWinning, k64GiB});
  expect_the_right_proof();
}

TEST_F(PostFiles, TheDiscardedRowsFollowFromTheTreeFilesLength) {
  for (const size_t rows : {0, 1, 3}) {
    SCOPED_TRACE(rows);
    seal({kWindow, k8MiB}, rows);
    expect_the_right_proof();
  }
}

TEST_F(PostFiles, AMissingOrShortFileIsNamed) {
  seal({kWindow, k32GiB});
  for (const auto& file :
       {sector_->files.sealed, cached("p_aux"), cached("sc-02-data-tree-r-last-5.dat")}) {
    SCOPED_TRACE(file);
    std::filesystem::resize_file(file, file_size(file) - 1);
    EXPECT_THAT(fault(), AllOf(StartsWith(file.string()), HasSubstr(concat(file_size(file)))));
    std::filesystem::remove(file);
    EXPECT_THAT(fault(), AllOf(HasSubstr(file.string()), HasSubstr("No such file")));
    ASSERT_EQ(mkfifo(file.c_str(), 0600), 0);
    EXPECT_THAT(fault(), AllOf(HasSubstr(file.string()), HasSubstr("not a regular file")));
    seal({kWindow, k32GiB});
  }
}

// Such a file would otherwise have 4 GiB of the sealed file read for each challenge.
TEST_F(PostFiles, ATreeFileCutToTheLengthOfOneRootIsRefused) {
  seal({kWindow, k32GiB});
  std::filesystem::resize_file(challenged_tree(), 32);
  EXPECT_EQ(fault(), challenged_tree().string() +
                         " has the wrong length: 32 bytes, where this sector size usually has "
                         "9586976");
}

TEST_F(PostFiles, AnAlteredFileIsNamed) {
  seal({kWindow, k32GiB});
  const uint64_t tree_bytes = file_size(challenged_tree());
  const std::vector<std::pair<std::filesystem::path, uint64_t>> places = {
      {sector_->files.sealed, 32 * leaves_[0]},
      {sector_->files.sealed, 32 * (leaves_[0] ^ 511)},
      {cached("p_aux"), 0},
      {cached("p_aux"), 32},
      {challenged_tree(), 32 * (leaves_[0] % (1 << 27) / 512)},
      {challenged_tree(), tree_bytes - 64},
      {cached("sc-02-data-tree-r-last-6.dat"), tree_bytes - 32}};
  for (const auto& [file, offset] : places) {
    SCOPED_TRACE(concat(file, " at ", offset));
    flip_bits(file, offset);
    EXPECT_THAT(fault(), StartsWith(file.string() + " is damaged"));
    flip_bits(file, offset);
    flip_bits(file, offset + 31, 0x80);
    EXPECT_EQ(fault(), concat(file.string(), " is damaged: the node at byte ", offset,
                              " is outside the field"));
    flip_bits(file, offset + 31, 0x80);
  }
  expect_the_right_proof();
}

TEST_F(PostFiles, TreeFilesInTheWrongOrderAreBlamedTogether) {
  seal({kWindow, k32GiB});
  const auto first = cached("sc-02-data-tree-r-last-0.dat");
  const auto second = cached("sc-02-data-tree-r-last-1.dat");
  std::filesystem::rename(first, cached("spare"));
  std::filesystem::rename(second, first);
  std::filesystem::rename(cached("spare"), second);
  EXPECT_THAT(fault(), StartsWith("one of " + first.string() + " to sc-02-data-tree-r-last-7.dat"));
}

// Types 5 to 9 number their challenges through all the partitions.
TEST_F(PostFiles, SectorsSpanPartitionsAndAFaultCostsOnlyItsOwn) {
  seal({kWindow, k2KiB});
  const ProofType type = proof_type(kWindow, 5);
  std::vector<PostSector> sectors;
  sectors.reserve(5);
  for (uint64_t i = 0; i < 5; ++i) sectors.push_back({10 + i, sector_->comm_r(), sector_->files});
  sectors[1].comm_r.fill(0xff);
  const PostElements made = make_post_elements(type, randomness_, sectors, {}, pool_);
  EXPECT_THAT(made.faults, testing::ElementsAre(testing::Pair(11, HasSubstr("p_aux"))));
  for (const uint32_t i : {0, 2, 3, 4}) {
    const auto leaves = post_challenges(type, randomness_, 10 + i, i / 2, i % 2);
    EXPECT_TRUE(made.elements.at(i) == sector_->element(10 + i, leaves)) << i;
  }
}

// The new replica is no true encoding of the data. Only the circuit checks that.
class SnapFiles : public testing::TestWithParam<SectorSize> {
 protected:
  SnapFiles() {
    new_.comm_c = old_.comm_c;
    sector_ = {old_.comm_r(), new_.comm_r(), to_bytes(data_.root()), old_.files, new_.files};
    for (size_t k = 0; k < shape_.partitions; ++k) {
      const auto leaves = snap_challenges(shape_, *fr_from_bytes(new_.comm_r()), k);
      leaves_.insert(leaves_.end(), leaves.begin(), leaves.end());
    }
    old_.write(leaves_);
    new_.write(leaves_);
    std::filesystem::remove(new_.files.cache / "p_aux");
    const File file = open_with_nodes(data_file_, row_start(shape_.log_nodes) + 1);
    for (size_t height = 0; height <= shape_.log_nodes; ++height) {
      if (height >= apex_height_) {
        write_nodes(file, row_start(height), data_, height, 0, 1 << (shape_.log_nodes - height));
        continue;
      }
      for (const uint64_t leaf : leaves_) {
        const uint64_t first = (leaf >> height) / 2 * 2;
        write_nodes(file, row_start(height) + first, data_, height, first, 2);
      }
    }
  }

  uint64_t row_start(size_t height) const {
    return height == 0 ? 0 : row_start(height - 1) + (1 << (shape_.log_nodes - (height - 1)));
  }
  std::vector<std::string> read() { return make_snap_elements(id_, sector_, {}, pool_); }

  TempDir folder_;
  ThreadPool pool_{2};
  CircuitId id_{kSnap, GetParam()};
  const Shape& shape_ = shape_of(id_);
  size_t apex_height_ = shape_.log_nodes - std::countr_zero(shape_.partitions * shape_.apex_leaves);
  SampleSectorOnDisk old_{id_, folder_ / "old", 1, pool_};
  SampleSectorOnDisk new_{id_, folder_ / "new", 2, pool_};
  SampleTree data_ =
      SampleTree::repeating_data(id_, SampleRandom(3, 0).scalars(SampleTree::kPeriod), pool_);
  std::filesystem::path data_file_ = new_.files.cache / "sc-02-data-tree-d.dat";
  SnapSector sector_;
  std::vector<uint64_t> leaves_;
};

TEST_P(SnapFiles, GiveThePathsOfAllThreeTrees) {
  const std::vector<std::string> elements = read();
  ASSERT_EQ(elements.size(), shape_.partitions);
  for (size_t k = 0; k < shape_.partitions; ++k) {
    SnapPartition expected{.comm_c = old_.comm_c};
    for (size_t i = 0; i < shape_.apex_leaves; ++i) {
      expected.apex_leaves.push_back(data_.node(apex_height_, k * shape_.apex_leaves + i));
    }
    for (const uint64_t leaf : std::span(leaves_).subspan(k * 10, 10)) {
      expected.challenges.push_back({old_.tree.open(leaf), data_.open(leaf), new_.tree.open(leaf)});
    }
    EXPECT_TRUE(elements[k] == snap_element(id_, expected)) << k;
  }
}

TEST_P(SnapFiles, AnAlteredFileIsNamed) {
  const std::vector<std::pair<std::filesystem::path, uint64_t>> places = {
      {old_.files.sealed, leaves_[0]},
      {new_.files.sealed, leaves_[0]},
      {data_file_, leaves_[0]},
      {data_file_, row_start(apex_height_) + 5},
      {data_file_, row_start(shape_.log_nodes)}};
  for (const auto& [file, node] : places) {
    flip_bits(file, 32 * node);
    EXPECT_THAT([&] { read(); }, FailsWith(ErrorCode::kIo, file.string() + " is damaged")) << node;
    flip_bits(file, 32 * node);
  }
}

INSTANTIATE_TEST_SUITE_P(Small, SnapFiles, testing::Values(k2KiB, k8MiB),
                         [](const auto& test) { return std::string(name_of(test.param)); });

}  // namespace
}  // namespace cuzk
