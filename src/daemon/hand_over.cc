#include "daemon/hand_over.h"

namespace cuzk {
namespace {

// Once clients are sent away, their new calls wait for the next daemon. gRPC's clients give up on
// that after 20 s, and then fail every call at once. So sealing goes on here for at most this long.
constexpr Milliseconds kLongestLastWork = std::chrono::seconds(13);
// At most this much sealing work is planned for that time. The rest is a margin for a low estimate.
constexpr Milliseconds kLastWork = std::chrono::seconds(10);
// Clients are sent away while this many PoSts are unfinished, because under a steady stream of them
// there is always one. Each takes only seconds, once it has its key.
constexpr size_t kLastPosts = 2;

}  // namespace

void hand_over(Server& server, Milliseconds limit, const Clock& clock) {
  using enum Server::Sealing;
  const Milliseconds start = clock.now();
  server.treat_sealing_as(kPutOff);
  const size_t queued = server.unfinished().sealing;
  const bool is_drained = clock.wait_until(start + limit - std::min(limit / 8, kLastWork), [&] {
    const Server::Unfinished left = server.unfinished();
    return left.sealing == 0 && left.posts <= kLastPosts && left.posts_without_a_key == 0;
  });

  // Sending the clients away comes first, so that a refused call is retried at the next daemon.
  const Milliseconds sent_away = clock.now();
  server.send_away();
  const Milliseconds for_one = (sent_away - start) / std::max<size_t>(queued, 1);
  const bool has_time = is_drained && for_one * server.unfinished().put_off <= kLastWork;
  server.treat_sealing_as(has_time ? kTaken : kRefused);
  const auto have_left = [&] { return !server.expects_calls(); };
  if (clock.wait_until(std::min(sent_away + kLongestLastWork, start + limit), have_left)) return;
  server.drop_sealing();
  clock.wait_until(start + limit, have_left);
}

}  // namespace cuzk
