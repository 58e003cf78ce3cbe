#include "frontends/lotus/post_run.h"

#include "base/log.h"
#include "filecoin/formats/bincode.h"

namespace cuzk::lotus {
namespace {

ReadLimits limits_for(ProofKind kind, Milliseconds read_timeout) {
  // A storage host shows no progress, so its silence alone does not mean that it is stuck.
  ReadLimits limits{.per_sector = read_timeout,
                    .in_all = 10 * read_timeout,
                    .patience = read_timeout,
                    .asks_again = true};
  return kind == ProofKind::kWinning ? within_an_epoch(limits) : limits;
}

}  // namespace

std::string job_name_of(const PostCall& call) {
  const ProofKind kind = call.type.circuit.kind;
  return concat("lotus-", name_of(kind), '-', call.miner, '-',
                kind == ProofKind::kWindow ? call.partition_index : call.sectors[0].number);
}

PostRun::PostRun(ReadingRoom& room, Engine& engine, const Settings& settings,
                 const MinerClient& miner, const PostCall& call,
                 std::function<void(PostResult)> done)
    : LoopBound(room.loop),
      room_(room),
      engine_(engine),
      settings_(settings),
      miner_(miner),
      call_(call),
      kind_(call_.type.circuit.kind),
      done_(std::move(done)),
      paths_(kind_ == ProofKind::kWinning ? Paths::kTrusted : Paths::kHashed),
      limits_(limits_for(kind_, settings.read_timeout)),
      retry_(room.loop, [this] { start(); }) {
  start();
}

void PostRun::start() {
  engine_.admission().ask(kind_, call_.sectors.size() * element_bytes(call_.type.circuit),
                          lifetime(), on_loop([this](Outcome<Admission::Grant> grant) {
                            if (grant.error() != nullptr) return done_({.error = *grant.error()});
                            grant_ = std::move(grant.value());
                            read();
                          }));
}

void PostRun::read() {
  ReadLimits limits = limits_;
  limits.in_all -= time_read_;
  read_at_ = room_.loop.now();
  reader_.emplace(room_, miner_, call_, limits, paths_,
                  on_loop([this](Outcome<SectorProofs> proofs) { prove(std::move(proofs)); }));
}

void PostRun::prove(Outcome<SectorProofs> outcome) try {
  reader_.reset();
  time_read_ = room_.loop.now() - read_at_;
  // The reader fails only if trouble of our own kept it from every sector.
  if (const Error* ours = outcome.error()) fail(ErrorCode::kBusy, ours->what());
  SectorProofs& proofs = outcome.value();
  if (!proofs.faults.empty()) {
    const auto& [first, cause] = *proofs.faults.begin();
    require(kind_ == ProofKind::kWindow, ErrorCode::kIo, "sector ", first,
            " cannot be proved: ", cause);
    return done_({.skipped = std::move(proofs.faults)});
  }
  if (!first_proved_at_) first_proved_at_ = room_.loop.now();
  Submission job{.name = job_name_of(call_),
                 .request = {.kind = kind_,
                             .sector_size = bytes_of(call_.type.circuit.size),
                             .registered_proof = call_.type.number,
                             .vanilla_proofs = std::move(proofs.elements),
                             .miner_id = call_.miner,
                             .randomness = call_.randomness,
                             .partition_index = call_.partition_index},
                 // A miner sends a worker only as many calls as the worker has said that it takes.
                 .ignores_queue_limit = true};
  engine_.prove(std::move(job), std::move(grant_), lifetime(),
                on_loop([this](Outcome<JobResult> result) { proved(std::move(result.value())); }));
} catch (const Error& error) {
  done_({.error = error});
}

// The engine has consumed the vanilla proofs, so another try reads the sectors again.
void PostRun::proved(JobResult result) {
  if (!result.error) return done_({.proof = std::move(result.proof)});
  if (!result.faulty_sectors.empty() && paths_ == Paths::kTrusted) {
    paths_ = Paths::kHashed;
    return start();
  }
  if (!is_worth_another_try(*result.error)) {
    return done_({.error = std::move(result.error), .is_job_failure = true});
  }
  log_at(LogLevel::kWarn, job_name_of(call_), " will be tried again: ", result.error->what());
  time_read_ = {};
  retry_.set(std::min<Milliseconds>(settings_.timing.retry, class_of(kind_).retries_for / 40));
}

// The engine itself waits out a shortage, and reads a doubtful key afresh. If no device is left,
// the miner had better use another worker at once.
bool PostRun::is_worth_another_try(const Error& error) const {
  return error.code() == ErrorCode::kDevice &&
         room_.loop.now() - *first_proved_at_ < class_of(kind_).retries_for &&
         engine_.health().would_try(call_.type.circuit);
}

}  // namespace cuzk::lotus
