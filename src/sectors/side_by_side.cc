#include "sectors/side_by_side.h"

#include "base/error.h"

namespace cuzk {
namespace {

// A sector's two folders may be on different mounts, and it needs both.
std::vector<std::string> places_of(std::span<const SectorRead> reads) {
  std::vector<std::string> places;
  for (const SectorRead& read : reads) {
    places.push_back(concat(read.files.sealed.parent_path(),
                            (read.files.cache / "").parent_path().parent_path()));
  }
  return places;
}

template <class Body>
std::optional<ReadFailure> judged(const SectorRead& read, const Body& body) try {
  body();
  return std::nullopt;
} catch (const std::exception& error) {
  return ReadFailure{verdict_on_files(error, read.files.cache), error.what(), is_lasting(error)};
}

// It is shared with the reading threads, since an abandoned one outlives read_side_by_side.
class SectorReaders : public std::enable_shared_from_this<SectorReaders> {
 public:
  SectorReaders(std::span<const SectorRead> reads, const ReadLimits& limits, const Clock& clock)
      : reads_(reads),
        clock_(clock),
        reading_(reads.size(), places_of(reads), limits, clock.now()),
        outcomes_(reads.size()) {}

  // Hashes what has been read, until every sector is settled. Several threads run this at once.
  void work() {
    std::unique_lock lock(mutex_);
    while (true) {
      const Milliseconds wake_at = advance();
      if (reading_.is_done()) return changed_.notify_all();
      if (unhashed_.empty()) {
        changed_.wait_for(lock, clock_.nap_before(wake_at));
        continue;
      }
      const Unhashed next = std::move(unhashed_.front());
      unhashed_.pop_front();
      if (!unhashed_.empty()) changed_.notify_one();
      lock.unlock();
      const auto failure = judged(reads_[next.ask.sector],
                                  [&] { outcomes_[next.ask.sector].element = next.hash(); });
      lock.lock();
      if (failure) {
        reading_.failed(next.ask.id, *failure, clock_.now());
      } else {
        reading_.passed(next.ask.id);
      }
    }
  }

  std::vector<SectorOutcome> finish() {
    const std::lock_guard lock(mutex_);
    for (const auto& [sector, failure] : reading_.failures()) outcomes_[sector].failure = failure;
    return std::move(outcomes_);
  }

 private:
  using Watch = std::shared_ptr<ReadWatch>;
  struct Unhashed {
    PartitionReading::Ask ask;
    SectorHashing hash;
  };

  // Only silence uses up a read's time. After a stall many reads share the storage, and each is
  // slow.
  Milliseconds deadline_of(Milliseconds heard_at, const PartitionReading::Ask& ask) const {
    return std::min(heard_at + ask.time_limit, reading_.ends_at());
  }

  // Returns when it must be called again. It needs the lock.
  Milliseconds advance() {
    const Milliseconds now = clock_.now();
    std::erase_if(running_, [&](const auto& entry) {
      const auto& [watch, ask] = entry;
      const Milliseconds heard_at = watch->heard_at();
      reading_.heard(ask.id, std::min(heard_at, now));
      if (now < deadline_of(heard_at, ask)) return false;
      reading_.failed(
          ask.id,
          {Verdict::kTheirsForNow,
           concat(watch->current_file(), " was still being read after ",
                  ask.time_limit.count() / 1000, " s; its storage is hung or too slow")},
          now);
      return true;
    });
    const PartitionReading::Step step = reading_.advance(now);
    std::erase_if(running_, [&](const auto& entry) {
      return std::ranges::count(step.dropped, entry.second.id) > 0;
    });
    Milliseconds wake_at = step.wake_at;
    for (const PartitionReading::Ask& ask : step.asks) {
      if (const auto failure = judged(reads_[ask.sector], [&] { start(ask); })) {
        reading_.failed(ask.id, *failure, now);
        wake_at = now;
      }
    }
    for (const auto& [watch, ask] : running_) {
      wake_at = std::min(wake_at, deadline_of(watch->heard_at(), ask));
    }
    return wake_at;
  }

  void start(const PartitionReading::Ask& ask) {
    const Watch watch = std::make_shared<ReadWatch>(clock_);
    std::thread([self = shared_from_this(), read = reads_[ask.sector], watch] {
      SectorHashing hash;
      const auto failure = judged(read, [&] { hash = read.read(*watch); });
      self->end(watch, std::move(hash), failure);
    }).detach();
    running_.emplace(watch, ask);
  }

  void end(const Watch& watch, SectorHashing hash, const std::optional<ReadFailure>& failure) {
    const std::lock_guard lock(mutex_);
    const auto entry = running_.extract(watch);
    if (!entry) return;  // It was abandoned.
    const PartitionReading::Ask& ask = entry.mapped();
    reading_.heard(ask.id, watch->heard_at());
    if (failure) {
      reading_.failed(ask.id, *failure, clock_.now());
    } else {
      reading_.arrived(ask.id, clock_.now());
      unhashed_.push_back({ask, std::move(hash)});
    }
    changed_.notify_one();
  }

  const std::span<const SectorRead> reads_;
  const Clock& clock_;
  std::mutex mutex_;
  std::condition_variable changed_;
  PartitionReading reading_;
  std::map<Watch, PartitionReading::Ask> running_;
  std::deque<Unhashed> unhashed_;
  std::vector<SectorOutcome> outcomes_;
};

}  // namespace

std::vector<SectorOutcome> read_side_by_side(std::span<const SectorRead> reads,
                                             const ReadLimits& limits, ThreadPool& pool,
                                             const Clock& clock) {
  const auto readers = std::make_shared<SectorReaders>(reads, limits, clock);
  // With few sectors, the pool's other threads stay free to help with the hashing of each.
  pool.for_each(std::min(pool.size(), reads.size()), [&](size_t /*turn*/) { readers->work(); });
  return readers->finish();
}

}  // namespace cuzk
