#include "engine/engine.h"

#include <algorithm>

#include "engine/keys/preloader.h"
#include "filecoin/published_keys.h"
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
               Subscriber subscriber, const EngineLimits& limits, const Clock& /*clock*/)
    : backends_(std::move(backends)),
      pool_(pool),
      subscriber_(std::move(subscriber)),
      dispatcher_(lanes_of(backends_), limits.stall, subscriber_),
      keys_(std::move(keys), backends_, dispatcher_, subscriber_),
      budget_(limits.host_bytes),
      admission_(limits.host_bytes),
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

Engine::~Engine() {
  closing_.request_stop();
  board_.drain({});
  submitted_.clear();
}

JobResult Engine::prove(Submission job, const std::stop_token& stop) {
  const JobBoard::Ticket ticket = board_.add(job, true);
  const std::stop_callback follow_caller(stop, [&] { ticket.stop.request_stop(); });
  return run(ticket, std::move(job));
}

void Engine::start_thread(std::future<void> thread) {
  const std::lock_guard lock(submitted_mutex_);
  submitted_.remove_if([](const std::future<void>& other) {
    return other.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  submitted_.push_back(std::move(thread));
}

template <class T>
void Engine::answer_later(const std::stop_token& stop, Reply<T> reply,
                          std::function<T(const std::stop_token&)> body) {
  start_thread(std::async(std::launch::async, [=, this] {
    const std::stop_source either;
    const std::stop_callback follow_caller(stop, [&] { either.request_stop(); });
    const std::stop_callback follow_engine(closing_.get_token(), [&] { either.request_stop(); });
    try {
      reply(body(either.get_token()));
    } catch (const Error& error) {
      reply(error);
    } catch (const std::exception& error) {
      reply(Error(ErrorCode::kInternal, error.what()));
    }
  }));
}

Ticket Engine::start(Submission submission, Admission::Grant grant, const std::stop_token& stop,
                     Reply<JobResult> reply) {
  const JobBoard::Ticket ticket = board_.add(submission, reply != nullptr);
  const auto body = [=, this](Submission own, Admission::Grant held) {
    const std::stop_callback follow_caller(stop, [&] { ticket.stop.request_stop(); });
    JobResult result = run(ticket, std::move(own));
    held = {};
    if (reply) reply(std::move(result));
  };
  try {
    start_thread(std::async(std::launch::async, body, std::move(submission), std::move(grant)));
  } catch (const std::system_error& error) {
    const Error refusal(ErrorCode::kBusy, concat("cannot start a thread: ", error.what()));
    board_.finish({.id = ticket.id, .kind = ticket.kind, .error = refusal});
    throw Error(refusal);
  }
  return ticket;
}

Ticket Engine::submit(Submission submission, Admission::Grant grant) {
  return start(std::move(submission), std::move(grant), {}, nullptr);
}

Ticket Engine::prove(Submission submission, Admission::Grant grant, const std::stop_token& stop,
                     Reply<JobResult> reply) {
  return start(std::move(submission), std::move(grant), stop, std::move(reply));
}

void Engine::await(const std::string& handle, std::optional<Milliseconds> timeout,
                   const std::stop_token& stop, Reply<std::optional<JobResult>> reply) {
  answer_later<std::optional<JobResult>>(stop, std::move(reply), [=, this](const auto& either) {
    return board_.await(handle, timeout, either);
  });
}

void Engine::preload(CircuitId id, const std::stop_token& stop, Reply<bool> reply) {
  answer_later<bool>(stop, std::move(reply), [=, this](const auto& either) {
    return keys_.acquire(id, either).was_loaded;
  });
}

void Engine::evict(CircuitId id, const std::stop_token& stop,
                   Reply<std::optional<uint64_t>> reply) {
  answer_later<std::optional<uint64_t>>(
      stop, std::move(reply), [=, this](const auto& either) { return keys_.evict(id, either); });
}

void Engine::keep_loaded(std::vector<CircuitId> listed, bool warms_up,
                         std::function<void()> on_ready) {
  const auto keep = [=, this](std::vector<Preloader::Wish> wishes, const auto& after_first_poll) {
    Preloader preloader(*this, std::move(wishes), warms_up, [this](const Event& event) {
      subscriber_(event);
      const std::lock_guard lock(failed_mutex_);
      if (const auto* key = std::get_if<Preloaded>(&event)) preload_failed_[key->circuit] = false;
      if (const auto* key = std::get_if<PreloadFailed>(&event))
        preload_failed_[key->circuit] = true;
    });
    const std::stop_token stop = closing_.get_token();
    preloader.poll(stop);
    if (stop.stop_requested()) return;
    after_first_poll();
    while (sleep_for(std::chrono::seconds(1), stop)) preloader.poll(stop);
  };
  start_thread(std::async(std::launch::async, [=] {
    std::jthread others;
    keep(Preloader::winning_keys(listed),
         [&] { others = std::jthread([&] { keep(Preloader::other_keys(listed), on_ready); }); });
  }));
}

JobResult Engine::run(const JobBoard::Ticket& ticket, Submission job) {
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

Health Engine::health() {
  Health health;
  for (size_t device = 0; device < backends_.size(); ++device) {
    health.devices_in_service += dispatcher_.in_service(device) ? 1 : 0;
  }
  const std::lock_guard lock(failed_mutex_);
  for (const PublishedKey& key : published_keys()) {
    CircuitHealth& circuit = health.circuits[key.id];
    std::error_code unreadable;
    if (exists(symlink_status(keys_.files_of(key.id)[1], unreadable))) {
      circuit.state = keys_.is_downloading(key.id) ? KeyState::kDownloading : KeyState::kReady;
    }
    circuit.has_device = health.devices_in_service > 0;
    circuit.preload_failed = preload_failed_[key.id];
  }
  for (const KeyStatus& key : keys_.status()) health.circuits[key.circuit].is_loaded = true;
  return health;
}

EngineStatus Engine::status() {
  EngineStatus status{
      {}, keys_.status(), board_.counts(), since_start_.elapsed(), budget_.used(), budget_.total()};
  for (size_t device = 0; device < backends_.size(); ++device) {
    if (!dispatcher_.in_service(device)) continue;
    const std::optional<JobId> job = dispatcher_.job_on(device);
    status.devices.push_back({report_of(*backends_[device]), backends_[device]->name(),
                              job ? std::optional<Ticket>(board_.unfinished(*job)) : std::nullopt,
                              device});
  }
  if (!status.devices.empty()) {
    status.host_bytes += status.devices[0].report.pinned_bytes;
    status.host_limit += status.devices[0].report.pinned_limit;
  }
  return status;
}

}  // namespace cuzk
