// Seeded histories of the whole Scheduler, in a pretend world where everything goes wrong.
#include "engine/scheduler.h"

#include <random>
#include <stdexcept>

#include "support/scheduler_checker.h"
#include "support/testing.h"

namespace cuzk {
namespace {

using Phase = SchedulerChecker::Phase;
using enum ErrorCode;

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

constexpr std::array<CircuitId, 5> kCircuits = {{{ProofKind::kPorep, SectorSize::k32GiB},
                                                 {ProofKind::kSnap, SectorSize::k32GiB},
                                                 {ProofKind::kWindow, SectorSize::k32GiB},
                                                 {ProofKind::kWindow, SectorSize::k64GiB},
                                                 {ProofKind::kWinning, SectorSize::k32GiB}}};

constexpr uint64_t kLargestKey = 4;
constexpr std::string_view kTaskIsTooLarge = "the task is too large";

class History {
 public:
  History(uint64_t seed, Plant plant) : random_(seed), plant_(plant) {
    std::vector<DeviceSpec> specs(1 + below(3));
    for (DeviceSpec& spec : specs) {
      spec.has_urgent_lane = chance(80);
      if (chance(10)) spec.kinds = {kProofKinds.at(below(4)), kProofKinds.at(below(4))};
      if (&spec != specs.data() && &spec == &specs.back() && chance(25)) {
        spec = {.has_urgent_lane = true, .is_fallback = true};
      }
      seen_.cards.push_back({spec});
      cards_.push_back({.room = 3 + below(14)});
    }
    for (const CircuitId id : kCircuits) {
      const bool is_resident = class_of(id.kind).key == KeyStanding::kResident;
      files_[id] = {.size = is_resident ? 0 : 2 + below(kLargestKey - 1),
                    .witness_bytes = 20 + below(200)};
    }
    seen_.budget = 300 + below(1200);
    scheduler_.emplace(
        specs, Scheduler::Limits{seen_.budget * (plant == Plant::kLargerBudget ? 2 : 1), 6});
  }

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
  struct Card {
    uint64_t room = 0;
    uint64_t used = 0;
    bool is_taken = false;  // By another program.
    bool hangs = false;
  };
  struct KeyOnDisk {
    uint64_t size = 0;
    uint64_t witness_bytes = 0;
    bool is_downloading = false;
    bool is_unreadable = false;  // Its disk is away.
    bool is_damaged = false;
    bool was_ever_damaged = false;
    bool skips_prepared = false;
    bool is_preloading = false;
  };
  // Something that a thread is doing for the Scheduler.
  struct Pending {
    std::optional<size_t> device;
    std::function<void()> finish;
    bool is_of_sealing = false;  // It is a step of a sealing job on the host.
  };
  struct Proving {
    int round = 0;
    size_t steps_left = 0;  // Witnesses and tasks.
  };

  uint64_t below(uint64_t bound) { return random_() % bound; }
  bool chance(uint64_t percent) { return below(100) < percent; }
  bool mishap(uint64_t percent) { return !is_calm_ && chance(percent); }
  CircuitId any_circuit() { return kCircuits.at(below(kCircuits.size())); }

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

  void tick() {
    ++seen_.ticks;
    for (SchedulerChecker::Card& card : seen_.cards) card.paused.clear();
    scheduler_->tick();
  }

  // Finishes one pending thing. False if there is none that can finish.
  bool finish_something() {
    std::erase_if(pending_,
                  [&](auto& one) { return one.device && seen_.cards[*one.device].is_retired; });
    std::vector<size_t> ready;
    for (size_t i = 0; i < pending_.size(); ++i) {
      if (pending_[i].is_of_sealing && sealing_stands_still_) continue;
      if (!pending_[i].device || !cards_[*pending_[i].device].hangs) ready.push_back(i);
    }
    if (ready.empty()) return false;
    const auto chosen = pending_.begin() + ready[below(ready.size())];
    const std::function<void()> finish = std::move(chosen->finish);
    pending_.erase(chosen);
    finish();
    return true;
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

  // The card's memory is divided anew, which may give the key a side lane or take it away.
  void plan_side_lane(size_t device, CircuitId id) {
    std::set<CircuitId>& keys = seen_.cards[device].side_lane_keys;
    keys.erase(id);
    if (chance(70)) keys.insert(id);
    scheduler_->set_side_lane_keys(device, keys);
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

  // A call into a card, which may break it.
  void on_card(size_t device, const std::function<void()>& finish) {
    pending_.push_back(
        {device, [=, this] { mishap(1) ? scheduler_->retire(device, "it broke") : finish(); }});
  }
  void on_host(const std::function<void()>& finish) { pending_.push_back({std::nullopt, finish}); }

  void begin(const auto& /*other*/) {}

  void begin(const action::StartDevice& action) {
    on_card(action.device, [this, device = action.device] {
      if (cards_[device].is_taken) return scheduler_->device_is_full(device, "it is full");
      seen_.cards[device].is_started = true;
      scheduler_->device_started(device, "card");
    });
  }

  void begin(const action::TuneDevice& action) {
    on_card(action.device, [this, device = action.device] {
      seen_.cards[device].is_tuning = false;
      scheduler_->device_tuned(device);
    });
  }

  void begin(const action::OpenKey& action) {
    on_host([this, id = action.circuit] {
      KeyOnDisk& file = files_[id];
      KeyStore& keys = scheduler_->keys();
      if (file.is_downloading) return keys.is_downloading(id);
      if (file.is_unreadable) return keys.cannot_open(id, Error(kIo, "its disk is away"));
      if (file.is_damaged && chance(50)) return keys.cannot_open(id, Error(kKey, "it is damaged"));
      keys.opened(id, file.witness_bytes, !std::exchange(file.skips_prepared, false) && chance(50));
    });
  }

  void begin(const action::KeyFailed& action) {
    KeyOnDisk& file = files_[action.circuit];
    file.skips_prepared = action.has_fallback;
    if (action.error.code() == kIo) return;
    if (action.error.code() == kKey)
      return SchedulerChecker::expect(file.was_ever_damaged, "a sound key was blamed");
    for (size_t device = 0; device < cards_.size(); ++device) {
      SchedulerChecker::expect(!scheduler_->devices()[device].takes(action.circuit.kind) ||
                                   cards_[device].room < file.size,
                               "a key failed that a card could hold");
    }
  }

  void begin(const action::LoadKey& action) {
    on_card(action.device, [this, device = action.device, id = action.circuit] {
      Card& card = cards_[device];
      const KeyOnDisk& file = files_[id];
      KeyStore& keys = scheduler_->keys();
      seen_.cards[device].busy.erase(id);
      if (file.size > card.room) return keys.refused(device, id, Error(kOutOfMemory, "too small"));
      if (card.is_taken || card.used + file.size > card.room)
        return keys.lacks_room(device, id, "it is full");
      if (file.is_damaged) return keys.refused(device, id, Error(kKey, "it is damaged"));
      card.used += file.size;
      seen_.cards[device].keys.insert(id);
      keys.loaded(device, id);
      plan_side_lane(device, id);
    });
  }

  void begin(const action::FreeKey& action) {
    on_card(action.device, [this, action] {
      cards_[action.device].used -= files_[action.circuit].size;
      seen_.cards[action.device].busy.erase(action.circuit);
      scheduler_->keys().freed(action.device, action.circuit);
    });
  }

  void begin(const action::ReadJob& action) {
    on_host([this, id = action.job] {
      SchedulerChecker::Job& job = seen_.jobs.at(id);
      ++advances_;
      seen_.is_reading.at(static_cast<size_t>(class_of(job.circuit.kind).line)) = false;
      scheduler_->read_ended(job.circuit.kind);
      if (job.phase == Phase::kAnswered) return;
      if (mishap(5)) return scheduler_->end_job(id, Error(kInvalidInput, "it is malformed"));
      job.phase = Phase::kWaiting;
      scheduler_->job_read(id, job.circuit, job.request_bytes /= 2);
    });
  }

  // A step of a job on the host. It is dropped if the job has ended or started again meanwhile.
  void for_job(JobId id, const std::function<void()>& finish) {
    on_host([=, this, round = proving_[id].round] {
      ++advances_;
      if (seen_.jobs.at(id).phase == Phase::kStarted && proving_[id].round == round) finish();
    });
    pending_.back().is_of_sealing = !class_of(seen_.jobs.at(id).circuit.kind).has_deadline;
  }
  void add_task(JobId id, TaskNumber number, std::optional<size_t> avoid) {
    seen_.jobs.at(id).queued[number] = avoid;
    scheduler_->add_task(id, number, SchedulerChecker::kind_of(number), avoid);
  }

  void begin(const action::StartJob& action) {
    const size_t tasks = proving_[action.job].steps_left = 1 + below(3);
    for (TaskNumber number = 0; number < tasks; ++number) {
      for_job(action.job, [this, id = action.job, number] { add_task(id, number, std::nullopt); });
    }
  }

  void begin(const action::RunTask& action) {
    on_card(action.device, [this, action] {
      auto& lane = seen_.cards[action.device].in(action.lane);
      SchedulerChecker::Running running = *std::exchange(lane, std::nullopt);
      SchedulerChecker::expect(
          running.is_wanted == (scheduler_->task_on(action.device, action.lane) != nullptr),
          "a result was wanted or dropped wrongly");
      SchedulerChecker::Job& job = seen_.jobs.at(action.job);
      if (cards_[action.device].is_taken) {
        seen_.requeue(running);
        seen_.cards[action.device].paused.insert(job.circuit);
        return scheduler_->task_lacks_room(action.device, action.lane, "it is full");
      }
      ++advances_;
      if (mishap(3)) {
        if (running.is_wanted) job.too_large.emplace(action.task, action.device);
        seen_.requeue(running);
        const Error error(kOutOfMemory, std::string(kTaskIsTooLarge));
        return scheduler_->task_is_too_large(action.device, action.lane, error);
      }
      scheduler_->task_ended(action.device, action.lane);
      if (!running.is_wanted) return;
      job.interrupted.erase(action.task);
      std::erase_if(job.too_large, [&](const auto& item) { return item.first == action.task; });
      finish_task(action.job, action.device);
    });
  }

  void finish_task(JobId id, size_t device) {
    SchedulerChecker::Job& job = seen_.jobs.at(id);
    if (mishap(2)) {
      scheduler_->keys().discard(job.circuit);
      return scheduler_->end_job(id, Error(kKey, "it was cut short"));
    }
    if (mishap(2)) return scheduler_->job_met_trouble(id, Error(kIo, "a read failed"));
    if (mishap(3)) {
      ++proving_[id].round;
      job.phase = Phase::kWaiting;
      seen_.drop_tasks(job);
      return scheduler_->restart_job(id, job.witness_bytes *= 2);
    }
    if (--proving_[id].steps_left > 0) return;
    scheduler_->job_is_verifying(id);
    for_job(id, [this, id, device] {
      if (mishap(10)) {
        has_redone_ = true;
        proving_[id].steps_left = 1;
        add_task(id, below(2), device);
        scheduler_->keys().renew(device, seen_.jobs.at(id).circuit);
        return scheduler_->count_wrong_result(device);
      }
      seen_.jobs.at(id).phase = Phase::kProved;
      seen_.jobs.at(id).proved_at = seen_.ticks;
      scheduler_->job_is_proved(id);
    });
  }

  void begin(const action::PauseJob& action) { ++proving_[action.job].round; }

  void begin(const action::EndJob& action) {
    ++advances_;
    proved_ += action.error ? 0 : 1;
  }

  std::mt19937_64 random_;
  const Plant plant_;
  SchedulerChecker seen_;
  std::optional<Scheduler> scheduler_;
  std::vector<Card> cards_;
  std::map<CircuitId, KeyOnDisk> files_;
  std::map<JobId, Proving> proving_;
  std::vector<Pending> pending_;
  bool is_calm_ = false;
  bool sealing_stands_still_ = false;
  bool has_redone_ = false;
  size_t advances_ = 0;
  size_t proved_ = 0;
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
