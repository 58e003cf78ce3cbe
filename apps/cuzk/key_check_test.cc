#include "cuzk/key_check.h"

#include "base/file.h"
#include "support/testing.h"

namespace cuzk {
namespace {

TEST(KeyCheck, NamesEachFileThatDiffersFromItsDigest) {
  const TempDir folder;
  const CircuitId id{ProofKind::kSnap, SectorSize::k8MiB};
  std::string params(9 << 20, 'p');  // This takes several reads.
  const std::string vk_digest = key_digest(as_bytes("vk"));
  const std::string params_digest = key_digest(as_bytes(params));
  const std::array keys = {PublishedKey{id, vk_digest, params_digest}};
  std::ostringstream out;
  const auto check = [&] {
    out.str("");
    check_key_folder(folder.path(), keys, out);
  };
  const auto path = [&](const char* extension) { return folder / (key_stem(id) + extension); };
  EXPECT_THAT(check, FailsWith(ErrorCode::kKey, "there is no key file"));

  write_file(path(".vk"), "vk");
  check();
  EXPECT_EQ(out.str(), "snap-8m .vk: ok\n");
  write_file(path(".params"), params);
  check();
  EXPECT_THAT(out.str(), testing::HasSubstr("snap-8m .params: ok"));

  params.back() = 'q';
  write_file(path(".params"), params);
  EXPECT_THAT(check, FailsWith(ErrorCode::kKey, "1 of 2 files"));
  EXPECT_THAT(out.str(), testing::HasSubstr(path(".params").string() + ": its digest is"));
  write_file(path(".vk.aria2"), "");
  EXPECT_THAT(check, FailsWith(ErrorCode::kKey, "2 of 2 files"));
  EXPECT_THAT(out.str(), testing::HasSubstr("still downloading"));

  std::filesystem::remove(path(".vk.aria2"));
  std::filesystem::remove(path(".params"));
  std::filesystem::create_symlink(folder / "away", path(".params"));
  EXPECT_THAT(check, FailsWith(ErrorCode::kIo, "1 of 2 files could not be read"));
  EXPECT_THAT(out.str(), testing::HasSubstr(".params: NOT READ"));
}

}  // namespace
}  // namespace cuzk
