#include "sectors/side_by_side.h"

#include <deque>
#include <map>

#include "base/error.h"

namespace cuzk {
namespace {

// A read that has ended. If it failed or ran out of time, `hash` throws the reason.
struct EndedRead {
  size_t index;
  SectorHashing hash;
};

// It is shared with the reading threads, since an abandoned one outlives read_side_by_side.
class SectorReaders : public std::enable_shared_from_this<SectorReaders> {
 public:
  SectorReaders(std::span<const SectorRead> reads, const ReadLimits& limits, const Clock& clock)
      : reads_(reads), limits_(limits), clock_(clock) {}

  // Starts as many reads as the limits allow, and waits for any one of them to end.
  EndedRead next() {
    std::unique_lock lock(mutex_);
    for (;;) {
      abandon_overdue();
      for (size_t counted = ended_.size() + count_answering();
           counted < limits_.at_once && started_ < reads_.size(); ++counted) {
        start_one();
      }
      if (!ended_.empty()) break;
      read_ended_.wait_for(lock, std::min(limits_.patience, limits_.per_sector) / 4);
    }
    EndedRead read = std::move(ended_.front());
    ended_.pop_front();
    return read;
  }

 private:
  struct Running {
    std::shared_ptr<ReadWatch> watch;
    Milliseconds deadline;
  };

  size_t count_answering() const {
    return std::ranges::count_if(running_, [&](const auto& entry) {
      return entry.second.watch->idle_time() < limits_.patience;
    });
  }

  void abandon_overdue() {
    // The reads started in the order of their indices, so the first is the oldest.
    while (!running_.empty() && clock_.now() >= running_.begin()->second.deadline) {
      const auto oldest = running_.extract(running_.begin());
      const std::string message =
          concat(oldest.mapped().watch->current_file(), " was still being read after ",
                 limits_.per_sector.count() / 1000, " s; its storage is hung or too slow");
      ended_.push_back(
          {oldest.key(), [message]() -> std::string { throw Error(ErrorCode::kIo, message); }});
    }
  }

  void start_one() {
    const auto watch = std::make_shared<ReadWatch>();
    const Milliseconds deadline = clock_.now() + limits_.per_sector;
    std::thread([self = shared_from_this(), index = started_, read = reads_[started_], watch] {
      SectorHashing hash;
      try {
        hash = read(*watch);
      } catch (...) {
        hash = [error = std::current_exception()]() -> std::string {
          std::rethrow_exception(error);
        };
      }
      self->end(index, std::move(hash));
    }).detach();
    running_.emplace(started_++, Running{watch, deadline});
  }

  void end(size_t index, SectorHashing hash) {
    const std::lock_guard lock(mutex_);
    if (running_.erase(index) == 0) return;  // It was abandoned.
    ended_.push_back({index, std::move(hash)});
    read_ended_.notify_one();
  }

  const std::span<const SectorRead> reads_;  // Only next() may use it.
  const ReadLimits limits_;
  const Clock& clock_;  // Only next() may use it.
  std::mutex mutex_;
  std::condition_variable read_ended_;
  size_t started_ = 0;
  std::map<size_t, Running> running_;
  std::deque<EndedRead> ended_;
};

}  // namespace

std::vector<SectorOutcome> read_side_by_side(std::span<const SectorRead> reads,
                                             const ReadLimits& limits, ThreadPool& pool,
                                             const Clock& clock) {
  const auto readers = std::make_shared<SectorReaders>(reads, limits, clock);
  std::vector<SectorOutcome> outcomes(reads.size());
  pool.for_each(reads.size(), [&](size_t /*turn*/) {
    const EndedRead read = readers->next();
    try {
      outcomes[read.index].element = read.hash();
    } catch (const Error& error) {
      outcomes[read.index].fault = error.what();
    }
  });
  return outcomes;
}

}  // namespace cuzk
