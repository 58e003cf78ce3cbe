#include "base/file.h"

#include <sys/stat.h>

#include "support/testing.h"

namespace cuzk {
namespace {

TEST(File, ErrorsNameThePath) {
  const TempDir dir;
  EXPECT_THAT([&] { read_file(dir / "absent"); }, FailsWith(ErrorCode::kIo, "absent"));
  ASSERT_EQ(mkfifo((dir / "pipe").c_str(), 0600), 0);
  EXPECT_THAT([&] { read_file(dir / "pipe"); }, FailsWith(ErrorCode::kIo, "not a regular file"));
  write_file(dir / "short", "abc");
  Bytes bytes(4);
  EXPECT_THAT([&] { File::open(dir / "short").read(0, bytes); },
              FailsWith(ErrorCode::kIo, "short"));
}

TEST(File, ReadsAlikeWithBothKindsOfStores) {
  const TempDir dir;
  std::string contents;
  for (size_t i = 0; contents.size() < 600'000; ++i) contents += std::to_string(i);
  write_file(dir / "numbers", contents);
  const File file = File::open(dir / "numbers");
  for (const size_t count : {0, 15, 16, 49, 1 << 18, 599'001}) {
    for (const size_t place : {16, 19}) {
      Bytes cached(place + count + 16);
      Bytes uncached = cached;
      file.read(7, std::span(cached).subspan(place, count));
      file.read(7, std::span(uncached).subspan(place, count), Stores::kUncached);
      EXPECT_TRUE(cached == uncached) << count << " bytes at " << place;
    }
  }
  Bytes too_many(contents.size() + 1);
  EXPECT_THAT([&] { file.read(0, too_many, Stores::kUncached); },
              FailsWith(ErrorCode::kIo, "it ends before"));
}

TEST(NewFile, AppearsWholeAndReplacesNothing) {
  const TempDir dir;
  { const NewFile abandoned(dir / "key"); }
  EXPECT_TRUE(std::filesystem::is_empty(dir.path()));
  {
    NewFile first(dir / "key");
    first.file().write(0, as_bytes("first"));
    EXPECT_FALSE(exists(dir / "key"));
    first.commit();
  }
  EXPECT_THAT([&] { const NewFile late(dir / "key"); }, FailsWith(ErrorCode::kIo, "it exists"));
  NewFile overtaken(dir / "other");
  std::filesystem::rename(dir / "key", dir / "other");
  EXPECT_THAT([&] { overtaken.commit(); }, FailsWith(ErrorCode::kIo, "File exists"));
  EXPECT_EQ(read_file(dir / "other"), "first");
}

}  // namespace
}  // namespace cuzk
