#include "engine/engine.h"

#include <algorithm>

#include "filecoin/samples/sample.h"

namespace cuzk {
namespace {

std::vector<Scheduler::Device> lanes_of(std::span<const std::unique_ptr<Backend>> backends) {
  require(!backends.empty(), ErrorCode::kInternal, "the engine needs a backend");
  std::vector<Scheduler::Device> devices(backends.size());
  for (size_t i = 0; i < devices.size(); ++i) {
    devices[i] = {.has_urgent_lane = backends[i]->has_urgent_lane(), .in_service = false};
  }
  return devices;
}

// A device that has failed is retired by its next task, not by a question.
DeviceReport report_of(const Backend& backend) {
  try {
    return backend.report();
  } catch (const Error&) {
    return {};
  }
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
      board_(limits.board) {
  ThreadPool(backends_.size()).for_each(backends_.size(), [this](size_t device) {
    try_to_start(device, {});
  });
  for (size_t device = 0; device < backends_.size(); ++device) {
    if (dispatcher_.in_service(device))
      subscriber_(DeviceJoined{device, backends_[device]->name()});
    starters_.emplace_back([=, this](const std::stop_token& stop) { keep_trying(device, stop); });
  }
}

std::optional<std::string> Engine::try_to_start(size_t device, const std::stop_token& stop) {
  try {
    backends_[device]->start();
    keys_.bring_into_service(device, stop);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kBusy) return error.what();
    if (error.code() != ErrorCode::kCancelled) dispatcher_.retire(device, error.what());
  } catch (const std::exception& error) {
    return error.what();
  }
  return std::nullopt;
}

void Engine::keep_trying(size_t device, const std::stop_token& stop) {
  for (bool told = false; dispatcher_.wait_until_waiting(device, stop);) {
    const std::optional<std::string> why = try_to_start(device, stop);
    if (why && !told) subscriber_(DeviceWaiting{device, *why});
    if (!why && told && dispatcher_.in_service(device)) {
      subscriber_(DeviceJoined{device, backends_[device]->name()});
    }
    told = why.has_value();
    if (why) sleep_for(std::chrono::seconds(1), stop);
  }
}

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
  const RunContext context{backends_, pool_,       keys_,        dispatcher_,
                           budget_,   subscriber_, since_start_, &board_};
  JobResult result = run_proof(context, ticket.id, std::move(job), ticket.stop.get_token());
  board_.finish(result);
  return result;
}

void Engine::warm_up(CircuitId id, const std::stop_token& stop) {
  constexpr JobId kNoJob = 0;
  const std::lock_guard lock(warm_up_mutex_);  // They share that id.
  const Subscriber nobody = [](const Event&) {};
  const JobResult result =
      run_proof({backends_, pool_, keys_, dispatcher_, budget_, nobody, since_start_, nullptr},
                kNoJob, {.priority = Priority::kLow, .request = make_sample(id, {}, pool_)}, stop);
  if (result.error) throw Error(*result.error);
}

bool Engine::has_a_device() {
  for (size_t device = 0; device < backends_.size(); ++device) {
    if (dispatcher_.in_service(device)) return true;
  }
  return false;
}

EngineStatus Engine::status() {
  EngineStatus status{
      {}, keys_.status(), board_.counts(), since_start_.elapsed(), budget_.used(), budget_.total()};
  for (size_t device = 0; device < backends_.size(); ++device) {
    if (!dispatcher_.in_service(device)) continue;
    const std::optional<JobId> job = dispatcher_.job_on(device);
    status.devices.push_back({report_of(*backends_[device]), backends_[device]->name(),
                              job ? board_.unfinished(*job) : std::nullopt, device});
  }
  if (!status.devices.empty()) {
    status.host_bytes += status.devices[0].report.pinned_bytes;
    status.host_limit += status.devices[0].report.pinned_limit;
  }
  return status;
}

}  // namespace cuzk
