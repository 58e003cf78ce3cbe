#include "sectors/precommit2.h"

#include "filecoin/challenges.h"
#include "sectors/tree_builder.h"
#include "support/refuses.h"
#include "support/sealing_fixture.h"

namespace cuzk {
namespace {

// Lets a test pass through every wait at once.
class HastyClock : public Clock {
 public:
  Milliseconds now() const override { return std::chrono::seconds(++seconds_); }
  Milliseconds nap_before(Milliseconds /*deadline*/) const override { return Milliseconds(1); }

 private:
  mutable std::atomic<int64_t> seconds_ = 0;
};

class Sealing : public testing::Test {
 protected:
  // With one thread, this sector has four pieces.
  void label(const SectorLayout& layout = {2, 4, 2}) {
    std::filesystem::remove_all(folder_ / "sector");
    sector_.emplace(layout, folder_ / "sector/sealed", folder_ / "sector/cache");
  }
  Bytes32 seal(const TreeTools& tools = cpu_tools(1)) { return precommit2(sector_->task, tools); }
  std::map<std::string, std::string> files() const { return files_below(folder_ / "sector"); }
  bool has_p_aux() const { return exists(sector_->task.cache / kRootsFile); }
  const std::filesystem::path& sealed() const { return sector_->task.sealed; }

  void expect_the_plain_result(const Bytes32& comm_r, uint32_t discarded_rows) {
    const SectorLayout& layout = sector_->task.sector.layout;
    std::vector<Fr> columns;
    for (size_t i = 0; i < layout.nodes(); ++i) {
      std::vector<Fr> column;
      for (const std::vector<Fr>& layer : sector_->layers) column.push_back(layer[i]);
      columns.push_back(hash_replica_node(column));
    }
    const TreeRows tree_c = plain_tree(columns, 8, hash_replica_node);
    const TreeRows tree_r = plain_tree(sector_->replica(), 8, hash_replica_node);
    const std::filesystem::path& cache = sector_->task.cache;
    EXPECT_TRUE(read_file(sealed()) == file_of(tree_r[0]));
    for (size_t part = 0; part < layout.parts; ++part) {
      EXPECT_TRUE(read_file(layout.tree_file(cache, kTreeC, part)) ==
                  file_of(tree_c, layout, 0, part));
      EXPECT_TRUE(read_file(layout.tree_file(cache, kTreeR, part)) ==
                  file_of(tree_r, layout, discarded_rows + 1, part));
    }
    EXPECT_EQ(read_file(cache / kRootsFile), file_of(tree_c.back()) + file_of(tree_r.back()));
    EXPECT_EQ(discarded_rows_in_t_aux(read_file(cache / kStoresFile)), discarded_rows);
    EXPECT_EQ(comm_r, to_bytes(comm_r_of(tree_c.back()[0], tree_r.back()[0])));
  }

  void expect_refusal_without_a_change(const std::string& message) {
    const auto before = files();
    EXPECT_THAT([&] { seal(); }, FailsWith(ErrorCode::kIo, message));
    EXPECT_TRUE(files() == before);
  }

  TempDir folder_;
  std::optional<LabelledSector> sector_;
};

TEST_F(Sealing, GivesThePlainTreesOfEveryShape) {
  struct Case {
    SectorLayout layout;
    std::optional<uint64_t> wanted;
    uint32_t discarded;
  };
  for (const Case& each : std::vector<Case>{{{2, 1, 2}, {}, 1},
                                            {{1, 16, 11}, {}, 0},
                                            {{2, 8, 2}, 0, 1},
                                            {{3, 1, 2}, {}, 2},
                                            {{3, 1, 2}, 0, 0},
                                            {{3, 2, 2}, 1, 1},
                                            {{3, 1, 2}, 99, 2}}) {
    SCOPED_TRACE(concat(each.layout.height, " rows in ", each.layout.parts, " parts"));
    label(each.layout);
    sector_->task.discarded_rows = each.layout.discarded_rows(each.wanted);
    expect_the_plain_result(seal(cpu_tools(3)), each.discarded);
  }
}

TEST_F(Sealing, ARunThatStopsAfterAnyPieceOrFinishesCanBeRepeated) {
  label({1, 4, 2});
  size_t pieces = 0;
  seal(tampering_tools([&](auto&, auto) { ++pieces; }));
  const auto finished = files();
  seal();
  EXPECT_TRUE(files() == finished);
  ASSERT_GE(pieces, 12U);
  for (size_t stop = 0; stop < pieces; ++stop) {
    SCOPED_TRACE(stop);
    label({1, 4, 2});
    write_file(sector_->task.cache / kRootsFile, "that of an earlier attempt");
    size_t piece = 0;
    const TreeTools failing = tampering_tools(
        [&](auto&, auto) { require(piece++ != stop, ErrorCode::kCancelled, "killed"); });
    EXPECT_THAT([&] { seal(failing); }, FailsWith(ErrorCode::kCancelled, "killed"));
    EXPECT_FALSE(has_p_aux());
    seal();
    EXPECT_TRUE(files() == finished);
  }
}

TEST_F(Sealing, OutputsOfAnyLengthAreTakenOver) {
  label();
  const SectorLayout& layout = sector_->task.sector.layout;
  write_file(layout.tree_file(sector_->task.cache, kTreeC, 1), std::string(9999, 'x'));
  write_file(layout.tree_file(sector_->task.cache, kTreeR, 2), "x");
  write_file(sector_->task.cache / "p_aux.partial", std::string(99, 'x'));
  expect_the_plain_result(seal(), 1);
}

TEST_F(Sealing, BadInputIsRefusedByNameBeforeAnythingChanges) {
  label();
  std::filesystem::remove(sector_->store("layer-2"));
  expect_refusal_without_a_change("sc-02-data-layer-2.dat: No such file");
  label();
  std::filesystem::resize_file(sector_->store("layer-1"), 8191);
  expect_refusal_without_a_change("sc-02-data-layer-1.dat is too short");
  label();
  flip_bit(sector_->store(kTreeD), 510 * kNodeBytes);
  expect_refusal_without_a_change("tree-d.dat is damaged or belongs to another sector");
  label();
  std::filesystem::resize_file(sealed(), 100);
  expect_refusal_without_a_change("sealed has 100 bytes, not 8192");
  std::filesystem::remove(sealed());
  expect_refusal_without_a_change("sealed: No such file");
}

TEST_F(Sealing, NoInputIsTakenForAnOutput) {
  label();
  sector_->task.sealed = sector_->store("layer-1");
  expect_refusal_without_a_change("layer-1.dat: it is the same file as the input");
  label();
  create_hard_link(sector_->store(kTreeD), sector_->store("tree-c-3"));
  expect_refusal_without_a_change("tree-c-3.dat: it is the same file as the input");
}

TEST_F(Sealing, ARepeatThatCannotOpenItsCardLeavesAFinishedSectorAsItWas) {
  label();
  seal();
  const auto finished = files();
  sector_->task.discarded_rows = 0;
  const TreeTools no_card{
      []() -> std::unique_ptr<TreeHasher> { fail(ErrorCode::kDevice, "there is no card"); }};
  EXPECT_THAT([&] { seal(no_card); }, FailsWith(ErrorCode::kDevice, "there is no card"));
  EXPECT_TRUE(files() == finished);
}

// After a failed flush, what can be read back may never have reached the disk.
TEST_F(Sealing, ARepeatWritesTheReplicaAgain) {
  label();
  const auto long_ago = last_write_time(sealed()) - std::chrono::hours(1);
  seal();
  size_t pieces = 0;
  seal(tampering_tools([&](auto&, auto) {
    if (pieces++ == 0) last_write_time(sealed(), long_ago);
  }));
  EXPECT_GT(last_write_time(sealed()), long_ago);
}

TEST_F(Sealing, ARepeatMendsAFinishedReplicaButNeverSpoilsOneForADamagedLabel) {
  label();
  const Bytes32 comm_r = seal();
  for (const size_t bit : {0, 7}) {  // The top bit takes the node out of the field.
    flip_bit(sealed(), 70 * kNodeBytes + 31, bit);
    EXPECT_EQ(seal(), comm_r);
    EXPECT_TRUE(read_file(sealed()) == file_of(sector_->replica()));
  }
  for (const char* layer : {"layer-1", "layer-2"}) {
    flip_bit(sector_->store(layer), 70 * kNodeBytes);
    expect_refusal_without_a_change("do not hash to its p_aux");
    flip_bit(sector_->store(layer), 70 * kNodeBytes);
  }
}

TEST_F(Sealing, APauxThatOutlivedANewPreCommit1IsReplaced) {
  label();
  seal();
  sector_.emplace(SectorLayout{2, 4, 2}, folder_ / "sector/sealed", folder_ / "sector/cache", 2);
  expect_the_plain_result(seal(), 1);
}

TEST_F(Sealing, TheSealedFileOfAnotherSectorIsRefused) {
  sector_.emplace(SectorLayout{2, 1, 2}, folder_ / "sector/sealed/s-t01000-7",
                  folder_ / "sector/cache/s-t01000-8/");
  const auto before = files();
  EXPECT_THAT([&] { seal(); }, Refuses("are named after different sectors"));
  EXPECT_TRUE(files() == before);
}

TEST_F(Sealing, ALabelOutsideTheFieldIsNamed) {
  label();
  store_nodes(File::open_or_create(sector_->store("layer-2")), 70,
              std::vector<StoredNode>{std::bit_cast<StoredNode>(FrTraits::modulus())});
  EXPECT_THAT(
      [&] { seal(); },
      FailsWith(ErrorCode::kIo, "layer-2.dat is damaged: the node at byte 2240 is outside"));
  EXPECT_FALSE(has_p_aux());
}

TEST_F(Sealing, WhereTheSealedFileAndTreeDDisagreeTheHashesDecide) {
  struct Case {
    std::vector<size_t> in_sealed;
    std::vector<size_t> in_tree_d;
    std::string note;
  };
  for (const bool is_encoded : {false, true}) {
    for (const Case& each : std::vector<Case>{
             {{3, 200}, {}, "2 nodes of " + concat(folder_.path().string(), "/sector/sealed")},
             {{}, {70, 71, 255}, "3 nodes of"},
             {{130}, {140}, "1 nodes of"}}) {
      SCOPED_TRACE(concat(each.note, is_encoded));
      label();
      if (is_encoded) write_file(sealed(), file_of(sector_->replica()));
      // The top bit takes a node out of the field.
      for (const size_t node : each.in_sealed)
        flip_bit(sealed(), node * kNodeBytes + 31, node % 2 * 7);
      for (const size_t node : each.in_tree_d) {
        flip_bit(sector_->store(kTreeD), node * kNodeBytes + 31, node % 2 * 7);
      }
      std::string notes;
      TreeTools tools = cpu_tools(1);
      tools.note = [&](const std::string& line) { notes += line; };
      seal(tools);
      EXPECT_TRUE(read_file(sealed()) == file_of(sector_->replica()));
      EXPECT_THAT(notes, testing::HasSubstr(each.note));
    }
  }
}

TEST_F(Sealing, ASealedFileThatWasEncodedTwiceIsMended) {
  label();
  std::vector<Fr> twice = sector_->replica();
  for (size_t i = 0; i < twice.size(); ++i) twice[i] += sector_->layers.back()[i];
  write_file(sealed(), file_of(twice));
  expect_the_plain_result(seal(), 1);
}

TEST_F(Sealing, ANodeThatIsWrongInBothFilesIsLeftAlone) {
  label();
  flip_bit(sealed(), 5 * kNodeBytes, 1);
  flip_bit(sector_->store(kTreeD), 5 * kNodeBytes, 2);
  const std::string before = read_file(sealed());
  EXPECT_THAT([&] { seal(); }, FailsWith(ErrorCode::kIo, "tree-d.dat disagree from byte 160 on"));
  EXPECT_TRUE(read_file(sealed()) == before);
  EXPECT_FALSE(has_p_aux());
}

// This tree C is so small that its sample is all of it.
TEST_F(Sealing, AnyOneWrongHashIsFoundAndARepeatMendsIt) {
  label({2, 1, 2});
  sector_->task.discarded_rows = 0;
  for (const auto& [wrong_piece, node, message] :
       std::vector<std::tuple<size_t, size_t, std::string>>{
           {0, 17, "tree-c.dat is not what the CPU computes"},
           {0, 72, "tree-c.dat is not what the CPU computes"},
           {1, 3, "came out differently"},
           {1, 8, "came out differently"},
           {2, 0, "came out differently"}}) {
    size_t piece = 0;
    const TreeTools tools =
        tampering_tools([&, wrong = wrong_piece, at = node](auto&, std::span<StoredNode> rows) {
          if (piece++ == wrong) rows[at][0] ^= 1;
        });
    EXPECT_THAT([&] { seal(tools); }, FailsWith(ErrorCode::kDevice, message));
    EXPECT_FALSE(has_p_aux());
  }
  expect_the_plain_result(seal(), 0);
}

TEST_F(Sealing, WaitsForRoomOnTheCardAndMakesDoWithOneLane) {
  struct CrowdedHasher : TreeHasher {
    std::unique_ptr<Lane> open_lane(uint32_t layers, size_t leaves) override {
      return ++calls == 7 ? plain->open_lane(layers, leaves) : nullptr;
    }
    std::atomic<size_t> calls = 0;
    std::unique_ptr<TreeHasher> plain = make_cpu_tree_hasher();
  };
  label();
  const HastyClock clock;
  size_t starts = 0;
  std::string notes;
  const TreeTools tools{[&] { return ++starts < 3 ? nullptr : std::make_unique<CrowdedHasher>(); },
                        [&](const std::string& line) { notes += line; }, 4, &clock};
  expect_the_plain_result(seal(tools), 1);
  EXPECT_THAT(notes, testing::StartsWith("The card has no free memory. Waiting until it has."
                                         "The card has room for only 1 of 4 lanes"));
}

TEST_F(Sealing, ASecondRunOnOneSectorWaitsForTheFirst) {
  label();
  std::optional<File> first = File::open_or_create(sealed());
  ASSERT_TRUE(first->try_lock());
  const auto before = files();
  const HastyClock clock;
  TreeTools tools = cpu_tools(1);
  tools.clock = &clock;
  tools.note = [&](const std::string& line) {
    if (line.find("is in use by another run") == std::string::npos) return;
    EXPECT_TRUE(files() == before);
    first.reset();
  };
  expect_the_plain_result(seal(tools), 1);
  EXPECT_FALSE(first.has_value());
}

TEST(PlannedFiles, ADiskWithoutRoomIsFoundBeforeAnyFileIsMade) {
  const TempDir folder;
  const std::array<PlannedFile, 2> plan = {{{folder / "small", 1}, {folder / "huge", 1ULL << 55}}};
  EXPECT_THAT([&] { require_room(plan); }, FailsWith(ErrorCode::kIo, "is too full"));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

// Only pieces of over 4096 leaves stop early, and leave a row to be collected.
TEST(TreeBuilding, LargePiecesGiveThePlainTreeAndAComparisonFindsTheLowestDifference) {
  const TempDir folder;
  const SectorLayout layout{5, 1};
  const TreeRows rows =
      plain_tree(SampleRandom(1, 0).scalars(layout.nodes()), 8, hash_replica_node);
  write_file(folder / "replica", file_of(rows[0]));
  write_file(folder / "tree", file_of(rows, layout, 2, 0));
  flip_bit(folder / "tree", (512 + 9) * kNodeBytes);
  flip_bit(folder / "tree", (512 + 64 + 2) * kNodeBytes);
  LaneCrew crew(cpu_tools(1), layout, 1);
  ASSERT_EQ(crew.piece_leaves(layout), 8192U);
  const File tree = File::open(folder / "tree");
  TreeComparison comparison(layout, {&tree, 1});
  EXPECT_EQ(build_replica_tree(crew, "", File::open(folder / "replica"), layout,
                               comparison.first_row(), comparison.sink()),
            to_bytes(rows.back()[0]));
  EXPECT_EQ(comparison.differing_leaf(), 9 * 512);
}

PreCommit1Output read_pc1out(const std::string& seal, const std::string& labels,
                             const std::vector<std::string>& ids, uint64_t nodes) {
  std::string json = concat(R"({"registered_proof":")", seal, R"(","comm_d":[1)");
  for (size_t i = 1; i < 32; ++i) json += ",0";
  json += concat(R"(],"labels":{")", labels, R"(":{"labels":[)");
  for (const std::string& id : ids) {
    json += concat(R"({"id":")", id, R"(","size":)", nodes, R"(,"rows_to_discard":0},)");
  }
  json.back() = ']';
  json += "}}}";
  return read_precommit1_output(JsonDocument(json, "pc1out", nullptr).root());
}

// So what tests/conformance shows for one type of a size holds for the others.
TEST(PreCommit1Json, EverySealTypeOfASizeGivesTheSameFiles) {
  const std::map<std::string, SectorLayout> sizes = {{"2KiB", {2, 1, 2}},
                                                     {"8MiB", {6, 1, 2}},
                                                     {"512MiB", {8, 1, 2}},
                                                     {"32GiB", {9, 8, 11}},
                                                     {"64GiB", {9, 16, 11}}};
  for (const auto& [size, layout] : sizes) {
    const std::string first = concat("StackedDrg", size, "V1");
    std::vector<std::string> ids;
    while (ids.size() < layout.layers) ids.push_back(concat("layer-", ids.size() + 1));
    const std::string t_aux = t_aux_of(read_pc1out(first, first, ids, layout.nodes()), "/cache", 1);
    for (const char* suffix : {"", "_1", "_1_Feat_SyntheticPoRep"}) {
      const PreCommit1Output sector = read_pc1out(first + suffix, first, ids, layout.nodes());
      EXPECT_EQ(sector.layout, layout) << first << suffix;
      EXPECT_EQ(t_aux_of(sector, "/cache", 1), t_aux) << first << suffix;
    }
  }
}

TEST(PreCommit1Json, MustFitItsSealType) {
  const auto read = [](const std::string& seal, const std::string& id, uint64_t nodes) {
    return read_pc1out(seal, "StackedDrg2KiBV1", {"layer-1", id}, nodes);
  };
  const PreCommit1Output sector = read("StackedDrg2KiBV1_1_Feat_SyntheticPoRep", "layer-2", 64);
  EXPECT_EQ(sector.registered_proof, 10U);
  EXPECT_EQ(sector.layout, (SectorLayout{2, 1, 2}));
  EXPECT_THAT([&] { read("StackedDrg2KiBV9", "layer-2", 64); }, Refuses("is no known seal type"));
  EXPECT_THAT([&] { read("StackedDrg8MiBV1", "layer-2", 64); }, Refuses("8MiBV1: is missing"));
  EXPECT_THAT([&] { read("StackedDrg2KiBV1", "../x", 64); }, Refuses("not \"layer-2\""));
  EXPECT_THAT([&] { read("StackedDrg2KiBV1", "layer-2", 512); }, Refuses("does not fit"));

  const std::string t_aux = t_aux_of(sector, "/cache", 1);
  EXPECT_EQ(discarded_rows_in_t_aux(t_aux), 1U);
  for (size_t length = 0; length < t_aux.size(); ++length) {
    EXPECT_EQ(discarded_rows_in_t_aux(t_aux.substr(0, length)), std::nullopt);
  }
}

TEST(SectorLayouts, HaveTheOfficialLengths) {
  const SectorLayout large = SectorLayout::of(SectorSize::k64GiB);
  EXPECT_EQ(large, (SectorLayout{9, 16, 11}));
  EXPECT_EQ(large.file_nodes(0), 153'391'689U);
  EXPECT_EQ(large.discarded_rows_of_file(9'586'976), 2U);
  EXPECT_EQ(SectorLayout::of(SectorSize::k512MiB).discarded_rows_of_file(1'198'368), 2U);
}

}  // namespace
}  // namespace cuzk
