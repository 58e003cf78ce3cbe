// Decides which copy of which sector to ask for next, and when to give a sector up.
//
// It is a pure state machine, with no thread, lock or clock. Lotus's reader and the file reader
// drive it: they call advance(), carry out what it returns, and report how each ask has ended.
//
// - A sector is faulty once each of its copies has given evidence or has used up its time. Only
//   trouble that is the storage's uses up that time.
// - Each place, which is a storage path or a folder, has a fair share of the reads, so one that
//   hangs delays no other.
// - Sectors are asked for in a scattered order. So the first ones of a place lie far apart on it,
//   and if none of them is answered, the rest of that place need not be waited for.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "base/timer.h"
#include "sectors/verdict.h"

namespace cuzk {

struct ReadLimits {
  // A copy may be silent or in trouble for this long. Its last try may add a quarter.
  Milliseconds per_sector = std::chrono::minutes(2);
  // Whatever is unread after this time is given up.
  Milliseconds in_all = std::chrono::minutes(10);
  // This many sectors are read, or wait to be hashed, at a time. lotus-worker reads as many, so
  // storage hosts see the load that they are used to.
  size_t at_once = 32;
  // A read that has been silent for this long, at most, no longer counts towards `at_once`.
  Milliseconds patience = std::chrono::seconds(2);
  // A PoSt waits for trouble to pass. A person at a terminal would rather hear of it at once.
  bool asks_again = false;
};

// Shortens the limits for a WinningPoSt, whose block is due 30 s after its election.
ReadLimits within_an_epoch(ReadLimits limits);

class PartitionReading {
 public:
  // The driver must end each ask, by located(), failed() or arrived(), once it has heard nothing of
  // it for its time limit, and at ends_at() at the latest.
  struct Ask {
    size_t id;  // It is used again when the same copy is asked for again.
    size_t sector;
    // This counts through the places that have the sector. Without it, the ask is for that list.
    std::optional<size_t> copy;
    Milliseconds time_limit;
  };
  struct Step {
    std::vector<Ask> asks;
    std::vector<size_t> dropped;  // These asks are no longer wanted, and need not be reported.
    Milliseconds wake_at;         // Call advance() again then, and after every report.
  };

  // `places` names the one place of each sector. If it is empty, the driver is asked for them.
  PartitionReading(size_t sectors, const std::vector<std::string>& places, const ReadLimits& limits,
                   Milliseconds now);

  Step advance(Milliseconds now);

  // `places` must not be empty. The likeliest to answer comes first.
  void located(size_t id, const std::vector<std::string>& places, Milliseconds now);
  // Says when the storage last showed progress. A driver that cannot see any need not call it.
  void heard(size_t id, Milliseconds when);
  // The bytes are here. Checking them has no time limit, and ends with passed() or failed().
  void arrived(size_t id, Milliseconds now);
  // Returns false if another copy of the sector has passed before.
  bool passed(size_t id);
  void failed(size_t id, ReadFailure failure, Milliseconds now);

  Milliseconds ends_at() const { return ends_at_; }
  bool is_done() const { return unsettled_ == 0; }
  // Once it is done, gives the sectors that were not read, by their index. Fails with kIo if our
  // own trouble kept us from reading any, since none of them is then known to be faulty.
  std::map<size_t, ReadFailure> failures() const;

 private:
  enum class State : uint8_t { kSpare, kQueued, kAsked, kPausing, kChecking, kEnded };

  // This is one copy of a sector, or the question of where its copies are.
  struct Source {
    size_t sector;
    size_t place;
    std::optional<size_t> copy;
    State state = State::kSpare;
    Milliseconds queued_at{};
    Milliseconds first_asked_at{};
    Milliseconds asked_at{};
    Milliseconds heard_at{};
    Milliseconds due_at{};
    Milliseconds pause{};
    Milliseconds spent{};  // The storage's trouble has used up this much of its time.
    std::optional<ReadFailure> failure;
    bool had_our_trouble = false;
    bool is_spent = false;  // It has given evidence, or has had all of its time.
  };
  struct Sector {
    std::vector<size_t> sources;
    size_t released = 0;  // The sources after these are spares, which are not asked yet.
    bool is_read = false;
    bool is_settled = false;
  };
  struct Place {
    std::deque<size_t> queue;
    std::optional<Milliseconds> answered_at;
    Milliseconds slowest{};  // This is the longest that an answer has taken.
    // Since its last answer, this many copies have used up their time, and the first did so then.
    size_t losses = 0;
    Milliseconds first_loss_at{};
    std::string last_cause;
    // advance() counts the reads that are under way, and those plus the ones that pause.
    size_t open = 0;
    size_t held = 0;
    // It also counts the reads heard of since the last answer, and notes the earliest such time.
    size_t unanswered = 0;
    Milliseconds silent_since{};
    size_t room = 0;  // At most this many more sectors may be asked for now.
  };

  void set_sources(size_t sector, const std::vector<std::string>& places, Milliseconds now);
  void release_next(size_t sector, Milliseconds now);
  void end(size_t id);
  Milliseconds patience_with(const Place& place) const;
  void wake_by(Milliseconds time, Milliseconds now);

  void give_up_the_rest();
  void give_up_dead_places(Milliseconds now);
  void release_spares(Milliseconds now);
  void count_reads(Milliseconds now);
  size_t room_on(const Place& place, Milliseconds now);
  void start_reads(Milliseconds now);
  void ask(size_t id, Milliseconds now);

  const ReadLimits limits_;
  const Milliseconds ends_at_;
  std::vector<Source> sources_;
  std::vector<Sector> sectors_;
  std::vector<Place> places_;  // The first stands for the miner, who knows where sectors are.
  std::map<std::string, size_t> place_named_;
  std::set<size_t> active_;       // These sources have been asked, and have not ended.
  std::set<size_t> with_spares_;  // These are sectors.
  size_t unsettled_;
  Step step_{};
};

}  // namespace cuzk
