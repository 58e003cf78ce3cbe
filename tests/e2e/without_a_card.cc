// The daemon on a machine whose driver finds no card. With MACHINE=other-card it finds a card 0,
// and with MACHINE=no-driver there is no driver. Its one argument is the file of settings.
#include <iostream>

#include "cuda/runtime/cards.h"
#include "cuzk/program.h"

// The linker sends the calls of find_cuda_cards here.
cuzk::CudaCards find_no_cards() asm("__wrap__ZN4cuzk15find_cuda_cardsEv");
cuzk::CudaCards find_no_cards() {
  const char* variable = std::getenv("MACHINE");
  const std::string machine = variable != nullptr ? variable : "";
  if (machine == "other-card") return {{"another card"}, "12.4", "", {"GPU-0"}};
  if (machine == "no-driver") return {.driver = "0.0", .why_none = "no driver is installed"};
  return {.driver = "12.4", .why_none = "it fell off the bus"};
}

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  cuzk::run_daemon({.config = argv[1]}, cuzk::build_facts(), cuzk::make_daemon_backends);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
