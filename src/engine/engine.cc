#include "engine/engine.h"

#include <algorithm>

#include "filecoin/sample.h"

namespace cuzk {
namespace {

std::vector<Scheduler::Device> lanes_of(std::span<const std::unique_ptr<Backend>> backends) {
  require(!backends.empty(), ErrorCode::kInternal, "the engine needs a backend");
  std::vector<Scheduler::Device> devices(backends.size());
  for (size_t i = 0; i < devices.size(); ++i) {
    devices[i].has_urgent_lane = backends[i]->has_urgent_lane();
  }
  return devices;
}

}  // namespace

Engine::Engine(KeyOptions keys, std::vector<std::unique_ptr<Backend>> backends, ThreadPool& pool,
               Subscriber subscriber, const EngineLimits& limits)
    : backends_(std::move(backends)),
      pool_(pool),
      subscriber_(std::move(subscriber)),
      dispatcher_(lanes_of(backends_), limits.stall, subscriber_),
      keys_(std::move(keys), backends_, dispatcher_, subscriber_),
      budget_(limits.host_bytes),
      board_(limits.board) {}

Engine::~Engine() { board_.drain({}); }

JobResult Engine::prove(Job job, const std::stop_token& stop) {
  const JobBoard::Ticket ticket = board_.add(job, true);
  const std::stop_callback follow_caller(stop, [&] { ticket.stop.request_stop(); });
  return run(ticket, std::move(job));
}

JobBoard::Ticket Engine::submit(Job job) {
  JobBoard::Ticket ticket = board_.add(job, false);
  try {
    const std::lock_guard lock(submitted_mutex_);
    submitted_.remove_if([](const std::future<void>& other) {
      return other.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    submitted_.push_back(std::async(
        std::launch::async, [this, ticket](Job own) { run(ticket, std::move(own)); },
        std::move(job)));
  } catch (const std::system_error& error) {
    const Error refusal(ErrorCode::kBusy, concat("cannot start a thread: ", error.what()));
    board_.finish({.id = ticket.id, .kind = ticket.kind, .error = refusal});
    throw Error(refusal);
  }
  return ticket;
}

JobResult Engine::run(const JobBoard::Ticket& ticket, Job job) {
  const RunContext context{backends_, pool_, keys_, dispatcher_, budget_, subscriber_, [&] {
                             board_.mark_started(ticket.id);
                           }};
  JobResult result = run_proof(context, ticket.id, std::move(job), ticket.stop.get_token());
  board_.finish(result);
  return result;
}

void Engine::warm_up(CircuitId id, const std::stop_token& stop) {
  constexpr JobId kNoJob = 0;
  const std::lock_guard lock(warm_up_mutex_);  // They share that id.
  const Subscriber nobody = [](const Event&) {};
  const JobResult result =
      run_proof({backends_, pool_, keys_, dispatcher_, budget_, nobody, [] {}}, kNoJob,
                {.priority = Priority::kLow, .request = make_sample(id, {}, pool_)}, stop);
  if (result.error) throw Error(*result.error);
}

EngineStatus Engine::status() {
  EngineStatus status{{}, keys_.status(), board_.counts(), since_start_.elapsed()};
  for (size_t device = 0; device < backends_.size(); ++device) {
    if (!dispatcher_.in_service(device)) continue;
    const std::optional<JobId> job = dispatcher_.job_on(device);
    status.devices.push_back({backends_[device]->report(), backends_[device]->name(),
                              job ? board_.unfinished(*job) : std::nullopt});
  }
  return status;
}

}  // namespace cuzk
