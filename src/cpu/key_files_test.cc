// Tests of making and reading key files. They are in this layer because they need a backend.
#include "base/hash.h"
#include "support/toy_key.h"

namespace cuzk {
namespace {

class KeyFiles : public testing::Test {
 protected:
  void expect_refusal(bool prepared, const std::string& cause) {
    const auto load = [&] { toy.cpu->load(toy.open(prepared), {}); };
    EXPECT_THAT(load, FailsWith(ErrorCode::kKey, cause));
    EXPECT_THAT(load, FailsWith(ErrorCode::kKey, prepared ? "key.prepared" : "key.params"));
  }

  ToyKey toy{{.items = 3, .steps = 5}};
  KeyLayout layout{*toy.circuit};
};

TEST_F(KeyFiles, GeneratingReplacesNothing) {
  write_file(toy.folder / "other.vk", "precious");
  EXPECT_THAT([&] { generate_test_key(*toy.circuit, toy.folder / "other", *toy.cpu, toy.pool); },
              FailsWith(ErrorCode::kIo, "other.vk"));
  EXPECT_EQ(read_file(toy.folder / "other.vk"), "precious");
  EXPECT_FALSE(std::filesystem::exists(toy.folder / "other.params"));
}

TEST_F(KeyFiles, StoppedGenerationLeavesNothing) {
  const TempDir folder;
  std::stop_source source;
  const auto stop_at_once = [&](uint64_t, uint64_t) { source.request_stop(); };
  EXPECT_THAT(
      [&] {
        generate_test_key(*toy.circuit, folder / "key", *toy.cpu, toy.pool, stop_at_once,
                          source.get_token());
      },
      FailsWith(ErrorCode::kCancelled, "cancelled"));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST_F(KeyFiles, ParamsStartWithTheVerifyingKey) {
  EXPECT_EQ(read_leading_vk_bytes(toy.params_path), read_vk_bytes(toy.folder / "key.vk"));
}

TEST_F(KeyFiles, DamagedParamsAreNamed) {
  const std::string whole = read_file(toy.params_path);
  const std::vector<std::pair<uint64_t, std::string>> cases = {
      {10, "does not start with"},
      {layout[KeyVector::kA].offset - 1, "points in A"},
      {layout[KeyVector::kL].offset + 2 * 96 + 50, "entry 2 of L"},
      {layout.params_bytes - 1, "of B in G2"}};
  for (const auto& [offset, cause] : cases) {
    write_file(toy.params_path, whole);
    damage(toy.params_path, offset);
    expect_refusal(false, cause);
  }
  write_file(toy.params_path, std::string(whole).replace(layout[KeyVector::kH].offset, 96, 96, 0));
  expect_refusal(false, "entry 0 of H");
  write_file(toy.params_path, whole.substr(0, whole.size() - 1));
  expect_refusal(false, "but this circuit's key has");
  std::filesystem::remove(toy.params_path);
  expect_refusal(false, "No such file");
}

TEST_F(KeyFiles, DamagedVerifyingKeysAreNamed) {
  const std::string whole = read_vk_bytes(toy.folder / "key.vk");
  const auto parsing = [](const std::string& bytes) {
    return [bytes] { VerifyingKey::parse(as_bytes(bytes), "the.vk"); };
  };
  EXPECT_THAT(parsing(""), FailsWith(ErrorCode::kKey, "the.vk is cut short"));
  EXPECT_THAT(parsing(whole + "x"), FailsWith(ErrorCode::kKey, "its header calls for"));
  EXPECT_THAT(parsing(whole.substr(0, 864) + std::string(4, 0)),
              FailsWith(ErrorCode::kKey, "IC is empty"));
  EXPECT_THAT(parsing(std::string(whole).replace(400, 2, "??")),
              FailsWith(ErrorCode::kKey, "gamma"));
}

TEST_F(KeyFiles, DamagedOrStalePreparedFilesAreNamed) {
  const std::string whole = read_file(toy.prepared_path);
  const PreparedLayout prepared(*toy.circuit);
  const std::vector<std::pair<uint64_t, std::string>> cases = {
      {0, "is not a prepared key"},
      {13, "unknown format version 258"},
      {20, "another key"},
      {50, "another circuit"},
      {100, "checksum is wrong"},
      {whole.size() - 1, "checksum is wrong"},
      {prepared.shifts_offset() - 1, "checksum is wrong"},
      {200, "block 0"},
      {prepared.digests_offset() - 1, "block 1"}};
  for (const auto& [offset, cause] : cases) {
    write_file(toy.prepared_path, whole);
    damage(toy.prepared_path, offset);
    expect_refusal(true, cause);
  }
  write_file(toy.prepared_path, whole.substr(0, 1000));
  expect_refusal(true, "it has 1000 bytes");
}

// Version 1 is a file without runs of shifts, under its own number and checksum.
TEST_F(KeyFiles, APreparedFileOfVersionOneStillProves) {
  std::filesystem::remove(toy.prepared_path);
  generate_prepared_test_key(*toy.circuit, {}, toy.prepared_path, *toy.cpu, toy.pool);
  std::string file = read_file(toy.prepared_path);
  file[12] = 1;
  const ByteView bytes = as_bytes(file);
  const size_t digests = PreparedLayout(*toy.circuit).digests_offset();
  file.replace(96, 32, as_text(sha256({bytes.first(96), bytes.subspan(digests)})));
  write_file(toy.prepared_path, file);
  const Witness witness = toy.witness(1);
  const Proof proof = toy.prove(*toy.cpu, *toy.cpu->load(toy.open(true), {}), witness);
  EXPECT_TRUE(verify_proof(toy.vk, proof, witness.public_inputs(), toy.pool));
}

TEST_F(KeyFiles, PartOfAPreparedBlockIsCheckedToo) {
  damage(toy.prepared_path, 200);
  G1Affine point;
  EXPECT_THAT([&] { toy.open(true)->read_points(KeyVector::kH, 7, std::span(&point, 1)); },
              FailsWith(ErrorCode::kKey, "block 0"));
}

}  // namespace
}  // namespace cuzk
