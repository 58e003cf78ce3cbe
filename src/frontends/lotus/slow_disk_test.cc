// A disk that stalls under the worker's folder must not hold up its loop, which also serves PoSts.
#include <fcntl.h>

#include "frontends/lotus/call_store.h"
#include "support/lotus_fixture.h"
#include "support/raw_socket.h"

namespace {

struct Stall {
  cuzk::Gate began;
  cuzk::Gate may_end;
};
std::atomic<Stall*> next_write = nullptr;
std::atomic<Stall*> next_removal = nullptr;

void stall_once(std::atomic<Stall*>& next) {
  Stall* stall = next.exchange(nullptr);
  if (stall == nullptr) return;
  stall->began.open();
  stall->may_end.wait();
}

}  // namespace

// These take the place of the C library's sync_file_range, which is only a hint, and its remove.
int stalling_hint(int, off_t, off_t, unsigned) asm("sync_file_range");
int stalling_remove(const char*) asm("remove");

int stalling_hint(int /*file*/, off_t /*offset*/, off_t /*count*/, unsigned /*flags*/) {
  stall_once(next_write);
  return 0;
}

int stalling_remove(const char* path) {
  stall_once(next_removal);
  return unlink(path) == 0 ? 0 : errno == EISDIR ? rmdir(path) : -1;
}

namespace cuzk::lotus {
namespace {

class SlowDisk : public LotusTest {
 protected:
  void TearDown() override { stop(); }

  Stall write_;
  Stall removal_;
};

TEST_F(SlowDisk, ACallThatIsAbandonedDuringAWriteIsDeletedWhileHeartbeatsGoOn) {
  std::string piece =
      rpc_call(sealing_method(ProofKind::kSnap), {sealing_params(job_for(kSnap).request)});
  piece.resize(InputChecksum::kPieceBytes, ' ');
  start();
  const Url url = Url::parse(miner_.worker("seal"));
  next_write = &write_;
  {
    const RawSocket caller = RawSocket::connect_to(url.port);
    ASSERT_TRUE(caller.write(concat("POST ", url.path, " HTTP/1.1\r\nHost: worker\r\n",
                                    "Authorization: Bearer ", MockMiner::kCallerToken,
                                    "\r\nContent-Length: ", 2 * piece.size(), "\r\n\r\n", piece)));
    write_.began.wait();
  }
  wait_until([&] { return !lost_calls().empty(); });
  let_heartbeats_pass();
  EXPECT_TRUE(holds_a_call());
  next_removal = &removal_;
  write_.may_end.open();
  removal_.began.wait();
  let_heartbeats_pass();
  removal_.may_end.open();
  wait_until([&] { return !holds_a_call(); });
}

}  // namespace
}  // namespace cuzk::lotus
