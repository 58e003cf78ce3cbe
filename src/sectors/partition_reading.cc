#include "sectors/partition_reading.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"

namespace cuzk {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMinersPlace = 0;
// All the copies of a sector are asked within this time if the first ones are silent.
constexpr Milliseconds kTimeToAskAllCopies = 1500ms;
constexpr Milliseconds kFirstPause = 50ms;
constexpr Milliseconds kLongestPause = 4s;

// Multiples of the golden ratio spread evenly, so any run of this order covers the whole range.
std::vector<size_t> scattered(size_t count) {
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [](uint64_t index) { return index * 0x9e3779b97f4a7c15; });
  return order;
}

}  // namespace

ReadLimits within_an_epoch(ReadLimits limits) {
  limits.in_all = std::min<Milliseconds>(limits.in_all, 15s);
  limits.per_sector = std::min(limits.per_sector, limits.in_all);
  return limits;
}

PartitionReading::PartitionReading(size_t sectors, const std::vector<std::string>& places,
                                   const ReadLimits& limits, Milliseconds now)
    : limits_(limits),
      ends_at_(now + limits.in_all),
      sectors_(sectors),
      places_(1),
      unsettled_(sectors) {
  for (const size_t sector : scattered(sectors)) {
    if (!places.empty()) {
      set_sources(sector, {places[sector]}, now);
      continue;
    }
    sectors_[sector].sources = {sources_.size()};
    sources_.push_back({.sector = sector, .place = kMinersPlace});
    release_next(sector, now);
  }
}

void PartitionReading::set_sources(size_t sector, const std::vector<std::string>& places,
                                   Milliseconds now) {
  sectors_[sector] = {};
  for (size_t copy = 0; copy < places.size(); ++copy) {
    const auto [named, is_new] = place_named_.try_emplace(places[copy], places_.size());
    if (is_new) places_.emplace_back();
    sectors_[sector].sources.push_back(sources_.size());
    sources_.push_back({.sector = sector, .place = named->second, .copy = copy});
  }
  if (places.size() > 1) with_spares_.insert(sector);
  release_next(sector, now);
}

void PartitionReading::release_next(size_t sector, Milliseconds now) {
  const size_t id = sectors_[sector].sources.at(sectors_[sector].released++);
  sources_[id].state = State::kQueued;
  sources_[id].queued_at = now;
  places_[sources_[id].place].queue.push_back(id);
}

void PartitionReading::end(size_t id) {
  if (sources_[id].state == State::kAsked) step_.dropped.push_back(id);
  sources_[id].state = State::kEnded;
  active_.erase(id);
  Sector& sector = sectors_[sources_[id].sector];
  const auto has_ended = [this](size_t one) { return sources_[one].state == State::kEnded; };
  if (sector.is_settled || !std::ranges::all_of(sector.sources, has_ended)) return;
  sector.is_settled = true;
  --unsettled_;
}

void PartitionReading::located(size_t id, const std::vector<std::string>& places,
                               Milliseconds now) {
  if (sources_[id].state != State::kAsked) return;
  arrived(id, now);
  set_sources(sources_[id].sector, places, now);
  end(id);
}

void PartitionReading::heard(size_t id, Milliseconds when) { sources_[id].heard_at = when; }

void PartitionReading::arrived(size_t id, Milliseconds now) {
  Source& source = sources_[id];
  if (source.state != State::kAsked) return;
  source.state = State::kChecking;
  Place& place = places_[source.place];
  place.answered_at = now;
  place.slowest = std::max(place.slowest, now - source.asked_at);
  place.losses = 0;
}

bool PartitionReading::passed(size_t id) {
  if (sources_[id].state != State::kChecking) return false;
  Sector& sector = sectors_[sources_[id].sector];
  sector.is_read = true;
  for (const size_t one : sector.sources) end(one);
  return true;
}

void PartitionReading::failed(size_t id, ReadFailure failure, Milliseconds now) {
  Source& source = sources_[id];
  if (source.state != State::kAsked && source.state != State::kChecking) return;
  Place& place = places_[source.place];
  const Verdict verdict = failure.verdict;
  const bool may_pass = limits_.asks_again && !failure.is_lasting;
  // A try that the end of all reading has cut short says less than the one before it.
  if (!source.failure || now < ends_at_ || verdict == Verdict::kEvidence) {
    source.failure = std::move(failure);
  }
  source.state = State::kPausing;
  source.pause =
      std::min({std::max(kFirstPause, 2 * source.pause), kLongestPause, limits_.per_sector / 16});
  source.due_at = now + source.pause;
  source.had_our_trouble |= verdict == Verdict::kOurs;
  source.is_spent = verdict == Verdict::kEvidence;
  if (verdict == Verdict::kTheirsForNow) {
    source.spent += now - source.heard_at;
    // The margin is for rounding, so that a read which has timed out is not tried again.
    source.is_spent = source.spent >= limits_.per_sector * 0.9999;
    source.spent += source.pause;
    if (source.is_spent && place.losses++ == 0) place.first_loss_at = now;
    place.last_cause = source.failure->cause;
  } else {
    place.losses = 0;
  }
  if (source.is_spent || !may_pass) end(id);
}

PartitionReading::Step PartitionReading::advance(Milliseconds now) {
  step_.wake_at = now + limits_.in_all;
  wake_by(ends_at_, now);
  if (now >= ends_at_) {
    give_up_the_rest();
  } else {
    give_up_dead_places(now);
    release_spares(now);
    count_reads(now);
    start_reads(now);
  }
  return std::exchange(step_, {});
}

void PartitionReading::wake_by(Milliseconds time, Milliseconds now) {
  if (time > now) step_.wake_at = std::min(step_.wake_at, time);
}

// A read that is under way reaches its own limit now, and its driver will say why it failed.
void PartitionReading::give_up_the_rest() {
  for (size_t id = 0; id < sources_.size(); ++id) {
    const State state = sources_[id].state;
    if (state == State::kSpare || state == State::kQueued || state == State::kPausing) end(id);
  }
}

void PartitionReading::give_up_dead_places(Milliseconds now) {
  for (size_t index = kMinersPlace + 1; index < places_.size(); ++index) {
    Place& place = places_[index];
    if (place.losses < limits_.at_once) continue;
    wake_by(place.first_loss_at + limits_.per_sector, now);
    if (now < place.first_loss_at + limits_.per_sector) continue;
    std::deque<size_t> rest = std::exchange(place.queue, {});
    for (const size_t id : active_) {
      if (sources_[id].place == index && sources_[id].state != State::kChecking) rest.push_back(id);
    }
    for (const size_t id : rest) {
      if (sources_[id].state == State::kEnded) continue;
      sources_[id].is_spent = true;
      sources_[id].failure = {
          Verdict::kTheirsForNow,
          concat("its storage has stopped answering for any sector: ", place.last_cause)};
      end(id);
    }
  }
}

// A copy on a place that is merely busy is waited for, since a second read would add to the load.
void PartitionReading::release_spares(Milliseconds now) {
  std::erase_if(with_spares_, [&](size_t index) {
    const Sector& sector = sectors_[index];
    const Milliseconds delay =
        std::min(kTimeToAskAllCopies, limits_.per_sector / 4) / (sector.sources.size() - 1);
    while (!sector.is_settled && sector.released < sector.sources.size()) {
      const Source& last = sources_[sector.sources[sector.released - 1]];
      const Place& place = places_[last.place];
      Milliseconds due = std::max(last.queued_at, place.answered_at.value_or(last.queued_at));
      due += delay;
      if (last.state == State::kAsked) due = std::min(due, last.asked_at + patience_with(place));
      if (!last.failure && last.state == State::kChecking) return false;
      wake_by(due, now);
      if (!last.failure && now < due) return false;
      release_next(index, now);
    }
    return true;
  });
}

// More reads make a host that is merely slow slower still. So a read is taken for stuck only when
// it has lasted far longer than the place's answers have.
Milliseconds PartitionReading::patience_with(const Place& place) const {
  const Milliseconds most = limits_.per_sector / 2;
  return std::min(limits_.patience,
                  place.answered_at ? std::clamp(4 * place.slowest, most / 5, most) : most);
}

void PartitionReading::count_reads(Milliseconds now) {
  for (Place& place : places_) place.open = place.held = place.unanswered = 0;
  for (const size_t id : active_) {
    const Source& source = sources_[id];
    Place& place = places_[source.place];
    if (source.state == State::kAsked && place.answered_at <= source.heard_at) {
      const bool is_first = place.unanswered++ == 0;
      if (is_first || source.heard_at < place.silent_since) place.silent_since = source.heard_at;
    }
    const bool is_pausing = source.state == State::kPausing;
    if (is_pausing) wake_by(source.due_at, now);
    // A sector that the miner cannot find says nothing about the next one.
    if (is_pausing && !source.copy) continue;
    if (source.state != State::kChecking) {
      const Milliseconds stuck_at =
          (is_pausing ? source.first_asked_at : source.heard_at) + patience_with(place);
      wake_by(stuck_at, now);
      if (now >= stuck_at) continue;
    }
    ++place.held;
    if (!is_pausing) ++place.open;
  }
}

// A place that has answered none of its latest reads may have stalled, and reads that we piled on
// it would all be slow afterwards. So until one has run out of time, it gets only one more than
// `at_once` each time that our patience ends.
size_t PartitionReading::room_on(const Place& place, Milliseconds now) {
  if (place.unanswered == 0 || place.losses > 0) return SIZE_MAX;
  const Milliseconds patience = patience_with(place);
  Milliseconds next = place.silent_since + patience;
  size_t most = limits_.at_once;
  for (; now >= next && most < sources_.size(); next += patience) ++most;
  wake_by(next, now);
  return most - std::min(most, place.unanswered);
}

// A place may have its share even while others that hang hold more than theirs. That has a limit,
// since every sector may lie in a folder of its own.
void PartitionReading::start_reads(Milliseconds now) {
  size_t open = 0;
  size_t held = 0;
  size_t busy_places = 0;
  for (Place& place : places_) {
    place.room = room_on(place, now);
    open += place.open;
    held += place.held;
    busy_places += place.held > 0 || !place.queue.empty() ? 1 : 0;
  }
  const size_t share = std::max<size_t>(1, limits_.at_once / std::max<size_t>(1, busy_places));
  const auto has_room = [&](size_t in_all, size_t on_place) {
    return in_all < (on_place < share ? 4 : 1) * limits_.at_once;
  };
  for (const size_t id : active_) {
    const Source& source = sources_[id];
    if (source.state != State::kPausing || now < source.due_at) continue;
    if (!has_room(open, places_[source.place].open)) continue;
    ask(id, now);
    ++open;
  }
  for (;; ++held) {
    Place* next = nullptr;
    for (Place& place : places_) {
      std::deque<size_t>& queue = place.queue;
      while (!queue.empty() && sources_[queue.front()].state == State::kEnded) queue.pop_front();
      if (queue.empty() || place.room == 0) continue;
      if (next == nullptr || place.held < next->held) next = &place;
    }
    if (next == nullptr || !has_room(held, next->held)) return;
    const size_t id = next->queue.front();
    next->queue.pop_front();
    ++next->held;
    --next->room;
    sources_[id].first_asked_at = now;
    active_.insert(id);
    ask(id, now);
  }
}

void PartitionReading::ask(size_t id, Milliseconds now) {
  Source& source = sources_[id];
  source.state = State::kAsked;
  source.asked_at = source.heard_at = now;
  ++places_[source.place].open;
  wake_by(now + patience_with(places_[source.place]), now);
  const Milliseconds left = std::max(limits_.per_sector - source.spent, limits_.per_sector / 4);
  step_.asks.push_back({id, source.sector, source.copy, std::min(left, ends_at_ - now)});
}

std::map<size_t, ReadFailure> PartitionReading::failures() const {
  std::map<size_t, ReadFailure> all;
  const Source* hindered = nullptr;
  for (size_t index = 0; index < sectors_.size(); ++index) {
    if (sectors_[index].is_read) continue;
    ReadFailure& whole = all[index] = {Verdict::kEvidence};
    for (const size_t id : sectors_[index].sources) {
      const Source& source = sources_[id];
      ReadFailure one = source.failure.value_or(ReadFailure{
          Verdict::kTheirsForNow, "the time for reading ran out before it could be asked for"});
      if (source.had_our_trouble && !source.is_spent) {
        if (hindered == nullptr || one.verdict == Verdict::kOurs) hindered = &source;
        one.verdict = Verdict::kOurs;
      }
      whole.verdict = std::max(whole.verdict, one.verdict);
      whole.cause += (whole.cause.empty() ? "" : "; ") + one.cause;
    }
  }
  if (hindered != nullptr && all.size() == sectors_.size()) {
    fail(ErrorCode::kIo, "no sector could be read, for a reason that is not the storage's: ",
         hindered->failure->cause);
  }
  return all;
}

}  // namespace cuzk
