// Enters what a Scheduler asks for in its account, and throws as soon as the Scheduler breaks one
// of its promises.
#pragma once

#include "support/scheduler_account.h"

namespace cuzk {

class SchedulerChecker : public SchedulerAccount {
 public:
  // Takes note of the actions of one step, and checks them and the state that they leave.
  void check(const Scheduler& scheduler, const std::vector<Action>& actions) {
    interrupted_cards_.clear();
    end_pauses(scheduler);
    for (const Action& action : actions) std::visit([this](auto& one) { note(one); }, action);
    for (const Job* job : unanswered()) {
      expect(scheduler.find(job->rank.job) != nullptr, "a job was forgotten without an answer");
    }
    // A task that started before an interruption did not pass the task which that queued again.
    size_t interruptions_to_come = std::ranges::count_if(
        actions, [](auto& one) { return std::holds_alternative<action::InterruptTask>(one); });
    for (const Action& action : actions) {
      interruptions_to_come -= std::holds_alternative<action::InterruptTask>(action);
      const auto* run = std::get_if<action::RunTask>(&action);
      if (run != nullptr && interruptions_to_come == 0) {
        const Job* best = best_task(scheduler, run->device, run->lane == Lane::kUrgent).job;
        expect(best == nullptr || !(best->rank < jobs.at(run->job).rank),
               "a task passed a better one");
      }
      if (const auto* start = std::get_if<action::StartJob>(&action)) {
        const Job& job = jobs.at(start->job);
        const Job* best = best_to_start(scheduler, line_of(job));
        expect(best == nullptr || job.rank < best->rank, "a job started before a better one");
      }
    }
    check_copies(scheduler);
    check_interruptions(scheduler, actions);
    check_nothing_is_left_waiting(scheduler);
  }

 private:
  struct WaitingTask {
    const Job* job = nullptr;
    TaskNumber number = 0;
  };

  static JobLine line_of(const Job& job) { return class_of(job.circuit.kind).line; }

  Card& working_card(size_t device) {
    expect(cards.at(device).is_started && !cards[device].is_retired,
           "a card that is not in service got work");
    return cards[device];
  }
  static bool uses(const Card& card, const std::map<JobId, Job>& all, CircuitId circuit) {
    return std::ranges::any_of(
        card.lanes, [&](auto& lane) { return lane && all.at(lane->job).circuit == circuit; });
  }

  void note(const auto& /*other*/) {}
  void note(const action::TuneDevice& action) { working_card(action.device).is_tuning = true; }
  void note(const action::RetireDevice& action) {
    Card& card = cards.at(action.device);
    card.is_retired = true;
    for (std::optional<Running>& lane : card.lanes) {
      if (lane) requeue(*lane);
      lane.reset();
    }
  }
  void note(const action::LoadKey& action) {
    Card& card = working_card(action.device);
    expect(card.kinds.empty() || card.kinds.contains(action.circuit.kind),
           "a card got a kind that it does not take");
    const ProofKind kind = action.circuit.kind;
    const auto could_prove = [&](const Card& other) {
      return !other.is_fallback && !other.is_retired &&
             (other.kinds.empty() || other.kinds.contains(kind));
    };
    expect(!card.is_fallback ||
               (class_of(kind).has_deadline && std::ranges::none_of(cards, could_prove)),
           "the fallback got sealing, or a PoSt that a card could prove");
    expect(!card.keys.contains(action.circuit) && card.busy.insert(action.circuit).second,
           "a card got a key twice");
  }
  void note(const action::FreeKey& action) {
    Card& card = working_card(action.device);
    expect(card.keys.erase(action.circuit) == 1, "a key was freed that is not loaded");
    expect(!uses(card, jobs, action.circuit), "a key was freed under a task");
    card.busy.insert(action.circuit);
  }
  void note(const action::ReadJob& action) {
    Job& job = jobs.at(action.job);
    expect(!std::exchange(is_reading.at(static_cast<size_t>(line_of(job))), true),
           "a line read two requests at once");
    job.phase = Phase::kReading;
    for (const auto& [id, other] : jobs) {
      expect(other.phase != Phase::kArriving || line_of(other) != line_of(job) ||
                 job.rank < other.rank,
             "a job was read before a better one");
    }
  }
  void note(const action::StartJob& action) {
    Job& job = jobs.at(action.job);
    expect(job.phase == Phase::kWaiting, "a job started that was not waiting");
    expect(may_take_memory(job), "the budget was passed");
    job.phase = Phase::kStarted;
  }
  void note(const action::RunTask& action) {
    Card& card = working_card(action.device);
    Job& job = jobs.at(action.job);
    // A task is queued when it is added or redone, and again only if its run was given up.
    expect(job.queued.contains(action.task), "a task ran twice, though it was not interrupted");
    expect(action.lane == lane_for(card, job, action.task), "a task went to the wrong lane");
    expect(has_room(card, action.lane, job),
           "a task went to a busy lane, or beside another circuit");
    expect(card.keys.contains(job.circuit), "a task ran without its key");
    expect(!job.too_large.contains({action.task, action.device}),
           "a task went back to a card that is too small for it");
    card.in(action.lane) = {action.job, action.task, job.queued.extract(action.task).mapped()};
  }
  void note(const action::InterruptTask& action) {
    Job& job = jobs.at(action.job);
    expect(!class_of(job.circuit.kind).has_deadline, "a PoSt was interrupted");
    expect(job.interrupted.insert(action.task).second, "a task was interrupted twice");
    for (Card& card : cards) {
      for (const Lane shared : kSharedLanes) {
        std::optional<Running>& lane = card.in(shared);
        if (lane && lane->is_wanted && lane->job == action.job && lane->task == action.task) {
          interrupted_cards_.insert(&card);
          return requeue(*lane);
        }
      }
    }
    expect(false, "a task was interrupted that was not running");
  }
  void note(const action::PauseJob& action) {
    Job& job = jobs.at(action.job);
    expect(action.is_first == !job.first_paused_at, "a first pause was not called so");
    if (action.is_first) job.first_paused_at = ticks;
    expect(
        Scheduler::kTick * (ticks - *job.first_paused_at) < class_of(job.circuit.kind).retries_for,
        "a job was tried again for too long");
    job.phase = Phase::kPausing;
    job.paused_at = ticks;
    drop_tasks(job);
  }
  void note(const action::EndJob& action) {
    Job& job = jobs.at(action.job);
    expect(job.phase != Phase::kAnswered, "a job was answered twice");
    expect(action.error || job.phase == Phase::kProved, "a job succeeded without a proof");
    if (!action.error && !is_closed && ticks < job.proved_at + 4) {
      expect(!has_older_equal(job), "a job was answered before an older equal one");
    }
    const JobClass& of = class_of(job.circuit.kind);
    expect(!action.error || action.error->code() != ErrorCode::kIo ||
               Scheduler::kTick * (ticks - job.first_paused_at.value_or(ticks)) >= of.retries_for,
           "a PoSt was given up for trouble that could still pass");
    job.phase = Phase::kAnswered;
    drop_tasks(job);
  }

  // A pause ends at a tick, and has no action of its own.
  void end_pauses(const Scheduler& scheduler) {
    for (auto& [id, job] : jobs) {
      if (job.phase != Phase::kPausing) continue;
      const cuzk::Job* known = scheduler.find(id);
      if (known == nullptr || known->state() != JobState::kPausing) job.phase = Phase::kWaiting;
      expect(Scheduler::kTick * (ticks - job.paused_at) <= std::chrono::seconds(8),
             "a job paused for too long");
    }
  }

  bool has_older_equal(const Job& job) const {
    return std::any_of(jobs.begin(), jobs.find(job.rank.job), [&](const auto& item) {
      const Job& other = item.second;
      return other.circuit == job.circuit && other.rank.priority == job.rank.priority &&
             other.phase >= Phase::kWaiting && other.phase != Phase::kAnswered;
    });
  }

  // One job of each line may always go ahead.
  bool may_take_memory(const Job& job) const {
    uint64_t bytes = counted_requests + job.witness_bytes;
    bool is_first = true;
    for (const auto& [id, other] : jobs) {
      if (other.phase != Phase::kStarted) continue;
      bytes += other.witness_bytes;
      is_first = is_first && line_of(other) != line_of(job);
    }
    return is_first || bytes <= class_of(job.circuit.kind).host_limit(budget);
  }

  static Lane lane_for(const Card& card, const Job& job, TaskNumber task) {
    if (card.has_urgent_lane && class_of(job.circuit.kind).lane == Lane::kUrgent) {
      return Lane::kUrgent;
    }
    const bool is_beside =
        kind_of(task) == TaskKind::kSums && card.side_lane_keys.contains(job.circuit);
    return is_beside ? Lane::kSide : Lane::kMain;
  }

  bool has_room(const Card& card, Lane lane, const Job& job) const {
    if (card.in(lane)) return false;
    if (lane == Lane::kUrgent) return true;
    const std::optional<Running>& other = card.in(lane == Lane::kMain ? Lane::kSide : Lane::kMain);
    return !card.is_tuning && (!other || jobs.at(other->job).circuit == job.circuit);
  }

  // The best waiting job that has its key, and is not behind enough others to keep the cards busy.
  const Job* best_to_start(const Scheduler& scheduler, JobLine line) const {
    const Job* best = nullptr;
    for (const auto& [id, job] : jobs) {
      if (job.phase != Phase::kWaiting || line_of(job) != line) continue;
      if (!scheduler.keys().is_usable(job.circuit) || (best != nullptr && best->rank < job.rank))
        continue;
      size_t ahead = 0;
      for (const auto& [other_id, other] : jobs) {
        ahead += other.phase == Phase::kStarted && other.circuit == job.circuit &&
                 other.rank.priority >= job.rank.priority;
      }
      const bool is_urgent = class_of(job.circuit.kind).lane == Lane::kUrgent;
      if (is_urgent || ahead <= scheduler.keys().ready_copies(job.circuit)) best = &job;
    }
    return best;
  }

  // The best queued task for the card's urgent lane, or for its other two. Sums that wait for the
  // side lane behind others of their circuit do not count.
  WaitingTask best_task(const Scheduler& scheduler, size_t device, bool is_urgent) const {
    const std::optional<Running>& side = cards[device].in(Lane::kSide);
    WaitingTask best;
    for (const auto& [id, job] : jobs) {
      if (job.queued.empty() || !scheduler.keys().can_run_on(device, job.circuit)) continue;
      for (const auto& [number, avoid] : job.queued) {
        if ((lane_for(cards[device], job, number) == Lane::kUrgent) != is_urgent) continue;
        if (kind_of(number) == TaskKind::kSums && side && jobs.at(side->job).circuit == job.circuit)
          continue;
        bool has_other_card = false;
        for (size_t other = 0; other < cards.size(); ++other) {
          has_other_card |= other != device && !job.too_large.contains({number, other}) &&
                            scheduler.keys().can_run_on(other, job.circuit);
        }
        if (job.too_large.contains({number, device}) || (avoid == device && has_other_card))
          continue;
        if (best.job == nullptr || job.rank < best.job->rank) best = {&job, number};
      }
    }
    return best;
  }

  // The other checks ask the KeyStore where a key can be used, so its answers are checked here. A
  // key that a task is using may be on its way out.
  void check_copies(const Scheduler& scheduler) const {
    for (size_t device = 0; device < cards.size(); ++device) {
      const Card& card = cards[device];
      for (const CircuitId id : card.keys) {
        expect(card.is_retired || card.paused.contains(id) || uses(card, jobs, id) ||
                   scheduler.keys().can_run_on(device, id),
               "a loaded key was kept from its tasks");
      }
    }
  }

  // Each card that is interrupted is so for a better PoSt's task of its own. A PoSt that could use
  // any card does not wait for a sealing task, unless some lane is being freed already.
  void check_interruptions(const Scheduler& scheduler, const std::vector<Action>& actions) const {
    const auto tasks_before = [&](Rank rank) {
      size_t tasks = 0;
      for (const auto& [id, job] : jobs) {
        if (class_of(job.circuit.kind).has_deadline && job.rank < rank) tasks += job.queued.size();
      }
      return tasks;
    };
    Rank worst{Priority::kCritical, 0};
    for (const Action& action : actions) {
      const auto* stop = std::get_if<action::InterruptTask>(&action);
      if (stop == nullptr) continue;
      worst = std::max(worst, jobs.at(stop->job).rank);
    }
    expect(interrupted_cards_.size() <= tasks_before(worst), "a task was interrupted for nothing");

    const auto is_being_freed = [](const Card& card) {
      return std::ranges::any_of(
          kSharedLanes, [&](Lane lane) { return card.in(lane) && !card.in(lane)->is_wanted; });
    };
    if (std::ranges::any_of(cards, is_being_freed)) return;
    for (size_t device = 0; device < cards.size(); ++device) {
      const Job* best = best_task(scheduler, device, /*is_urgent=*/false).job;
      if (best == nullptr || !class_of(best->circuit.kind).has_deadline) continue;
      for (const Lane shared : kSharedLanes) {
        const std::optional<Running>& lane = cards[device].in(shared);
        if (!lane) continue;
        const Job& job = jobs.at(lane->job);
        expect(class_of(job.circuit.kind).has_deadline || job.rank < best->rank ||
                   job.interrupted.contains(lane->task) || !is_plain(best->circuit),
               "a PoSt waited for a sealing task");
      }
    }
  }

  // Whether none of the circuit's queued tasks avoids a card or is too large for one.
  bool is_plain(CircuitId circuit) const {
    return std::ranges::all_of(jobs, [&](const auto& item) {
      const Job& job = item.second;
      const auto avoids = [](const auto& task) { return task.second.has_value(); };
      return job.circuit != circuit ||
             (job.too_large.empty() && std::ranges::none_of(job.queued, avoids));
    });
  }

  void check_nothing_is_left_waiting(const Scheduler& scheduler) const {
    for (const auto& [id, job] : jobs) {
      expect(job.phase != Phase::kArriving || is_reading.at(static_cast<size_t>(line_of(job))),
             "a request was left unread");
      expect(job.phase != Phase::kProved || (has_older_equal(job) && ticks < job.proved_at + 4),
             "a proved job was left waiting");
    }
    for (size_t line = 0; line < kJobLines; ++line) {
      const Job* best = best_to_start(scheduler, static_cast<JobLine>(line));
      expect(best == nullptr || !may_take_memory(*best), "a job that could start was left waiting");
    }
    for (size_t device = 0; device < cards.size(); ++device) {
      for (const bool is_urgent : {false, true}) {
        const Card& card = cards[device];
        const auto [job, number] = best_task(scheduler, device, is_urgent);
        expect(job == nullptr || !has_room(card, lane_for(card, *job, number), *job),
               "a task that could run was left waiting");
      }
    }
  }

  std::set<const Card*> interrupted_cards_;  // In the step that is being checked.
};

}  // namespace cuzk
