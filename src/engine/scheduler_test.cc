// Seeded histories of the whole Scheduler, in a pretend world where everything goes wrong.
#include "engine/scheduler.h"

#include <stdexcept>

#include "support/scheduler_world.h"
#include "support/testing.h"

namespace cuzk {
namespace {

// Faults that a test can plant between the Scheduler and the world, to see that they are caught.
enum class Plant : uint8_t {
  kNothing,
  kLostAnswer,
  kSecondAnswer,
  kLostTask,
  kLostStart,
  kLostLoad,
  kLostInterruption,
  kLargerBudget,
  kNoPriority,
  kEarlyFree,
  kSecondRun,
  kLostSideTask,
};

class History : SchedulerWorld {
 public:
  History(uint64_t seed, Plant plant)
      : SchedulerWorld(seed, plant == Plant::kLargerBudget ? 2 : 1), plant_(plant) {}

  // Returns how many jobs were proved.
  size_t run() {
    settle();
    for (int step = 0; step < 150; ++step) {
      chance(35) ? disturb() : progress();
      settle();
    }
    is_calm_ = true;
    expect_deadlines_to_be_met();
    // The troubles pass, except that hung cards stay hung.
    for (Card& card : cards_) card.is_taken = false;
    for (auto& [id, file] : files_) file.is_downloading = file.is_unreadable = false;
    run_until_quiet();
    SchedulerChecker::expect(seen_.unanswered().empty() || !one_card_could_prove_all(),
                             "a hung card held up a job that another could prove");
    for (size_t device = 0; device < cards_.size(); ++device) {
      if (cards_[device].hangs) scheduler_->retire(device, "it hung");
      settle();
    }
    run_until_quiet();
    SchedulerChecker::expect(seen_.unanswered().empty(), "a job was never answered");
    SchedulerChecker::expect(
        scheduler_->witness_bytes() == 0 && scheduler_->counts().unfinished.empty(),
        "the books do not balance");
    return proved_;
  }

 private:
  void settle() {
    scheduler_->set_request_bytes(seen_.counted_requests = seen_.request_bytes());
    std::vector<Action> actions = scheduler_->take_actions();
    plant_a_fault(actions);
    for (const Action& action : actions) {
      const auto* end = std::get_if<action::EndJob>(&action);
      if (end != nullptr && end->error && end->error->what() == kTaskIsTooLarge) {
        expect_no_card_is_left_for(seen_.jobs.at(end->job));
      }
      const auto* pause = std::get_if<action::PauseJob>(&action);
      if (pause != nullptr && pause->error.what() == kTaskIsTooLarge) {
        expect_no_card_is_left_for(seen_.jobs.at(pause->job));
      }
    }
    seen_.check(*scheduler_, actions);
    for (const Action& action : actions) std::visit([this](auto& one) { begin(one); }, action);
    for (auto& [id, file] : files_) {
      if (!file.is_preloading || !scheduler_->keys().is_usable(id)) continue;
      preload(id, false);
      settle();
    }
  }

  void expect_no_card_is_left_for(const SchedulerChecker::Job& job) {
    const KeyOnDisk& file = files_[job.circuit];
    const auto has_no_card = [&](const std::pair<TaskNumber, size_t>& refusal) {
      for (size_t device = 0; device < cards_.size(); ++device) {
        if (scheduler_->devices()[device].takes(job.circuit.kind) &&
            cards_[device].room >= file.size && !job.too_large.contains({refusal.first, device})) {
          return false;
        }
      }
      return true;
    };
    SchedulerChecker::expect(
        file.was_ever_damaged || std::ranges::any_of(job.too_large, has_no_card),
        "a task failed that another card could run");
  }

  void preload(CircuitId id, bool is_wanted) {
    scheduler_->keys().set_pinned(id, files_[id].is_preloading = is_wanted);
  }

  void plant_a_fault(std::vector<Action>& actions) {
    const auto lose = [&]<class Kind>(Kind*) {
      std::erase_if(actions,
                    [&](auto& one) { return std::holds_alternative<Kind>(one) && chance(5); });
    };
    if (plant_ == Plant::kLostAnswer) lose(static_cast<action::EndJob*>(nullptr));
    if (plant_ == Plant::kLostTask) lose(static_cast<action::RunTask*>(nullptr));
    if (plant_ == Plant::kLostStart) lose(static_cast<action::StartJob*>(nullptr));
    if (plant_ == Plant::kLostLoad) lose(static_cast<action::LoadKey*>(nullptr));
    if (plant_ == Plant::kLostInterruption) lose(static_cast<action::InterruptTask*>(nullptr));
    if (plant_ == Plant::kLostSideTask) {
      std::erase_if(actions, [](const Action& one) {
        const auto* run = std::get_if<action::RunTask>(&one);
        return run != nullptr && run->lane == Lane::kSide;
      });
    }
    if (actions.empty()) return;
    const Action last = actions.back();
    if (plant_ == Plant::kSecondAnswer && std::holds_alternative<action::EndJob>(last))
      actions.push_back(last);
    const auto* run = std::get_if<action::RunTask>(&last);
    if (run != nullptr && plant_ == Plant::kEarlyFree) {
      actions.emplace_back(action::FreeKey{run->device, seen_.jobs.at(run->job).circuit});
    }
    if (run != nullptr && plant_ == Plant::kSecondRun) {
      actions.emplace_back(action::RunTask{run->device, Lane::kSide, run->job, run->task});
    }
  }

  void progress() {
    if (chance(10) || !finish_something()) tick();
  }

  // Loads that find a card full are tried for ever, so it also stops once no job has got anywhere
  // for longer than the Scheduler's own waits: those for tuning and for another card's load.
  void run_while(const std::function<bool()>& goes_on) {
    constexpr uint64_t kMostIdleTicks = 45 + KeyStore::kTicksToCountOnALoad;
    for (uint64_t idle_ticks = 0, steps = 0; idle_ticks < kMostIdleTicks && goes_on(); ++steps) {
      SchedulerChecker::expect(steps < 20'000, "the work never ends");
      const size_t before = advances_;
      if (!finish_something()) {
        tick();
        ++idle_ticks;
      }
      settle();
      if (advances_ != before) idle_ticks = 0;
    }
  }
  void run_until_quiet() {
    run_while([this] { return !seen_.unanswered().empty(); });
  }

  // Whether some card could prove every unanswered job, whatever the other cards do. It may have
  // room for only one key at a time.
  bool one_card_could_prove_all() {
    // A task that is redone waits for a card other than its first.
    if (has_redone_) return false;
    std::set<size_t> too_small;
    for (const SchedulerChecker::Job* job : seen_.unanswered()) {
      const KeyOnDisk& file = files_[job->circuit];
      if (file.was_ever_damaged || file.is_downloading || file.is_unreadable) return false;
      for (const auto& [task, device] : job->too_large) too_small.insert(device);
    }
    bool has_a_sound_card = false;
    for (size_t device = 0; device < cards_.size(); ++device) {
      const SchedulerChecker::Card& seen = seen_.cards[device];
      const Card& card = cards_[device];
      if (seen.is_retired) continue;
      // Only the watchdog frees a task from a hung card.
      if (card.hangs && seen.has_a_task()) return false;
      has_a_sound_card |= !card.hangs && !card.is_taken && seen.kinds.empty() &&
                          !seen.is_fallback && card.room >= kLargestKey &&
                          !too_small.contains(device);
    }
    return has_a_sound_card;
  }

  // Sealing stands still on the host, so its keys stay in use, as they would under a steady stream
  // of jobs. Cards stay hung or taken.
  void expect_deadlines_to_be_met() {
    const auto a_deadline_is_held_up = [this] {
      const auto has_deadline = [](auto* job) { return class_of(job->circuit.kind).has_deadline; };
      return std::ranges::any_of(seen_.unanswered(), has_deadline) && one_card_could_prove_all();
    };
    sealing_stands_still_ = true;
    run_while(a_deadline_is_held_up);
    SchedulerChecker::expect(!a_deadline_is_held_up(), "a PoSt waited that a card could prove");
    sealing_stands_still_ = false;
  }

  void disturb() {
    const size_t device = below(cards_.size());
    const uint64_t what = below(100);
    if (chance(10)) plan_side_lane(device, any_circuit());
    if (chance(5)) files_[any_circuit()].is_unreadable = chance(40);
    if (what < 48) return arrive();
    if (what < 58)
      return scheduler_->end_job(1 + below(seen_.jobs.size() + 1), Error(kCancelled, "cancelled"));
    if (what < 64) return scheduler_->keys().discard(any_circuit());
    if (what < 70) {
      const CircuitId id = any_circuit();
      return preload(id, chance(70));
    }
    if (what < 77) files_[any_circuit()].is_downloading = chance(40);
    if (what >= 77 && what < 86) cards_[device].is_taken = chance(40);
    if (what == 86) cards_[device].hangs = true;
    if (what == 87 && cards_[device].hangs) scheduler_->retire(device, "it hung");
    if (what == 88 || what == 89) {
      KeyOnDisk& file = files_[any_circuit()];
      file.was_ever_damaged |= file.is_damaged = what == 88;
    }
    if (what == 90) chance(50) ? scheduler_->hold_tuning() : scheduler_->release_tuning();
    if (what == 91 && chance(30)) scheduler_->begin_stopping();
    if (what == 92 && chance(10)) {
      seen_.is_closed = true;
      scheduler_->close(Error(kCancelled, "closed"));
    }
    if (what > 92) lose_patience(device, kLanes.at(below(kLanes.size())));
  }

  void lose_patience(size_t device, Lane lane) {
    if (scheduler_->task_on(device, lane) == nullptr) return;
    scheduler_->task_is_slow(device, lane);
    if (scheduler_->task_on(device, lane) != nullptr) return;
    seen_.requeue(*seen_.cards[device].in(lane));
  }

  void arrive() {
    const CircuitId circuit = any_circuit();
    if (scheduler_->refusal(circuit.kind, false)) return;
    SchedulerChecker::expect(!seen_.is_closed, "a job was taken after the end");
    const JobId id = seen_.jobs.size() + 1;
    Rank rank{chance(70) ? class_of(circuit.kind).priority : static_cast<Priority>(below(4)), id};
    seen_.jobs[id] = {rank, circuit, 5 + below(30), files_[circuit].witness_bytes};
    if (plant_ == Plant::kNoPriority) rank.priority = Priority::kNormal;
    scheduler_->job_arrived(rank, circuit.kind, seen_.jobs[id].request_bytes);
  }

  const Plant plant_;
};

TEST(Histories, KeepEveryPromise) {
#ifdef __OPTIMIZE__
  constexpr uint64_t kHistories = 10'000;
#else
  constexpr uint64_t kHistories = 100;  // Sanitized builds are not optimised.
#endif
  size_t proved = 0;
  for (uint64_t seed = 0; seed < kHistories; ++seed) {
    ASSERT_NO_THROW(proved += History(seed, Plant::kNothing).run()) << "seed " << seed;
  }
  EXPECT_GT(proved, 5 * kHistories) << "the histories are too hostile to show much";
}

TEST(Histories, CatchPlantedFaults) {
  const std::vector<std::pair<Plant, std::string>> plants = {
      {Plant::kLostAnswer, "a job was forgotten without an answer"},
      {Plant::kSecondAnswer, "a job was answered twice"},
      {Plant::kLostTask, "a task that could run was left waiting"},
      {Plant::kLostStart, "a job that could start was left waiting"},
      {Plant::kLostLoad, "a job was never answered"},
      {Plant::kLostInterruption, "a PoSt waited for a sealing task"},
      {Plant::kLargerBudget, "the budget was passed"},
      {Plant::kNoPriority, "a job was read before a better one"},
      {Plant::kNoPriority, "a job started before a better one"},
      {Plant::kNoPriority, "a task passed a better one"},
      {Plant::kSecondRun, "a task ran twice, though it was not interrupted"},
      {Plant::kLostSideTask, "a task that could run was left waiting"},
      {Plant::kEarlyFree, "a key was freed under a task"}};
  for (const auto& [plant, complaint] : plants) {
    bool is_caught = false;
    for (uint64_t seed = 0; seed < 500 && !is_caught; ++seed) {
      try {
        History(seed, plant).run();
      } catch (const std::logic_error& error) {
        is_caught = error.what() == complaint;
      }
    }
    EXPECT_TRUE(is_caught) << complaint;
  }
}

}  // namespace
}  // namespace cuzk
