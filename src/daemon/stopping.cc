#include "daemon/stopping.h"

#include <future>

#include "daemon/hand_over.h"

namespace cuzk {

void stop_serving(Server& server, Engine& engine, const StopPlan& plan,
                  const std::function<void()>& leave_miners) {
  const Stopwatch stopping;
  engine.expect_end_within(plan.grace);
  std::future<void> left = std::async(leave_miners);
  sleep_for(std::min(plan.delay, plan.grace), {});
  plan.hands_over ? server.treat_sealing_as(Server::Sealing::kPutOff) : engine.begin_stopping();
  left.get();
  if (plan.hands_over) hand_over(server, plan.grace - stopping.elapsed());
  engine.begin_stopping();
  // The engine closes once it has no job, and knows nothing of a PoSt that is still arriving.
  const Clock& clock = Clock::real();
  clock.wait_until(clock.now() + plan.grace - stopping.elapsed(), [&] {
    return server.unfinished().other_uploads == 0 && engine.counts().unfinished.empty();
  });
  engine.drain(plan.grace - stopping.elapsed());
}

}  // namespace cuzk
