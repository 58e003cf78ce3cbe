#include "base/output_file.h"

#include "base/file.h"
#include "support/testing.h"

namespace cuzk {
namespace {

TEST(OutputFile, NoNameOfAnInputMayBeWritten) {
  const TempDir folder;
  const std::string sealed = folder / "sealed";
  const std::string cache = folder / "cache";
  create_directory(folder / "cache");
  for (const std::string& path : {sealed, cache + "/p_aux"}) write_file(path, "data");
  create_symlink(folder / "sealed", folder / "soft");
  create_hard_link(folder / "cache/p_aux", folder / "hard");
  for (const char* name : {"sealed", "cache/../sealed", "soft", "hard", "cache/p_aux"}) {
    const auto check = [&] { refuse_to_overwrite({"", folder / name}, {"", sealed, cache}); };
    EXPECT_THAT(check, FailsWith(ErrorCode::kInvalidInput, "would overwrite the input")) << name;
  }
  write_file(folder / "earlier output", "");
  EXPECT_NO_THROW(refuse_to_overwrite(
      {folder / "earlier output", folder / "cache/new", "/dev/null", "/dev/null", "", ""},
      {sealed, cache, "/dev/null", ""}));
}

TEST(OutputFile, TwoOutputsMayNotBeOneFile) {
  const TempDir folder;
  const auto check = [&] { refuse_to_overwrite({folder / "new", folder / "./new"}, {}); };
  EXPECT_THAT(check, FailsWith(ErrorCode::kInvalidInput, "would overwrite the other output"));
}

}  // namespace
}  // namespace cuzk
