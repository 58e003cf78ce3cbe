#include "sectors/verdict.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "base/file.h"
#include "base/system_failure.h"
#include "support/gate.h"
#include "support/testing.h"

namespace cuzk {
namespace {

Verdict verdict_on_opening(const std::filesystem::path& file, const std::filesystem::path& cache) {
  try {
    File::open(file);
  } catch (const Error& error) {
    return verdict_on_files(error, cache);
  }
  fail(ErrorCode::kInternal, "it could be opened");
}

TEST(Verdicts, AnAbsentFileIsEvidenceOnlyWhileItsStorageIsThere) {
  const TempDir store;
  for (const Verdict expected : {Verdict::kTheirsForNow, Verdict::kEvidence}) {
    for (const char* cache : {"cache/s-t01-7", "cache/s-t01-7/"}) {
      EXPECT_EQ(verdict_on_opening(store / "sealed/s-t01-7", store / cache), expected);
      EXPECT_EQ(verdict_on_opening(store / cache / "p_aux", store / cache), expected);
    }
    std::filesystem::create_directory(store / "sealed");
    std::filesystem::create_directory(store / "cache");
  }
}

TEST(Verdicts, AFileThatIsBackWithItsMountIsNoEvidence) {
  const TempDir store;
  write_file(store / "sealed", "");
  EXPECT_EQ(verdict_on_files(SystemFailure("", ENOENT, store / "sealed"), store / "cache"),
            Verdict::kTheirsForNow);
}

TEST(Verdicts, BehindALinkItIsTheTargetsStorageThatMustBeThere) {
  const TempDir store;
  std::filesystem::create_symlink("mount/replica", store / "sealed");
  std::filesystem::create_symlink(store / "mount/cache/", store / "cache");
  for (const Verdict expected : {Verdict::kTheirsForNow, Verdict::kEvidence}) {
    EXPECT_EQ(verdict_on_opening(store / "sealed", store / "cache"), expected);
    EXPECT_EQ(verdict_on_opening(store / "cache/p_aux", store / "cache"), expected);
    std::filesystem::create_directory(store / "mount");
  }
}

TEST(Verdicts, AShortageIsOursAndAStaleHandleIsTheirs) {
  for (const int number : {EMFILE, ENFILE, ENOMEM}) {
    EXPECT_EQ(verdict_on_files(SystemFailure("", number, "file"), ""), Verdict::kOurs);
    EXPECT_EQ(verdict_on_network(number, true), Verdict::kOurs);
  }
  for (const int number : {ESTALE, EAGAIN, EIO, EACCES}) {
    EXPECT_EQ(verdict_on_files(SystemFailure("", number, "file"), ""), Verdict::kTheirsForNow);
  }
  EXPECT_EQ(verdict_on_files(std::bad_alloc(), ""), Verdict::kOurs);
}

TEST(Verdicts, ANetworkErrorIsOursWhileTheMinerIsAwayToo) {
  for (const int number : {0, ECONNREFUSED, ENETUNREACH}) {
    EXPECT_EQ(verdict_on_network(number, true), Verdict::kTheirsForNow);
    EXPECT_EQ(verdict_on_network(number, false), Verdict::kOurs);
  }
}

TEST(Verdicts, OnlyASecond500IsEvidence) {
  for (const unsigned status : {200, 401, 404, 429, 500, 502, 503, 504}) {
    EXPECT_EQ(verdict_on_status(status, false), Verdict::kTheirsForNow);
    EXPECT_EQ(verdict_on_status(status, true) == Verdict::kEvidence, status == 500);
  }
}

TEST(Verdicts, AFileUnderALeaseIsRead) {
  const TempDir folder;
  write_file(folder / "sealed", "bytes");
  const int holder = open((folder / "sealed").c_str(), O_RDWR | O_CLOEXEC);
  // The holder is told by a signal that somebody wants the file, and this one does no harm.
  fcntl(holder, F_SETSIG, SIGURG);
  if (fcntl(holder, F_SETLEASE, F_WRLCK) != 0) {
    close(holder);
    GTEST_SKIP() << "this file system has no leases";
  }
  auto contents = std::async(std::launch::async, [&] { return read_file(folder / "sealed"); });
  eventually([&] { return fcntl(holder, F_GETLEASE) != F_WRLCK; });
  close(holder);
  EXPECT_EQ(contents.get(), "bytes");
}

}  // namespace
}  // namespace cuzk
