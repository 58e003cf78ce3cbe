#include "engine/devices/scheduler.h"

#include <random>

#include "support/testing.h"

namespace cuzk {
namespace {

TEST(Scheduler, AdmitsAFewOfEachPriorityAndNeverMakesAHigherOneWait) {
  Scheduler scheduler(std::vector<Scheduler::Device>(1));
  const auto enter = [&](Priority priority, JobId job) {
    scheduler.add({priority, job});
    return scheduler.try_admit({priority, job});
  };
  EXPECT_TRUE(enter(Priority::kNormal, 2));
  EXPECT_TRUE(enter(Priority::kNormal, 3));
  EXPECT_FALSE(enter(Priority::kNormal, 4));
  EXPECT_FALSE(enter(Priority::kNormal, 1));
  EXPECT_TRUE(enter(Priority::kHigh, 5));
  scheduler.add({Priority::kLow, 6, true});
  EXPECT_TRUE(scheduler.try_admit({Priority::kLow, 6, true}));

  scheduler.remove({Priority::kHigh, 5});
  scheduler.remove({Priority::kNormal, 2});
  EXPECT_FALSE(scheduler.try_admit({Priority::kNormal, 4}));
  EXPECT_TRUE(scheduler.try_admit({Priority::kNormal, 1}));
}

// The scheduler beside a plain list of all the tasks.
class ModelledScheduler {
 public:
  explicit ModelledScheduler(uint32_t seed)
      : random_(seed), devices_{{seed % 2 == 0}, {seed % 3 == 0}, {false}}, scheduler_(devices_) {}

  void step() {
    const size_t device = random_() % devices_.size();
    const JobId job = random_() % 12;
    const Rank rank{static_cast<Priority>(job % 4), job, job % 5 == 0};
    const size_t choice = random_() % 100;
    if (choice < 50) {
      add(rank, choice < 10 ? std::optional(device) : std::nullopt, choice % 8 == 0);
    } else if (choice < 94) {
      take(device, choice % 4 == 0 ? Lane::kUrgent : Lane::kMain);
    } else if (choice < 98) {
      scheduler_.remove(rank);
      std::erase_if(waiting_, [&](const Waiting& task) { return task.rank.job == job; });
    } else {
      devices_[device].in_service = !devices_[device].in_service;
      scheduler_.set_in_service(device, devices_[device].in_service);
    }
  }

 private:
  struct Waiting {
    Rank rank;
    int order;  // Within its job.
    std::optional<size_t> avoid;
  };

  void add(Rank rank, std::optional<size_t> avoid, bool put_back) {
    const int order = put_back ? -++tasks_ : ++tasks_;
    const Scheduler::Task task{[this, order](size_t) { taken_ = order; }, avoid};
    scheduler_.add(rank);
    put_back ? scheduler_.put_back(rank, task) : scheduler_.add_task(rank, task);
    waiting_.push_back({rank, order, avoid});
  }

  void take(size_t device, Lane lane) {
    std::sort(waiting_.begin(), waiting_.end(), [](const Waiting& a, const Waiting& b) {
      return std::tuple(b.rank.priority, a.rank.job, a.order) <
             std::tuple(a.rank.priority, b.rank.job, b.order);
    });
    const auto others = std::ranges::count(devices_, true, &Scheduler::Device::in_service) - 1;
    const auto expected = std::ranges::find_if(waiting_, [&](const Waiting& task) {
      const Lane its =
          task.rank.urgent && devices_[device].has_urgent_lane ? Lane::kUrgent : Lane::kMain;
      return devices_[device].in_service && its == lane && (task.avoid != device || others == 0);
    });
    taken_ = 0;
    if (const auto task = scheduler_.take_task(device, lane)) task->run(device);
    ASSERT_EQ(taken_, expected == waiting_.end() ? 0 : expected->order);
    if (expected != waiting_.end()) waiting_.erase(expected);
  }

  std::mt19937 random_;
  std::vector<Scheduler::Device> devices_;
  Scheduler scheduler_;
  std::vector<Waiting> waiting_;
  int tasks_ = 0;
  int taken_ = 0;
};

TEST(Scheduler, GivesEachLaneItsFirstTaskInThousandsOfOrders) {
  for (uint32_t seed = 0; seed < 2000; ++seed) {
    ModelledScheduler scheduler(seed);
    for (int step = 0; step < 80; ++step) ASSERT_NO_FATAL_FAILURE(scheduler.step()) << seed;
  }
}

}  // namespace
}  // namespace cuzk
