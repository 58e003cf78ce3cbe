// Fetches the vanilla proofs of a PoSt's sectors from the hosts that store them, as a
// PartitionReading directs.
#pragma once

#include "engine/crew.h"
#include "frontends/lotus/loop_bound.h"
#include "frontends/lotus/miner_client.h"
#include "frontends/lotus/vanilla_check.h"
#include "sectors/partition_reading.h"

namespace cuzk::lotus {

struct SectorProofs {
  std::vector<std::string> elements;       // They follow the call. A faulty sector's is empty.
  std::map<uint64_t, std::string> faults;  // This maps a sector's number to the cause.
};

// This is what all the readers on one loop share. It must outlive them.
struct ReadingRoom {
  explicit ReadingRoom(EventLoop& its_loop) : loop(its_loop) {}

  EventLoop& loop;
  // These gave no vanilla proof when they were last asked, so they go after a sector's other URLs.
  std::set<std::string> silent_urls;
  size_t open_requests = 0;
  Crew hashers{std::max(1U, std::thread::hardware_concurrency())};
};

class SectorReader : LoopBound {
 public:
  // Calls `reply` once, which must not destroy the reader before it returns. It fails as
  // PartitionReading::failures does. The miner and the call must outlive the reader.
  SectorReader(ReadingRoom& room, const MinerClient& miner, const PostCall& call,
               const ReadLimits& limits, Paths paths, Reply<SectorProofs> reply);
  ~SectorReader();

 private:
  using Ask = PartitionReading::Ask;
  struct Copy {
    std::string storage;
    std::string url;
    bool has_said_500 = false;
  };
  struct Open {
    Ask ask;
    Milliseconds since;
    std::stop_source stop;
  };

  void advance();
  void start(const Ask& ask);
  // Gives nothing if the ask has been dropped.
  std::optional<Open> close(size_t id);
  void found(const Ask& ask, Outcome<std::vector<Storage>> outcome);
  void answered(const Open& open, HttpResult result);
  void check(const Ask& ask, std::string element);
  void report(const Ask& ask, Verdict verdict, const std::string& cause);
  Copy& copy_of(const Ask& ask) { return copies_[ask.sector][*ask.copy]; }
  void ping_miner();

  ReadingRoom& room_;
  const MinerClient& miner_;
  const PostCall& call_;
  const Paths paths_;
  const Milliseconds ping_interval_;
  Reply<SectorProofs> reply_;
  PartitionReading reading_;
  std::vector<std::vector<Copy>> copies_;  // Each sector has one list.
  std::vector<std::string> elements_;
  std::map<size_t, Open> open_;
  // The miner was last out of reach then. While it still is, this is the end of time.
  Milliseconds miner_away_at_ = Milliseconds::min();
  EventLoop::Timer timer_;
  EventLoop::Timer ping_timer_;
};

}  // namespace cuzk::lotus
