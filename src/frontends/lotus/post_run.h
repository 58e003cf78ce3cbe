// One PoSt that a miner has asked for, from reading its sectors to its proof.
#pragma once

#include "engine/engine.h"
#include "frontends/lotus/sector_reader.h"

namespace cuzk::lotus {

// Gives the name that a call has in the log and on the page.
std::string job_name_of(const PostCall& call);

// It has a proof, or skipped sectors, or an error.
struct PostResult {
  Bytes proof;
  std::map<uint64_t, std::string> skipped;  // This maps a sector's number to the cause.
  std::optional<Error> error;
  bool is_job_failure = false;  // The engine has reported the error already.
};

class PostRun : LoopBound {
 public:
  // Calls `done` once, which must not destroy the run before it returns. Whatever is passed by
  // reference must outlive the run.
  PostRun(ReadingRoom& room, Engine& engine, const Settings& settings, const MinerClient& miner,
          const PostCall& call, std::function<void(PostResult)> done);

 private:
  void start();
  void read();
  void prove(Outcome<SectorProofs> outcome);
  void proved(JobResult result);
  bool is_worth_another_try(const Error& error) const;

  ReadingRoom& room_;
  Engine& engine_;
  const Settings& settings_;
  const MinerClient& miner_;
  const PostCall& call_;
  const ProofKind kind_;
  const std::function<void(PostResult)> done_;
  // A WinningPoSt has no time to spare, and proving it checks its paths anyway. So they are hashed
  // only after they have failed, in order to find a sound copy of the sector.
  Paths paths_;
  ReadLimits limits_;
  Milliseconds read_at_{};
  Milliseconds time_read_{};  // This much of the limit has been used by a read without hashing.
  std::optional<Milliseconds> first_proved_at_;
  Admission::Grant grant_;
  std::optional<SectorReader> reader_;
  EventLoop::Timer retry_;
};

}  // namespace cuzk::lotus
