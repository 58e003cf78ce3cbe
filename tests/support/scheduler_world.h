// Pretend cards, key files and threads around a Scheduler. They carry out its actions in a seeded
// order, and may fail at any of them.
#pragma once

#include <random>

#include "support/scheduler_checker.h"

namespace cuzk {

class SchedulerWorld {
 protected:
  using Phase = SchedulerChecker::Phase;
  using enum ErrorCode;

  static constexpr std::array<CircuitId, 5> kCircuits = {
      {{ProofKind::kPorep, SectorSize::k32GiB},
       {ProofKind::kSnap, SectorSize::k32GiB},
       {ProofKind::kWindow, SectorSize::k32GiB},
       {ProofKind::kWindow, SectorSize::k64GiB},
       {ProofKind::kWinning, SectorSize::k32GiB}}};

  static constexpr uint64_t kLargestKey = 4;
  static constexpr std::string_view kTaskIsTooLarge = "the task is too large";

  // The Scheduler is told of a budget that is `budget_factor` times the real one.
  SchedulerWorld(uint64_t seed, uint64_t budget_factor) : random_(seed) {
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
    scheduler_.emplace(specs, Scheduler::Limits{seen_.budget * budget_factor, 6});
  }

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

  // The card's memory is divided anew, which may give the key a side lane or take it away.
  void plan_side_lane(size_t device, CircuitId id) {
    std::set<CircuitId>& keys = seen_.cards[device].side_lane_keys;
    keys.erase(id);
    if (chance(70)) keys.insert(id);
    scheduler_->set_side_lane_keys(device, keys);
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

}  // namespace cuzk
