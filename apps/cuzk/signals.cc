#include "cuzk/signals.h"

#include <csignal>
#include <cstdlib>
#include <thread>

namespace cuzk {

std::stop_token stop_on_signal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const std::stop_source source;
  std::thread([signals, source] {
    int number = 0;
    sigwait(&signals, &number);
    source.request_stop();
    sigwait(&signals, &number);
    std::_Exit(128 + number);
  }).detach();
  return source.get_token();
}

}  // namespace cuzk
