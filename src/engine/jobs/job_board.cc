#include "engine/jobs/job_board.h"

#include <algorithm>

#include "base/hash.h"
#include "base/quote.h"

namespace cuzk {

JobBoard::Ticket JobBoard::add(const Submission& job, bool waits) {
  const ProofKind kind = job.request.kind;
  const std::lock_guard lock(mutex_);
  require(intake_ == Intake::kAll || (intake_ == Intake::kPostsOnly && class_of(kind).has_deadline),
          ErrorCode::kStopping, "the daemon is stopping");
  size_t of_its_kind = 0;
  size_t ahead = 0;
  for (const auto& [id, other] : unfinished_) {
    of_its_kind += other->ticket.kind == kind ? 1 : 0;
    ahead += other->priority >= job.effective_priority() ? 1 : 0;
  }
  require(job.ignores_queue_limit || of_its_kind < limits_.jobs_of_a_kind, ErrorCode::kBusy,
          "there are ", of_its_kind, " unfinished ", name_of(kind),
          " jobs already, which is daemon.queue_limit");
  expire();
  const auto entry = std::make_shared<Entry>(Entry{
      {{++last_id_, handle_for(job.name), kind, ahead}}, job.effective_priority(), false, waits});
  by_handle_[entry->ticket.handle] = unfinished_[last_id_] = entry;
  return entry->ticket;
}

// Made-up handles are random, so that one from before a restart finds nothing.
std::string JobBoard::handle_for(const std::string& name) const {
  const bool is_fit = !name.empty() && name.size() <= kLongestHandle;
  if (is_fit) {
    const auto holder = by_handle_.find(name);
    if (holder == by_handle_.end() || (holder->second->result && holder->second->fetched)) {
      return name;
    }
  }
  std::array<uint8_t, 16> random{};
  fill_from_system_random(random);
  return (is_fit ? name + "#" : "") + to_hex(random);
}

void JobBoard::mark_started(JobId id) {
  const std::lock_guard lock(mutex_);
  unfinished_.at(id)->started = true;
}

void JobBoard::mark_read(JobId id, CircuitId circuit) {
  const std::lock_guard lock(mutex_);
  unfinished_.at(id)->circuit = circuit;
  changed_.notify_all();
}

void JobBoard::mark_queued(JobId id) {
  const std::lock_guard lock(mutex_);
  unfinished_.at(id)->queued = true;
  changed_.notify_all();
}

bool JobBoard::has_older_equal(JobId id, bool counts_queued) const {
  const auto own = unfinished_.find(id);
  const Entry& job = *own->second;
  return std::any_of(unfinished_.begin(), own, [&](const auto& item) {
    const Entry& other = *item.second;
    return other.priority == job.priority && other.ticket.kind == job.ticket.kind &&
           (!other.circuit || other.circuit == job.circuit) && (counts_queued || !other.queued);
  });
}

void JobBoard::wait_to_start(JobId id, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, stop, [&] { return !has_older_equal(id, /*counts_queued=*/false); });
  throw_if_stopped(stop);
}

void JobBoard::wait_to_finish(JobId id, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, stop, std::chrono::seconds(1),
                    [&] { return !has_older_equal(id, /*counts_queued=*/true); });
}

void JobBoard::finish(const JobResult& result) {
  const std::lock_guard lock(mutex_);
  Entry& entry = *finished_.emplace_back(unfinished_.at(result.id));
  unfinished_.erase(result.id);
  entry.result = result;
  entry.since_finished = {};
  JobCounts::Finished& counts = totals_.finished[entry.ticket.kind];
  if (!result.error) ++counts.completed;
  if (result.error) ++(result.is_cancelled() ? counts.cancelled : counts.failed);
  expire();
  changed_.notify_all();
}

void JobBoard::expire() {
  while (
      finished_.size() > limits_.results ||
      (!finished_.empty() && finished_.front()->since_finished.elapsed() >= limits_.result_age)) {
    const auto holder = by_handle_.find(finished_.front()->ticket.handle);
    if (holder != by_handle_.end() && holder->second == finished_.front()) by_handle_.erase(holder);
    finished_.pop_front();
  }
}

std::optional<JobResult> JobBoard::await(const std::string& handle,
                                         std::optional<Milliseconds> timeout,
                                         const std::stop_token& stop) {
  constexpr Milliseconds kForever = std::chrono::years(10);  // More would overflow the clock.
  std::unique_lock lock(mutex_);
  expire();
  require(by_handle_.contains(handle), ErrorCode::kNotFound, "there is no job ", quote(handle),
          ", or its result has expired");
  const std::shared_ptr<Entry> entry = by_handle_.at(handle);
  changed_.wait_for(lock, stop, std::min(timeout.value_or(kForever), kForever),
                    [&] { return entry->result.has_value(); });
  throw_if_stopped(stop);
  if (entry->result) entry->fetched = true;
  return entry->result;
}

bool JobBoard::cancel(const std::string& handle) {
  std::unique_lock lock(mutex_);
  const auto found = by_handle_.find(handle);
  if (found == by_handle_.end() || found->second->result) return false;
  found->second->fetched = true;
  const std::stop_source stop = found->second->ticket.stop;
  lock.unlock();
  stop.request_stop();
  return true;
}

void JobBoard::drain(Milliseconds grace) {
  const auto is_empty = [this] { return unfinished_.empty(); };
  std::unique_lock lock(mutex_);
  intake_ = std::max(intake_, Intake::kPostsOnly);
  changed_.wait_for(lock, grace, is_empty);
  intake_ = Intake::kNone;
  const auto left = unfinished_;
  lock.unlock();
  for (const auto& [id, entry] : left) entry->ticket.stop.request_stop();
  lock.lock();
  changed_.wait(lock, is_empty);
}

bool JobBoard::is_closed() {
  const std::lock_guard lock(mutex_);
  return intake_ == Intake::kNone;
}

JobCounts JobBoard::counts() {
  const std::lock_guard lock(mutex_);
  JobCounts counts = totals_;
  for (const auto& [id, entry] : unfinished_) {
    JobCounts::Unfinished& of_kind = counts.unfinished[entry->ticket.kind];
    ++(entry->started ? of_kind.started : of_kind.waiting);
  }
  return counts;
}

std::optional<JobBoard::Ticket> JobBoard::unfinished(JobId id) {
  const std::lock_guard lock(mutex_);
  if (!unfinished_.contains(id)) return std::nullopt;
  return unfinished_.at(id)->ticket;
}

}  // namespace cuzk
