#include "sectors/sector_check.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "sectors/sample_sector.h"
#include "sectors/tree_repair.h"
#include "support/refuses.h"
#include "support/sealing_fixture.h"

namespace cuzk {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Its sectors have 2 KiB. They discard no row, so that a tree file holds more than a root.
class Storage : public testing::Test {
 protected:
  struct Stored : SectorFiles {
    Bytes32 comm_r{};
    std::filesystem::path tree() const { return cache / store_file_name(kTreeR); }
  };

  LabelledSector label(const std::string& replicas, const std::string& caches,
                       const std::string& name) {
    return {SectorLayout::of(SectorSize::k2KiB), folder_ / replicas / name, folder_ / caches / name,
            ++seed_};
  }
  Stored seal(const std::string& name, const std::string& replicas = "a/sealed",
              const std::string& caches = "a/cache") {
    LabelledSector sector = label(replicas, caches, name);
    sector.task.discarded_rows = 0;
    const Bytes32 comm_r = precommit2(sector.task, cpu_tools(1));
    for (const char* id : {"layer-1", "layer-2", "tree-c", "tree-d"}) remove(sector.store(id));
    return {{sector.task.sealed, sector.task.cache}, comm_r};
  }
  Stored update(const std::string& name) { return seal(name, "a/update", "a/update-cache"); }

  StorageListing list() const {
    std::vector<std::filesystem::path> folders;
    for (const char* name : {"a", "b", "a/."}) {
      if (exists(folder_ / name)) folders.push_back(folder_ / name);
    }
    return list_storage(folders);
  }
  // Returns a line for each replica, such as "7 update faulty: CAUSE".
  std::vector<std::string> check(const TreeTools& tools = cpu_tools()) const {
    constexpr std::array kWords = {"sound", "faulty: ", "unchecked: ", "sealing"};
    std::vector<std::string> lines;
    for (const CheckedReplica& replica : check_sectors(list(), options_, tools)) {
      lines.push_back(concat(replica.number, replica.is_update ? " update " : " ",
                             kWords.at(static_cast<size_t>(replica.state)), replica.cause));
    }
    return lines;
  }
  static auto Says(const std::string& start, const std::string& cause) {
    return testing::AllOf(testing::StartsWith(start), HasSubstr(cause));
  }

  TempDir folder_;
  CheckOptions options_;
  uint64_t seed_ = 0;
};

TEST_F(Storage, ReplicasArePairedAcrossFoldersAndTheRestIsListedApart) {
  seal("s-t01000-1");
  seal("s-t01000-2", "a/sealed", "b/cache");
  seal("s-t02000-2", "b/sealed", "b/cache");
  seal("s-t01000-3");
  update("s-t01000-3");
  label("a/sealed", "a/cache", "s-t01000-4");
  create_directories(folder_ / "a/cache/s-t01000-5");
  create_directories(folder_ / "a/sealed/fetching");
  create_directories(folder_ / "b/cache/s-t01000-1");
  write_file(folder_ / "a/sealed/s-t01000-01", "");
  options_.is_full = true;
  EXPECT_THAT(check(), ElementsAre("1 sound", "2 sound", "3 sound", "3 update sound", "4 sealing",
                                   "5 sealing", "2 sound"));
  EXPECT_THAT(list().strays,
              ElementsAre(folder_ / "a/sealed/s-t01000-01", folder_ / "b/cache/s-t01000-1"));
  options_.sectors = {3, 9};
  EXPECT_THAT(check(), ElementsAre("3 sound", "3 update sound", Says("9 faulty", "none of")));
}

TEST_F(Storage, AFolderThatIsNotMountedIsAnErrorAndNotACleanResult) {
  EXPECT_THAT([&] { list_storage(std::array{folder_.path()}); }, Refuses("is not mounted"));
  EXPECT_THAT([&] { list_storage(std::array{folder_ / "x"}); }, Refuses("x does not exist"));
}

TEST_F(Storage, LinksIntoStorageThatIsAwayNeitherPassNorBlameASector) {
  const Stored sector = seal("s-t01000-1", "mount/sealed", "mount/cache");
  for (const char* subfolder : {"sealed", "cache"}) {
    create_directories(folder_ / "a" / subfolder);
    create_symlink(folder_ / "mount" / subfolder / "s-t01000-1",
                   folder_ / "a" / subfolder / "s-t01000-1");
  }
  EXPECT_THAT(check(), ElementsAre("1 sound"));
  rename(folder_ / "mount/sealed", folder_ / "away");
  EXPECT_THAT(check(), ElementsAre(Says("1 unchecked", "a/sealed/s-t01000-1")));
  remove_all(sector.cache);
  EXPECT_THAT(check(), ElementsAre(Says("1 faulty", "a/cache/s-t01000-1")));
  remove(folder_ / "mount/cache");
  EXPECT_THAT(check(), ElementsAre(Says("1 unchecked", "a/cache/s-t01000-1")));
  create_symlink(folder_ / "mount/update", folder_ / "a/update");
  EXPECT_THAT([&] { list(); }, FailsWith(ErrorCode::kIo, "a/update: No such file"));
}

TEST_F(Storage, EachLostOrDamagedFileIsNamed) {
  remove(seal("s-t01000-1").sealed);
  remove_all(seal("s-t01000-2").cache);
  remove(seal("s-t01000-3").cache / kRootsFile);
  remove(seal("s-t01000-4").tree());
  resize_file(seal("s-t01000-5").sealed, 1000);
  flip_bit(seal("s-t01000-6").tree(), 40);
  write_file(seal("s-t01000-7").sealed, std::string(2048, '\0'));
  const Stored emptied = seal("s-t01000-8");
  remove_all(emptied.cache);
  create_directory(emptied.cache);
  EXPECT_THAT(check(), ElementsAre(Says("1 faulty", "has no replica"),
                                   Says("2 faulty", "has no cache folder"),
                                   Says("3 faulty", "p_aux: No such file"),
                                   Says("4 faulty", "tree-r-last.dat: No such file"),
                                   Says("5 faulty", "it has 1000 bytes, not 2048"),
                                   Says("6 faulty", "tree-r-last.dat is damaged"),
                                   Says("7 faulty", "sealed/s-t01000-7 is damaged"),
                                   Says("8 faulty", "p_aux: No such file")));
}

TEST_F(Storage, ASectorThatLostNearlyEverythingIsNotTakenForOneThatHasJustBegun) {
  const Stored copied = seal("s-t01000-1");
  for (const auto& file : {copied.sealed, copied.tree(), copied.cache / kRootsFile}) remove(file);
  const std::filesystem::path emptied = folder_ / "a/cache/s-t01000-2";
  create_directory(emptied);
  last_write_time(emptied, last_write_time(emptied) - std::chrono::days(2));
  EXPECT_THAT(check(), ElementsAre(Says("1 faulty", "p_aux"), Says("2 faulty", "p_aux")));
}

// A lease makes the opening of its file wait, as a hung mount does.
TEST_F(Storage, OneSectorThatHangsFromTheStartHoldsUpNoOther) {
  const Stored hung = seal("s-t01000-1");
  seal("s-t01000-2");
  ASSERT_NE(std::signal(SIGIO, SIG_IGN), SIG_ERR);
  const int holder = open((hung.cache / kRootsFile).c_str(), O_RDWR | O_CLOEXEC);
  if (fcntl(holder, F_SETLEASE, F_WRLCK) != 0) GTEST_SKIP() << "this file system has no leases";
  options_.reading.per_sector = std::chrono::seconds(2);
  EXPECT_THAT(check(),
              ElementsAre(Says("1 unchecked", "s-t01000-1 was still being read"), "2 sound"));
  close(holder);
}

TEST_F(Storage, ATreeWithAnotherNumberOfRowsThanTheMinersIsFaulty) {
  seal("s-t01000-1");
  EXPECT_THAT(check(), ElementsAre("1 sound"));
  options_.rows_to_discard = 1;
  EXPECT_THAT(check(), ElementsAre(Says("1 faulty", "leave out 0 rows, but the miner expects 1")));
  LabelledSector usual = label("a/sealed", "a/cache", "s-t01000-2");
  precommit2(usual.task, cpu_tools(1));
  EXPECT_EQ(check().at(1), "2 sound");
}

TEST_F(Storage, TheChallengesDifferFromRunToRunAndAFullCheckFindsOneBit) {
  // Ten challenges miss an eighth of the replica about one time in four.
  flip_bit(seal("s-t01000-1").sealed, 300);
  std::set<std::string> results;
  for (size_t run = 0; run < 200 && results.size() < 2; ++run) results.insert(check().at(0));
  const auto names_the_bytes = Says("1 faulty", "its bytes 256 to 511 do not hash");
  EXPECT_THAT(results, ElementsAre(names_the_bytes, "1 sound"));
  const Stored outside = seal("s-t01000-2");
  write_file(outside.sealed, read_file(outside.sealed).replace(2047, 1, "\xff"));
  options_.is_full = true;
  for (size_t run = 0; run < 40; ++run) {
    ASSERT_THAT(check(), ElementsAre(names_the_bytes, Says("2 faulty", "2016 is outside")));
  }
}

TEST_F(Storage, AWrongHashOnTheCardBlamesNoSector) {
  seal("s-t01000-1");
  options_.is_full = true;
  EXPECT_THAT(check(tampering_tools([](auto&, auto rows) { rows[2][0] ^= 1; })),
              ElementsAre(Says("1 unchecked", "is sound there when it is read again")));
  EXPECT_THAT(check(tampering_tools([](auto&, auto) { fail(ErrorCode::kDevice, "a lost card"); })),
              ElementsAre("1 unchecked: a lost card"));
}

TEST_F(Storage, ALackOfDescriptorsBlamesNoSector) {
  seal("s-t01000-1");
  const StorageListing storage = list();
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit none{0, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  const std::vector<CheckedReplica> checked = check_sectors(storage, options_, cpu_tools(1));
  setrlimit(RLIMIT_NOFILE, &usual);
  EXPECT_EQ(checked.at(0).state, ReplicaState::kUnchecked);
}

TEST_F(Storage, TheListedCommitmentMayBeThatOfEitherReplica) {
  const Stored old = seal("s-t01000-1");
  const Stored updated = update("s-t01000-1");
  const auto check_with = [&](const Bytes32& comm_r) {
    options_.commitments = {{{}, 1, comm_r}};
    return check();
  };
  EXPECT_THAT(check_with(old.comm_r), ElementsAre("1 sound", "1 update sound"));
  EXPECT_THAT(check_with(updated.comm_r), ElementsAre("1 sound", "1 update sound"));
  EXPECT_THAT(check_with({1}), ElementsAre(Says("1 faulty", "not the listed commitment"),
                                           Says("1 update faulty", "not the listed commitment")));
  remove(old.sealed);
  EXPECT_THAT(check_with(updated.comm_r), ElementsAre("1 update sound"));
  EXPECT_THAT(check_with(old.comm_r),
              ElementsAre(Says("1 faulty", "has no replica"), "1 update sound"));
  EXPECT_EQ(other_replica_of({old.sealed, old.cache / ""})->cache, updated.cache);
  EXPECT_EQ(other_replica_of(updated)->sealed, old.sealed);
}

TEST_F(Storage, AListedSectorMustBeThereFinishedAndUnambiguous) {
  const Stored first = seal("s-t01000-1");
  label("a/sealed", "a/cache", "s-t01000-2");
  options_.commitments = {{{}, 1, first.comm_r}, {{}, 2, {2}}, {{}, 3, {3}}};
  EXPECT_THAT(check(), ElementsAre("1 sound", Says("2 faulty", "p_aux is missing"),
                                   Says("3 faulty", "none of the storage folders")));
  options_.commitments = {{{}, 1, first.comm_r}, {1000, 1, {1}}};
  EXPECT_THAT([&] { check(); }, Refuses("two different commitments"));
  seal("s-t02000-1");
  EXPECT_THAT([&] { check(); }, Refuses("several miners have a sector 1"));
}

TEST_F(Storage, TheSizeIsFoundEvenIfTheReplicaIsCut) {
  for (const SectorSize size : kSectorSizes) {
    const SectorLayout layout = SectorLayout::of(size);
    const SectorFiles files{folder_ / concat(name_of(size), "-sealed"),
                            folder_ / concat(name_of(size))};
    create_directory(files.cache);
    for (size_t part = 0; part < layout.parts; ++part) {
      open_with_nodes(layout.tree_file(files.cache, kTreeR, part),
                      layout.file_nodes(layout.discarded_rows({}) + 1));
    }
    for (const uint64_t nodes : {layout.nodes(), layout.nodes() / 2, uint64_t{1}}) {
      open_with_nodes(files.sealed, nodes);
      EXPECT_EQ(ReplicaSurvey(files).size, size) << name_of(size) << " cut to " << nodes;
    }
  }
}

TEST(DiscardedRows, FiveAreOpenedAndMoreBlameNoSector) {
  const TempDir folder;
  ThreadPool pool;
  const CircuitId id{ProofKind::kWindow, SectorSize::k512MiB};
  SampleSectorOnDisk sector(id, folder.path(), 1, pool);
  const auto open = [&] {
    ReadWatch watch;
    return ReplicaOpenings(sector.files, id, {9}, watch)
        .paths(sector.comm_c, sector.comm_r(), pool);
  };
  sector.discarded_rows = 5;
  sector.write({9});
  EXPECT_EQ(open().at(0).siblings, sector.tree.open(9).siblings);
  sector.discarded_rows = 6;
  sector.write({});
  EXPECT_THAT(open, Refuses("leaves out 6 rows"));
}

TEST_F(Storage, RepairRestoresATreeFileWithTheSectorsOwnNumberOfRows) {
  const Stored sector = seal("s-t01000-1");
  const auto sound = files_below(folder_.path());
  const auto repair = [&] {
    return repair_tree({.files = sector, .rows_to_discard = 1}, cpu_tools());
  };
  EXPECT_THAT(repair(), ElementsAre());
  for (const std::function<void()>& damage : std::vector<std::function<void()>>{
           [&] { remove(sector.tree()); }, [&] { flip_bit(sector.tree(), 5); },
           // This is the length of a file that leaves out one row.
           [&] { resize_file(sector.tree(), kNodeBytes); }}) {
    damage();
    EXPECT_THAT(repair(), ElementsAre(sector.tree()));
    EXPECT_TRUE(files_below(folder_.path()) == sound);
  }
  remove(sector.cache / kStoresFile);
  flip_bit(sector.tree(), 5);
  repair();
  EXPECT_EQ(file_size(sector.tree()), 9 * kNodeBytes);
  remove(sector.tree());
  repair_tree({sector, {update("s-t01000-1").cache}, 1}, cpu_tools());
  EXPECT_EQ(file_size(sector.tree()), 9 * kNodeBytes);
  remove(sector.tree());
  repair();
  EXPECT_EQ(file_size(sector.tree()), kNodeBytes);
}

TEST_F(Storage, AnotherCacheDoesNotOutvoteASectorsOwnFiles) {
  LabelledSector own = label("a/update", "a/update-cache", "s-t01000-1");
  precommit2(own.task, cpu_tools(1));
  const std::filesystem::path tree = own.store(kTreeR);
  const std::string sound = read_file(tree);
  remove(tree);
  repair_tree({{own.task.sealed, own.task.cache}, {seal("s-t01000-1").cache}}, cpu_tools());
  EXPECT_EQ(read_file(tree), sound);
}

TEST_F(Storage, ARepairedFileHasTheOwnerAndModeOfItsNeighbours) {
  const Stored sector = seal("s-t01000-1");
  const std::filesystem::path roots = sector.cache / kRootsFile;
  const uid_t owner = geteuid() == 0 ? 4321 : geteuid();
  ASSERT_EQ(chown(roots.c_str(), owner, getegid()), 0);
  ASSERT_EQ(chmod(roots.c_str(), 0660), 0);
  remove(sector.tree());
  repair_tree({sector}, cpu_tools());
  struct stat status {};
  ASSERT_EQ(stat(sector.tree().c_str(), &status), 0);
  EXPECT_EQ(status.st_uid, owner);
  EXPECT_EQ(status.st_mode & ALLPERMS, 0660U);
}

TEST_F(Storage, AReplicaThatHashesToItsTreeIsNotBlamedForAWrongRoot) {
  const Stored sector = seal("s-t01000-1");
  flip_bit(sector.cache / kRootsFile, kNodeBytes);
  EXPECT_THAT(check(), ElementsAre(Says("1 faulty", "unless p_aux is the wrong one")));
  const auto repair = [&] { repair_tree({sector}, cpu_tools()); };
  EXPECT_THAT(repair, FailsWith(ErrorCode::kIo, "so p_aux is the wrong one"));
  flip_bit(sector.sealed, 0);
  EXPECT_THAT(repair, FailsWith(ErrorCode::kIo, "One of the two is damaged"));
}

TEST_F(Storage, RepairChangesNothingIfTheReplicaOrAHashIsWrong) {
  const Stored sector = seal("s-t01000-1");
  flip_bit(sector.tree(), 5);
  auto before = files_below(folder_.path());
  // Node 8 is the root. Node 0 is altered after its parent was computed, so the root stays right.
  for (const size_t node : {0, 8}) {
    size_t piece = 0;
    const TreeTools erring = tampering_tools([&](auto&, auto rows) {
      if (piece++ == 0) rows[node][0] ^= 1;
    });
    EXPECT_THAT([&] { repair_tree({sector}, erring); },
                FailsWith(ErrorCode::kDevice, "differently"));
    EXPECT_TRUE(files_below(folder_.path()) == before);
  }
  flip_bit(sector.sealed, 1024);
  before = files_below(folder_.path());
  EXPECT_THAT([&] { repair_tree({sector}, cpu_tools()); },
              FailsWith(ErrorCode::kIo, "does not hash to the root in"));
  EXPECT_TRUE(files_below(folder_.path()) == before);
}

}  // namespace
}  // namespace cuzk
