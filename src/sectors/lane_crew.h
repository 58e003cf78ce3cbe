// Threads that each own a lane of a TreeHasher, and share the pieces of a tree among them.
#pragma once

#include <map>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/thread_pool.h"
#include "sectors/sector_layout.h"
#include "sectors/tree_hasher.h"

namespace cuzk {

// Takes one line for the operator. Any thread may call it.
using Notes = std::function<void(const std::string&)>;

// What the commands that build trees work with.
struct TreeTools {
  // It may return null while the card has no room, and is then called again.
  std::function<std::unique_ptr<TreeHasher>()> make_hasher;
  Notes note = [](const std::string&) {};
  size_t threads = 0;  // With 0, there is one for each core.
  const Clock* clock = &Clock::real();
};

// Such as "12.35 s".
std::string in_seconds(Milliseconds time);

// One thread's lane, and an account of its time.
struct LaneWorker {
  template <class Work>
  void timed(std::string_view activity, const Work& work) {
    const Stopwatch stopwatch;
    work();
    spent[activity] += stopwatch.elapsed();
  }

  std::unique_ptr<TreeHasher::Lane> lane;
  Buffer<StoredNode> scratch;  // It has room for two nodes for each leaf of a piece.
  std::map<std::string_view, Milliseconds> spent;
};

class LaneCrew {
 public:
  // Opens lanes for trees no larger than `largest`, whose leaves come from at most `layers` files.
  // It waits until the card has room for one lane, and takes as many more as there is room for.
  LaneCrew(const TreeTools& tools, const SectorLayout& largest, uint32_t layers);
  ~LaneCrew();

  ThreadPool& pool() { return pool_; }
  // How many leaves a piece of this tree should have. It is a power of two.
  size_t piece_leaves(const SectorLayout& layout) const;

  using Step = std::function<void(LaneWorker&, uint64_t index)>;
  // Calls `work` for each index below `count`. Once a call throws, no more are started.
  void for_each(size_t count, const Step& work);
  // Reads each piece of `files` into a lane's input, and calls `work` with the number of its first
  // leaf. If that takes long, it notes the progress and the times under `title`.
  void for_each_piece(const std::string& title, std::span<const File> files,
                      const SectorLayout& layout, const Step& work);

 private:
  void share(size_t count, const Step& read, const Step& work);
  void note_times(const std::string& title, Milliseconds whole);

  Notes note_;
  std::unique_ptr<TreeHasher> hasher_;
  std::vector<LaneWorker> workers_;
  size_t lane_leaves_;
  ThreadPool pool_;
};

}  // namespace cuzk
