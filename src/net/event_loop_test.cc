#include "net/event_loop.h"

#include <sys/eventfd.h>

#include "net/descriptor.h"
#include "support/gate.h"
#include "support/manual_clock.h"
#include "support/testing.h"

namespace cuzk {
namespace {

TEST(EventLoop, RunsTimersInTheOrderOfItsClock) {
  ManualClock clock;
  EventLoop loop(clock);
  std::string order;
  std::map<char, EventLoop::Timer> timers;
  loop.run([&] {
    for (const auto& [name, hours] : {std::pair('a', 3), {'b', 1}, {'c', 1}, {'d', 2}, {'e', 9}}) {
      timers.try_emplace(name, loop, [&order, own = name] { order += own; });
      timers.at(name).set(std::chrono::hours(hours));
    }
    timers.erase('d');
  });
  clock.advance(std::chrono::hours(4));
  std::string seen;
  eventually([&] {
    loop.run([&] { seen = order; });
    return !seen.empty();
  });
  EXPECT_EQ(seen, "bca");
  loop.run([&] { timers.clear(); });
}

TEST(EventLoop, CallsAWatchWhileItIsReadyEvenBesideATimerThatIsAlwaysDue) {
  EventLoop loop;
  const Descriptor ready(eventfd(1, EFD_CLOEXEC));
  std::optional<EventLoop::Timer> busy;
  std::optional<EventLoop::Watch> watch;
  int calls = 0;
  Gate ended;
  loop.run([&] {
    busy.emplace(loop, [&] { busy->set(); }).set();
    watch.emplace(loop, ready.get(), [&] {
      if (++calls == 1) return watch->pause(Milliseconds(1));
      require(calls == 3, ErrorCode::kInternal, "a callback may throw");
      busy.reset();
      watch.reset();
      ended.open();
    });
  });
  ended.wait();
  loop.run([&] { EXPECT_EQ(calls, 3); });
}

TEST(EventLoop, PassesOnWhatARunThrowsAndItsMailboxOutlivesIt) {
  std::optional<EventLoop> loop(std::in_place);
  const auto nested = [&] { loop->run([] { fail(ErrorCode::kIo, "inner"); }); };
  EXPECT_THAT([&] { loop->run(nested); }, FailsWith(ErrorCode::kIo, "inner"));
  const auto mailbox = loop->mailbox();
  loop.reset();
  const auto held = std::make_shared<int>();
  mailbox->post([held] { FAIL(); });
  EXPECT_EQ(held.use_count(), 1);
}

}  // namespace
}  // namespace cuzk
