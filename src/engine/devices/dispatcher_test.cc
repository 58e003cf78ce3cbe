#include "engine/devices/dispatcher.h"

#include <future>

#include "support/gate.h"
#include "support/testing.h"

namespace cuzk {
namespace {

using testing::ElementsAre;

// A task with nothing to commit.
TaskGroup::Task task_of(const std::function<void(size_t, const std::stop_token&)>& body) {
  return [body](size_t device, const std::stop_token& stop) {
    body(device, stop);
    return nullptr;
  };
}

Dispatcher dispatcher_of(size_t devices) {
  return {std::vector<Scheduler::Device>(devices), {}, [](const Event&) {}};
}

class Dispatching : public testing::Test {
 protected:
  // Returns once the device is in a task of the group's that lasts until `release_` opens.
  void occupy(TaskGroup& group) {
    group.submit(task_of([this](size_t, const std::stop_token& stop) {
      occupied_.open();
      release_.wait(stop);
    }));
    occupied_.wait();
  }

  TaskGroup::Task note(const char* name) {
    return task_of([this, name](size_t, const std::stop_token&) { ran_.emplace_back(name); });
  }

  Gate occupied_;
  Gate release_;
  std::vector<std::string> ran_;
  Dispatcher dispatcher_ = dispatcher_of(1);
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
  failing.submit(task_of([](size_t, const std::stop_token&) { fail(ErrorCode::kIo, "it broke"); }));
  failing.submit(note("failing"));
  other.submit(note("other"));
  release_.open();
  other.wait();
  EXPECT_THAT([&] { failing.wait(); }, FailsWith(ErrorCode::kIo, "it broke"));
  EXPECT_THAT([&] { failing.submit(note("late")); }, FailsWith(ErrorCode::kIo, "it broke"));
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
    group.submit(task_of([&](size_t, const std::stop_token& stop) {
      occupied_.open();
      EXPECT_THAT([&] { release_.wait(stop); }, FailsWith(ErrorCode::kCancelled, "cancelled"));
      saw_stop = true;
    }));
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
  Dispatcher dispatcher = dispatcher_of(2);
  std::array<Gate, 2> busy;
  TaskGroup group(dispatcher, {Priority::kNormal, 1}, {});
  for (int task = 0; task < 2; ++task) {
    group.submit(task_of([&](size_t device, const std::stop_token&) {
      busy.at(device).open();
      busy.at(1 - device).wait();
    }));
  }
  EXPECT_NO_THROW(group.wait());
}

}  // namespace
}  // namespace cuzk
