#include "engine/dispatcher.h"

#include <future>
#include <random>
#include <set>

#include "support/gate.h"
#include "support/testing.h"

namespace cuzk {
namespace {

using testing::ElementsAre;

TEST(Scheduler, AdmitsAFewOfEachPriorityAndNeverMakesAHigherOneWait) {
  Scheduler scheduler(2);
  const auto enter = [&](Priority priority, JobId job) {
    scheduler.add({priority, job});
    return scheduler.try_admit({priority, job});
  };
  EXPECT_TRUE(enter(Priority::kNormal, 2));
  EXPECT_TRUE(enter(Priority::kNormal, 3));
  EXPECT_FALSE(enter(Priority::kNormal, 4));
  EXPECT_FALSE(enter(Priority::kNormal, 1));
  EXPECT_TRUE(enter(Priority::kHigh, 5));

  scheduler.remove({Priority::kHigh, 5});
  scheduler.remove({Priority::kNormal, 2});
  EXPECT_FALSE(scheduler.try_admit({Priority::kNormal, 4}));
  EXPECT_TRUE(scheduler.try_admit({Priority::kNormal, 1}));
}

TEST(Scheduler, GivesTasksByPriorityThenAgeWhateverTheOrderOfArrival) {
  using Order = std::tuple<int, JobId, int>;  // Minus the priority, the job, the task's number.
  std::mt19937 random(1);
  Scheduler scheduler(1);
  std::set<Order> waiting;
  Order taken;
  for (int step = 0; step < 5000; ++step) {
    if (waiting.empty() || random() % 2 == 0) {
      const JobId job = random() % 20;
      const Rank rank{static_cast<Priority>(job % 4), job};
      const Order order{-static_cast<int>(rank.priority), job, step};
      scheduler.add(rank);
      scheduler.add_task(rank, [&taken, order](size_t) { taken = order; });
      waiting.insert(order);
    } else {
      scheduler.take_task()(0);
      ASSERT_EQ(taken, waiting.extract(waiting.begin()).value());
    }
  }
}

class Dispatching : public testing::Test {
 protected:
  // Returns once the device is in a task of the group's that lasts until `release_` opens.
  void occupy(TaskGroup& group) {
    group.submit([this](size_t, const std::stop_token& stop) {
      occupied_.open();
      release_.wait(stop);
    });
    occupied_.wait();
  }

  TaskGroup::Task note(const char* name) {
    return [this, name](size_t, const std::stop_token&) { ran_.emplace_back(name); };
  }

  Gate occupied_;
  Gate release_;
  std::vector<std::string> ran_;
  Dispatcher dispatcher_{1};
};

TEST_F(Dispatching, AnUrgentJobTakesTheDeviceAtTheNextTask) {
  TaskGroup old(dispatcher_, {Priority::kNormal, 1}, {});
  TaskGroup young(dispatcher_, {Priority::kNormal, 2}, {});
  TaskGroup urgent(dispatcher_, {Priority::kHigh, 3}, {});
  occupy(young);
  young.submit(note("young"));
  old.submit(note("old"));
  urgent.submit(note("urgent"));
  release_.open();
  young.wait();
  EXPECT_THAT(ran_, ElementsAre("urgent", "old", "young"));
}

TEST_F(Dispatching, AFailedTaskEndsItsJobAlone) {
  TaskGroup failing(dispatcher_, {Priority::kNormal, 1}, {});
  TaskGroup other(dispatcher_, {Priority::kNormal, 2}, {});
  occupy(other);
  failing.submit([](size_t, const std::stop_token&) { fail(ErrorCode::kDevice, "it broke"); });
  failing.submit(note("failing"));
  other.submit(note("other"));
  release_.open();
  other.wait();
  EXPECT_THAT([&] { failing.wait(); }, FailsWith(ErrorCode::kDevice, "it broke"));
  EXPECT_THAT([&] { failing.submit(note("late")); }, FailsWith(ErrorCode::kDevice, "it broke"));
  EXPECT_THAT(ran_, ElementsAre("other"));
}

TEST_F(Dispatching, AStoppedJobLeavesWithoutWaitingForTheDevice) {
  TaskGroup other(dispatcher_, {Priority::kNormal, 1}, {});
  occupy(other);
  {
    std::stop_source stop;
    TaskGroup stopped(dispatcher_, {Priority::kHigh, 2}, stop.get_token());
    stopped.submit(note("stopped"));
    const std::jthread stopper([&] { stop.request_stop(); });
    EXPECT_THAT([&] { stopped.wait(); }, FailsWith(ErrorCode::kCancelled, "cancelled"));
  }
  other.submit(note("other"));
  release_.open();
  other.wait();
  EXPECT_THAT(ran_, ElementsAre("other"));
}

TEST_F(Dispatching, AGroupStopsItsRunningTaskAndOutlivesIt) {
  bool saw_stop = false;
  {
    TaskGroup group(dispatcher_, {Priority::kNormal, 1}, {});
    group.submit([&](size_t, const std::stop_token& stop) {
      occupied_.open();
      EXPECT_THAT([&] { release_.wait(stop); }, FailsWith(ErrorCode::kCancelled, "cancelled"));
      saw_stop = true;
    });
    occupied_.wait();
  }
  EXPECT_TRUE(saw_stop);
}

TEST_F(Dispatching, AJobWaitsForAPlaceUntilOneLeavesOrItIsStopped) {
  auto first = std::make_unique<TaskGroup>(dispatcher_, Rank{Priority::kLow, 1}, std::stop_token());
  const TaskGroup second(dispatcher_, {Priority::kLow, 2}, {});
  const auto enter = [&](JobId job, const std::stop_token& stop) {
    const TaskGroup group(dispatcher_, {Priority::kLow, job}, stop);
  };
  std::stop_source stop;
  auto stopped = std::async(std::launch::async, enter, 3, stop.get_token());
  auto patient = std::async(std::launch::async, enter, 4, std::stop_token());
  stop.request_stop();
  EXPECT_THROW(stopped.get(), Error);
  first.reset();
  EXPECT_NO_THROW(patient.get());
}

TEST(Dispatcher, SpreadsOneJobOverItsDevices) {
  Dispatcher dispatcher(2);
  std::array<Gate, 2> busy;
  TaskGroup group(dispatcher, {Priority::kNormal, 1}, {});
  for (int task = 0; task < 2; ++task) {
    group.submit([&](size_t device, const std::stop_token&) {
      busy.at(device).open();
      busy.at(1 - device).wait();
    });
  }
  EXPECT_NO_THROW(group.wait());
}

}  // namespace
}  // namespace cuzk
