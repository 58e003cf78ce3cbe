#include "frontends/lotus/call_store.h"

#include <sys/stat.h>

#include "base/state_folder.h"
#include "support/testing.h"

namespace cuzk::lotus {
namespace {

class StoredCalls : public testing::Test {
 protected:
  static constexpr const char* kStem = "snap-1000-7-0f0e0d0c-0b0a-4908-8706-050403020100";

  void write(const std::string& extension, std::string_view text) const {
    write_file(folder_ / (kStem + extension), text);
  }
  size_t count_files() const {
    return std::distance(std::filesystem::directory_iterator(folder_.path()), {});
  }

  TempDir folder_;
  CallStore store_{folder_.path()};
};

// Later releases must go on reading exactly this.
TEST_F(StoredCalls, OfVersion1AreRead) {
  const std::string record =
      R"({"version":1,"miner":"http://10.0.0.1:2345","seal_type":8,"received_ms":1700000000000,)"
      R"("input_bytes":5,"crashes":1,"proof":"cHJvb2Y=","error":null})"
      "\n";
  write(".json", record);
  write(".input", "input");
  const std::vector<StoredCall> calls = store_.recover();
  ASSERT_EQ(calls.size(), 1U);
  EXPECT_EQ(calls[0].id.kind, ProofKind::kSnap);
  EXPECT_EQ(call_json(calls[0].id),
            R"({"Sector":{"Miner":1000,"Number":7},"ID":"0f0e0d0c-0b0a-4908-8706-050403020100"})");
  EXPECT_EQ(calls[0].result.value().proof, "proof");
  EXPECT_EQ(store_.read_input(calls[0]), "input");
  store_.save(calls[0]);
  EXPECT_EQ(store_.recover().at(0).result.value().proof, "proof");
  write(".input", std::string_view("in\0ut", 5));
  EXPECT_EQ(store_.read_input(calls[0]), std::nullopt);
  store_.remove(calls[0].id);
  EXPECT_EQ(count_files(), 0U);
}

TEST_F(StoredCalls, ComeBackOldestFirstWithTheirErrors) {
  for (const uint64_t time : {2, 3, 1}) {
    store_.save({.id = {.uuid = random_uuid()},
                 .received_ms = time,
                 .result = CallResult{.error = CallError{time, "a \"b\""}}});
  }
  uint64_t expected = 0;
  for (const StoredCall& call : store_.recover()) {
    EXPECT_EQ(call.result.value().error.value().code, ++expected);
    EXPECT_EQ(call.result.value().error.value().message, "a \"b\"");
  }
  EXPECT_EQ(expected, 3U);
}

TEST_F(StoredCalls, ThatWereNeverAnsweredAreDeletedButOtherFilesAreNot) {
  write(".input", "half an inp");
  write(".json.new", "{\"vers");
  write_file(folder_ / "notes.input", "");
  EXPECT_TRUE(store_.recover().empty());
  EXPECT_EQ(count_files(), 1U);
}

TEST_F(StoredCalls, WithADamagedRecordAreStillKnownByName) {
  write(".json", std::string(20, '\0'));
  write(".input", "input");
  const StoredCall call = store_.recover().at(0);
  EXPECT_EQ(call.id.sector, (SectorId{1000, 7}));
  EXPECT_EQ(store_.read_input(call), "input");
}

TEST_F(StoredCalls, WithARecordThatIsNoFileAreStillKnownByNameAndKeepTheirInput) {
  const std::filesystem::path record = folder_ / concat(kStem, ".json");
  write(".input", "input");
  const std::vector<std::function<void()>> makers = {
      [&] { std::filesystem::create_symlink("nowhere", record); },
      [&] { std::filesystem::create_symlink(record, record); },
      [&] { mkfifo(record.c_str(), 0600); }, [&] { std::filesystem::create_directory(record); }};
  for (const auto& make : makers) {
    make();
    EXPECT_EQ(store_.read_input(store_.recover().at(0)), "input");
    std::filesystem::remove(record);
  }
}

TEST_F(StoredCalls, NeverGiveAnotherResultAfterABitOfTheirRecordHasChanged) {
  write(".json", "");
  StoredCall call = store_.recover().at(0);
  call.result = CallResult{"a proof of some bytes"};
  store_.save(call);
  const std::string sound = read_file(folder_ / concat(kStem, ".json"));
  size_t refused = 0;
  for (size_t bit = 0; bit < 8 * sound.size(); ++bit) {
    std::string changed = sound;
    changed[bit / 8] = static_cast<char>(changed[bit / 8] ^ 1 << bit % 8);
    StoredCall read{call.id};
    try {
      ASSERT_TRUE(read_record(changed, read)) << changed;
      EXPECT_EQ(read.result.value().proof, call.result->proof) << changed;
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 4 * sound.size());
}

TEST_F(StoredCalls, OfALaterVersionAreLeftAlone) {
  write(".json", R"({"version":3})");
  write(".input", "input");
  EXPECT_TRUE(store_.recover().empty());
  EXPECT_EQ(count_files(), 2U);
}

TEST_F(StoredCalls, HaveAFolderThatIsStillInUseAfterItWasRemoved) {
  EXPECT_FALSE(store_.begin_use());
  std::filesystem::remove_all(folder_.path());
  store_.create_input({.kind = ProofKind::kSnap, .uuid = std::string(kNilUuid)});
  EXPECT_TRUE(store_.begin_use());
}

TEST(StateFolder, IsForOneDaemonAtATime) {
  const TempDir parent;
  std::optional<StateFolder> first(parent / "new/state");
  EXPECT_TRUE(is_directory(first->part("lotus")));
  EXPECT_THAT([&] { StateFolder(parent / "new/state"); },
              FailsWith(ErrorCode::kBusy, "in use by another daemon"));
  first.reset();
  EXPECT_NO_THROW(StateFolder(parent / "new/state"));
  EXPECT_THAT([&] { StateFolder(parent / "new/state/lock"); },
              FailsWith(ErrorCode::kIo, "cannot create"));
}

}  // namespace
}  // namespace cuzk::lotus
