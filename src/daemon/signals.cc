#include "daemon/signals.h"

#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/log.h"

namespace cuzk {
namespace {

sigset_t set_of(std::initializer_list<int> numbers) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : numbers) sigaddset(&signals, number);
  return signals;
}

}  // namespace

std::stop_token stop_on_signal() {
  const sigset_t signals = set_of({SIGINT, SIGTERM});
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const std::stop_source source;
  std::thread([signals, source] {
    int number = 0;
    sigwait(&signals, &number);
    source.request_stop();
    // A supervisor may send one signal twice: to the process, and to its group.
    const Stopwatch since_first;
    do {
      sigwait(&signals, &number);
    } while (since_first.elapsed() < std::chrono::milliseconds(20));
    write_to_standard_error("cuzk: exiting at once after a second signal\n");
    exit_now(128 + number);
  }).detach();
  return source.get_token();
}

void hold_hangups() {
  const sigset_t signals = set_of({SIGHUP});
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

bool take_hangup() {
  const sigset_t signals = set_of({SIGHUP});
  const timespec no_wait{};
  return sigtimedwait(&signals, nullptr, &no_wait) == SIGHUP;
}

void exit_now(int status) {
  flush_lines();
  std::_Exit(status);
}

void exit_after(Milliseconds time, std::string why) {
  std::thread([time, line = "cuzk: exiting at once, since " + std::move(why) + '\n'] {
    sleep_for(time, {});
    write_to_standard_error(line);
    exit_now(1);
  }).detach();
}

}  // namespace cuzk
