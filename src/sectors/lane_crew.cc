#include "sectors/lane_crew.h"

#include <atomic>
#include <bit>
#include <iomanip>

#include "base/error.h"
#include "sectors/node_io.h"

namespace cuzk {
namespace {

// With eleven layers, the lanes take 777 MiB of a card, and as much pinned memory.
constexpr size_t kMostLanes = 16;
constexpr size_t kLeavesWithLayers = size_t{1} << 17;
constexpr size_t kLeavesOfOneFile = size_t{1} << 18;
constexpr size_t kFewestLeaves = 64;

// A spinning disk is slower than this, and reads from memory or flash are faster.
constexpr double kSlowBytesPerMs = 400e3;

// Notes how far a pass has come, at most once in five seconds.
class PassProgress {
 public:
  PassProgress(const Notes& note, const std::string& title, size_t pieces)
      : note_(note), title_(title), pieces_(pieces) {}

  void advance() {
    const std::lock_guard lock(mutex_);
    const size_t percent = ++done_ * 100 / pieces_;
    if (percent == noted_ || since_note_.elapsed() < std::chrono::seconds(5)) return;
    noted_ = percent;
    since_note_.lap();
    note_(concat(title_, ": ", percent, '%'));
  }

 private:
  const Notes& note_;
  const std::string& title_;
  size_t pieces_;
  std::mutex mutex_;
  size_t done_ = 0;
  size_t noted_ = 0;
  Stopwatch since_note_;
};

}  // namespace

std::string in_seconds(Milliseconds time) {
  return concat(std::fixed, std::setprecision(2), time.count() / 1000, " s");
}

LaneCrew::LaneCrew(const TreeTools& tools, const SectorLayout& largest, uint32_t layers)
    : note_(tools.note),
      lane_leaves_(std::min(layers > 1 ? kLeavesWithLayers : kLeavesOfOneFile, largest.width(0))),
      pool_(tools.threads) {
  const size_t wanted = std::min(pool_.size(), kMostLanes);
  for (bool has_waited = false;; has_waited = true) {
    if (!hasher_) hasher_ = tools.make_hasher();
    // Most of a lane's start is the clearing of its pinned memory, which threads can share.
    std::vector<std::unique_ptr<TreeHasher::Lane>> lanes(hasher_ ? wanted : 0);
    pool_.for_each(lanes.size(),
                   [&](size_t i) { lanes[i] = hasher_->open_lane(layers, lane_leaves_); });
    for (std::unique_ptr<TreeHasher::Lane>& lane : lanes) {
      if (lane) workers_.push_back({std::move(lane), Buffer<StoredNode>(2 * lane_leaves_)});
    }
    if (!workers_.empty()) break;
    if (!has_waited) note_("The card has no free memory. Waiting until it has.");
    tools.clock->sleep_until(tools.clock->now() + std::chrono::seconds(1), {});
  }
  if (workers_.size() < wanted) {
    note_(concat("The card has room for only ", workers_.size(), " of ", wanted,
                 " lanes, so this will take longer."));
  }
}

LaneCrew::~LaneCrew() {
  pool_.for_each(workers_.size(), [this](size_t i) { workers_[i].lane.reset(); });
}

size_t LaneCrew::piece_leaves(const SectorLayout& layout) const {
  // A small tree is cut into several pieces for each lane, so that the lanes finish together.
  const size_t even_share = std::bit_floor(layout.nodes() / (4 * workers_.size()));
  return std::min({std::max(even_share, kFewestLeaves), lane_leaves_, layout.width(0)});
}

void LaneCrew::for_each(size_t count, const Step& work) { share(count, {}, work); }

// `read` is called in the order of the indices, and no two calls of it overlap.
void LaneCrew::share(size_t count, const Step& read, const Step& work) {
  std::mutex turn;
  size_t next = 0;
  std::atomic<bool> has_failed = false;
  pool_.for_each(workers_.size(), [&](size_t worker) {
    try {
      for (;;) {
        std::unique_lock lock(turn);
        if (next == count || has_failed) return;
        const size_t index = next++;
        if (read) read(workers_[worker], index);
        lock.unlock();
        work(workers_[worker], index);
      }
    } catch (...) {
      has_failed = true;
      throw;
    }
  });
}

void LaneCrew::for_each_piece(const std::string& title, std::span<const File> files,
                              const SectorLayout& layout, const Step& work) {
  const size_t leaves = piece_leaves(layout);
  const Stopwatch stopwatch;
  PassProgress progress(note_, title, layout.nodes() / leaves);
  // Reads that run side by side would make a spinning disk seek. So while the last read was slow,
  // the threads take turns, and the disk sees few long reads.
  std::atomic<bool> is_slow = true;
  std::vector<uint8_t> is_read(layout.nodes() / leaves);
  // A file takes one write at a time, so pieces with layers go in turn to different files of tree
  // C. A disk must seek between the layers anyway.
  const size_t stretches = files.size() > 1 ? std::min<size_t>(layout.parts, 4) : 1;
  const auto first_leaf = [&](uint64_t piece) {
    return piece % stretches * (layout.nodes() / stretches) + piece / stretches * leaves;
  };
  const auto read = [&](LaneWorker& worker, uint64_t piece) {
    const Stopwatch reading;
    for (size_t i = 0; i < files.size(); ++i) {
      load_nodes(files[i], first_leaf(piece), worker.lane->input().subspan(i * leaves, leaves));
    }
    const Milliseconds time = reading.elapsed();
    is_slow = files.size() * leaves * kNodeBytes < kSlowBytesPerMs * time.count();
    is_read[piece] = 1;
    worker.spent["reading"] += time;
  };
  for (LaneWorker& worker : workers_) worker.spent.clear();
  share(
      is_read.size(),
      [&](LaneWorker& worker, uint64_t piece) {
        if (is_slow) read(worker, piece);
      },
      [&](LaneWorker& worker, uint64_t piece) {
        if (is_read[piece] == 0) read(worker, piece);
        work(worker, first_leaf(piece));
        progress.advance();
      });
  if (stopwatch.elapsed() > std::chrono::seconds(1)) note_times(title, stopwatch.elapsed());
}

void LaneCrew::note_times(const std::string& title, Milliseconds whole) {
  std::map<std::string_view, Milliseconds> sums;
  for (const LaneWorker& worker : workers_) {
    for (const auto& [activity, time] : worker.spent) sums[activity] += time;
  }
  std::string list;
  for (const auto& [activity, time] : sums) {
    list += concat(list.empty() ? "" : ", ", in_seconds(time / workers_.size()), ' ', activity);
  }
  note_(concat(title, ": done in ", in_seconds(whole), ". The average of ", workers_.size(),
               " lanes spent ", list, '.'));
}

}  // namespace cuzk
