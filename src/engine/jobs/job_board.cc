#include "engine/jobs/job_board.h"

#include "base/hash.h"
#include "base/quote.h"

namespace cuzk {

std::string JobBoard::add(JobId id, const std::string& name, bool waits) {
  expire();
  const std::string fit_name = name.size() <= kLongestHandle ? name : "";
  const auto entry = std::make_shared<Entry>(Entry{id, handle_for(fit_name), fit_name, waits});
  by_handle_[entry->handle] = unfinished_[id] = entry;
  return entry->handle;
}

bool JobBoard::is_free(const std::string& handle) const {
  const auto holder = by_handle_.find(handle);
  return holder == by_handle_.end() || (holder->second->result && holder->second->is_fetched);
}

// If the job's name cannot be its handle, it gets a random one, so that a handle from before a
// restart finds no job.
std::string JobBoard::handle_for(const std::string& name) const {
  if (!name.empty() && is_free(name)) return name;
  std::array<uint8_t, 16> random{};
  fill_from_system_random(random);
  return (name.empty() ? "" : name + "#") + to_hex(random);
}

void JobBoard::finish(const std::shared_ptr<const JobResult>& result) {
  Entry& entry = *finished_.emplace_back(std::move(unfinished_.extract(result->id).mapped()));
  entry.result = result;
  entry.finished_at = hub_.clock.now();
  while (!entry.waits.empty()) {
    entry.is_fetched = true;
    end_wait(*entry.waits.begin(), std::optional(*result));
  }
  expire();
}

void JobBoard::expire() {
  const Milliseconds now = hub_.clock.now();
  while (!deadlines_.empty() && deadlines_.begin()->first <= now) {
    end_wait(deadlines_.begin()->second, std::optional<JobResult>());
  }
  while (finished_.size() > limits_.results ||
         (!finished_.empty() && now - finished_.front()->finished_at >= limits_.result_age)) {
    const auto holder = by_handle_.find(finished_.front()->handle);
    if (holder != by_handle_.end() && holder->second == finished_.front()) by_handle_.erase(holder);
    finished_.pop_front();
  }
}

void JobBoard::await(const std::string& handle, std::optional<Milliseconds> timeout,
                     const std::stop_token& stop, Reply<std::optional<JobResult>> reply) {
  const auto waiter = std::make_shared<Waiter<std::optional<JobResult>>>(std::move(reply));
  WaitId id = 0;
  hub_.update([&] {
    expire();
    const auto found = by_handle_.find(handle);
    if (found == by_handle_.end()) {
      return hub_.answer(
          waiter, Error(ErrorCode::kNotFound,
                        concat("there is no job ", quote(handle), ", or its result has expired")));
    }
    Entry& entry = *found->second;
    if (entry.result) {
      entry.is_fetched = true;
      return hub_.answer(waiter, std::optional(*entry.result));
    }
    id = ++last_wait_;
    const Milliseconds deadline = timeout ? hub_.clock.now() + *timeout : Milliseconds::max();
    waits_[id] = {waiter, found->second, deadline};
    entry.waits.insert(id);
    deadlines_.emplace(deadline, id);
  });
  if (id == 0) return;
  hub_.on_stop(*waiter, stop,
               [this, id] { end_wait(id, Error(ErrorCode::kCancelled, "cancelled")); });
}

void JobBoard::end_wait(WaitId id, Outcome<std::optional<JobResult>> outcome) {
  const auto node = waits_.extract(id);
  if (!node) return;
  AwaitCall& wait = node.mapped();
  wait.job->waits.erase(id);
  deadlines_.erase({wait.deadline, id});
  hub_.answer(std::move(wait.waiter), std::move(outcome));
}

// A job that came while its name was in use has a handle that Prove's caller and the status do not
// show. So a name that has become free stands for the oldest such job.
JobBoard::Entry* JobBoard::find_unfinished(const std::string& handle) const {
  if (!is_free(handle)) {
    Entry& holder = *by_handle_.at(handle);
    return holder.result ? nullptr : &holder;
  }
  Entry* oldest = nullptr;
  for (const auto& [id, entry] : unfinished_) {
    if (entry->name == handle && (oldest == nullptr || id < oldest->id)) oldest = entry.get();
  }
  return handle.empty() ? nullptr : oldest;
}

bool JobBoard::cancel(const std::string& handle) {
  bool was_unfinished = false;
  hub_.update([&] {
    Entry* job = find_unfinished(handle);
    if (job == nullptr) return;
    was_unfinished = job->is_fetched = true;
    hub_.scheduler.end_job(job->id, Error(ErrorCode::kCancelled, "cancelled on request"));
  });
  return was_unfinished;
}

}  // namespace cuzk
