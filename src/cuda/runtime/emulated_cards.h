// Lets a test choose the emulated cards, and step in while they work. Only the emulation has it.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace cuzk::gpu {

// While one exists, the machine has these cards in place of its one card of 5 GiB. No thread may
// use a card while it is made or destroyed.
class EmulatedCards {
 public:
  // Called with the card's ordinal whenever a thread waits for a stream. It may block or throw.
  using Hook = std::function<void(int ordinal)>;

  explicit EmulatedCards(Hook on_wait, const std::vector<size_t>& bytes = {kUsualBytes});
  EmulatedCards(const EmulatedCards&) = delete;
  EmulatedCards& operator=(const EmulatedCards&) = delete;
  ~EmulatedCards();

  // Has the hook called before each allocation of a card's memory, until the cards are gone.
  static void before_allocating(Hook hook);
  // Likewise before host memory is pinned.
  static void before_pinning(Hook hook);

  // Whether the streams of every card have done all the work that they were given.
  static bool are_idle();

  static constexpr size_t kUsualBytes = size_t{5} << 30;
};

}  // namespace cuzk::gpu
