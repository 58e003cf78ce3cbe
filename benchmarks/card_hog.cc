// Stands in for another program on card 0: takes and frees some memory, again and again.
#include <iostream>

#include "cuda/memory/memory.h"

int main(int argc, char** argv) try {
  using namespace cuzk;
  require(argc == 4, ErrorCode::kInvalidInput, "usage: cuzk-card-hog MIB ROUNDS SECONDS_HELD");
  const size_t bytes = std::stoul(argv[1]) << 20;
  const gpu::Card card = gpu::Card::find(0);
  card.start();
  size_t least_free = SIZE_MAX;
  for (size_t round = std::stoul(argv[2]); round > 0; --round) {
    {
      const gpu::Array<uint8_t> taken(bytes);
      least_free = std::min(least_free, card.memory().free);
      sleep_for(Milliseconds(1000 * std::stod(argv[3])), {});
    }
    sleep_for(std::chrono::milliseconds(300), {});
  }
  std::cout << "another program took " << format_bytes(bytes) << ' ' << argv[2]
            << " times, leaving as little as " << format_bytes(least_free) << '\n';
} catch (const std::exception& error) {
  std::cerr << "cuzk-card-hog: " << error.what() << '\n';
  return 1;
}
