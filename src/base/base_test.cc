#include <sys/stat.h>

#include <atomic>
#include <random>

#include "base/bitmap.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/host_memory.h"
#include "base/thread_pool.h"
#include "support/gate.h"
#include "support/testing.h"

namespace cuzk {
namespace {

TEST(Bytes, HexRoundTripsAndRejectsOtherText) {
  EXPECT_EQ(to_hex(Bytes{0x00, 0xab, 0x7f}), "00ab7f");
  EXPECT_EQ(from_hex("00AB7f"), (Bytes{0x00, 0xab, 0x7f}));
  for (const char* text : {"0", "0g", "-1", " 1", "0x"}) EXPECT_FALSE(from_hex(text)) << text;
}

TEST(Bytes, SizesReadWell) {
  EXPECT_EQ(format_bytes(1023), "1023 B");
  EXPECT_EQ(format_bytes(47373928632), "44.1 GiB");
}

TEST(Hash, MatchesPublishedVectors) {
  EXPECT_EQ(to_hex(sha256({as_bytes("a"), as_bytes("bc")})),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_THAT(to_hex(blake2b512({as_bytes("abc")})), testing::StartsWith("ba80a53f981c4d0d6a27"));
  // RFC 8439, A.1: the last two bytes of block 0 and the first four of block 1.
  EXPECT_EQ(to_hex(chacha20_stream({}, {}, 62, 6)), "65869f07e7be");
}

TEST(RankedSet, AgreesWithAListOfItsMembers) {
  std::mt19937 random(1);
  Bitmap part;
  std::vector<size_t> members;
  for (size_t i = 0; i < 603; ++i) {
    if (random() % 3 != 0 || (i > 200 && i < 400)) continue;
    part.insert(i);
    members.push_back(i + 37);
  }
  Bitmap shifted;
  shifted.insert_all(part, 37);
  const RankedSet set(shifted, 640);
  ASSERT_EQ(set.size(), members.size());
  for (size_t rank = 0; rank < members.size(); ++rank) {
    EXPECT_TRUE(set.contains(members[rank]));
    EXPECT_EQ(set.rank(members[rank]), rank);
    EXPECT_EQ(set.select(rank), members[rank]);
  }
  EXPECT_EQ(set.select(members.size()), 640);
}

TEST(ThreadPool, RunsEveryItemOfNestedLoopsOnce) {
  ThreadPool pool(4);
  std::vector<std::atomic<int>> calls(1000);
  pool.for_ranges(calls.size(), 33, [&](Range range) {
    pool.for_each(range.size(), [&](size_t i) { ++calls[range.begin + i]; });
  });
  for (const auto& count : calls) EXPECT_EQ(count, 1);
}

TEST(ThreadPool, RethrowsTheLowestFailure) {
  ThreadPool pool(4);
  const auto body = [](size_t i) { require(i < 17, ErrorCode::kInternal, "item ", i, "."); };
  for (int round = 0; round < 200; ++round) {
    EXPECT_THAT([&] { pool.for_each(100, body); }, FailsWith(ErrorCode::kInternal, "item 17."));
  }
}

TEST(ThreadPool, AThreadLeavesAnOlderLoopForAnUrgentOne) {
  ThreadPool pool(2);
  std::array<Gate, 2> old_started;
  Gate urgent_started;
  Gate helped;
  // Items 0 and 1 hold the old loop's caller and the pool's thread. Then only the latter goes on.
  const std::jthread old_caller([&] {
    pool.for_each(3, [&](size_t i) {
      if (i < 2) old_started.at(i).open();
      (i == 1 ? urgent_started : helped).wait();
    });
  });
  for (Gate& gate : old_started) gate.wait();
  const ThreadPool::Urgency urgency(true);
  EXPECT_NO_THROW(pool.for_each(2, [&](size_t i) {
    (i == 0 ? urgent_started : helped).open();
    helped.wait();
  }));
}

TEST(HostMemory, IsTheLeastLimitAboveTheProcess) {
  const TempDir root;
  const auto put = [&](const std::string& path, const char* text) {
    create_directories((root / path).parent_path());
    write_file(root / path, text);
  };
  const uint64_t machine = host_memory(root.path());
  put("proc/self/cgroup", "0::/system.slice/cuzk.service\n");
  put("sys/fs/cgroup/system.slice/cuzk.service/memory.max", "max\n");
  EXPECT_EQ(host_memory(root.path()), machine);
  put("sys/fs/cgroup/system.slice/memory.max", "8000\n");
  EXPECT_EQ(host_memory(root.path()), 8000);
  put("sys/fs/cgroup/system.slice/cuzk.service/memory.high", "7000\n");
  EXPECT_EQ(host_memory(root.path()), 7000);

  put("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/docker/a:b\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9000\n");
  EXPECT_EQ(host_memory(root.path()), 9000);
}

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
