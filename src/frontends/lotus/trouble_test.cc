// Trouble on the worker's own side: its name service, its memory, and its way to the miner.
#include <netdb.h>

#include "support/lotus_fixture.h"

namespace {

constexpr std::string_view kStorageName = "storage.test";
std::atomic<int> name_status = 0;  // What a lookup of that name fails with, if it does.
std::atomic<int> failed_lookups = 0;
// Once the worker's loop has met that name, this many of its allocations of 4 KiB or more succeed,
// and the next one fails. None fails if it is negative.
std::atomic<int> allocations_left = -1;
std::atomic<bool> is_reading = false;
thread_local bool is_workers_loop = false;

}  // namespace

// The linker sends this program's calls of these two functions through the wrappers.
int real_getaddrinfo(const char*, const char*, const addrinfo*,
                     addrinfo**) asm("__real_getaddrinfo");
int wrapped_getaddrinfo(const char*, const char*, const addrinfo*,
                        addrinfo**) asm("__wrap_getaddrinfo");
void* real_new(size_t) asm("__real__Znwm");
void* wrapped_new(size_t) asm("__wrap__Znwm");

int wrapped_getaddrinfo(const char* name, const char* port, const addrinfo* hints,
                        addrinfo** found) {
  if (name == nullptr || name != kStorageName) return real_getaddrinfo(name, port, hints, found);
  if ((hints->ai_flags & AI_NUMERICHOST) != 0) {
    is_reading = is_workers_loop = true;
    return EAI_NONAME;
  }
  const int status = name_status;
  if (status == 0) return real_getaddrinfo("127.0.0.1", port, hints, found);
  ++failed_lookups;
  return status;
}

void* wrapped_new(size_t bytes) {
  const bool counts = is_workers_loop && bytes >= 4096 && is_reading && allocations_left >= 0;
  if (counts && allocations_left.fetch_sub(1) == 0) throw std::bad_alloc();
  return real_new(bytes);
}

namespace cuzk::lotus {
namespace {

using testing::EndsWith;

class Trouble : public LotusTest {
 protected:
  // The first sector is on a storage host that has a name.
  Trouble() {
    name_status = failed_lookups = 0;
    allocations_left = -1;
    miner_.store_sectors(job_.request);
    miner_.change([&](auto& miner) {
      miner.sectors.at(call_.sectors[0].number).storage = {
          concat("http://", kStorageName, ':', miner_.address().url.port, "/good")};
    });
  }

  std::string ask() const {
    return MockMiner::ask(miner_.worker("window"), "GenerateWindowPoSt", post_params(call_));
  }

  static constexpr const char* kProved = R"(,"Skipped":null})";
  const Submission job_ = job_for(kWindow);
  const PostCall call_ = post_call_of(job_.request);
};

TEST_F(Trouble, NoSectorIsSkippedForANameServiceThatFailsForAWhile) {
  for (const int status : {EAI_AGAIN, EAI_NONAME, EAI_MEMORY}) {
    stop();  // A new worker knows no earlier answer for the name.
    start();
    name_status = status;
    failed_lookups = 0;
    auto answer = std::async(std::launch::async, [&] { return ask(); });
    wait_until([] { return failed_lookups >= 2; });
    name_status = 0;
    EXPECT_THAT(answer.get(), EndsWith(kProved)) << gai_strerror(status);
  }
}

TEST_F(Trouble, AHostThatHasLostItsNameLosesOnlyItsOwnSector) {
  name_status = EAI_NONAME;
  settings_.read_timeout = std::chrono::seconds(3);
  start();
  EXPECT_THAT(ask(), EndsWith(R"("Skipped":[)" +
                              sector_json({call_.miner, call_.sectors[0].number}) + "]}"));
  EXPECT_GE(failed_lookups, 2);
}

// Each round fails a later allocation, until a PoSt needs no more than are allowed.
TEST_F(Trouble, APostIsAnsweredWhereverItsLoopRunsOutOfMemory) {
  start();
  int proved = 0;
  for (int allowed = 0; allocations_left < 0; ++allowed) {
    is_reading = false;
    allocations_left = allowed;
    try {
      EXPECT_THAT(ask(), EndsWith(kProved)) << allowed;
      ++proved;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("closed the connection")) << allowed;
    }
  }
  allocations_left = -1;
  EXPECT_GT(proved, 2);
}

// A stranger's call would have had its answer after ten seconds.
TEST_F(Trouble, ASealingCallWaitsUntilItsTokenCanBeChecked) {
  write_fake_key(folder_.path(), kSnap);
  start();
  const std::string url = miner_.worker("seal");
  stop();
  miner_.change([](auto& miner) { miner.is_up = false; });
  start();
  auto answer = std::async(std::launch::async, [&] { return MockMiner::ask(url, "Paths"); });
  EXPECT_EQ(answer.wait_for(std::chrono::seconds(11)), std::future_status::timeout);
  miner_.change([](auto& miner) { miner.is_up = true; });
  EXPECT_EQ(answer.get(), "[]");
}

}  // namespace
}  // namespace cuzk::lotus
