// The daemon is a function here. tests/e2e and tests/conformance run the processor with a real one.
#include "frontends/damocles/processor.h"

#include <unistd.h>

#include <atomic>
#include <future>

#include "frontends/damocles/tasks.h"
#include "sectors/sample_sector.h"
#include "support/damocles_lines.h"
#include "support/gate.h"
#include "support/manual_clock.h"
#include "support/testing.h"

namespace cuzk::damocles {
namespace {

using enum ProofKind;
using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

// The task's proof is its sector's number as one byte.
std::string tiny_c2(uint64_t id, uint64_t sector) {
  return task_line(id, concat(R"({"c1out":{"registered_proof":"StackedDrg2KiBV1"},"miner_id":5,)",
                              R"("sector_id":)", sector, "}"));
}
std::string prove_tiny_c2(const std::string& /*name*/, const Request& request) {
  return {static_cast<char>(request.sector_number)};
}
std::string tiny_answer(uint64_t id, char sector) { return proof_answer(id, kPorep, {&sector, 1}); }

using ProveRequest = std::function<std::string(const std::string& name, const Request&)>;

// Its time passes only while somebody sleeps, and then at once.
class SkippingClock : public ManualClock {
 public:
  Milliseconds nap_before(Milliseconds deadline) const override {
    skipped_ += deadline - now() + 1ms;
    return {};
  }
  Milliseconds now() const override { return ManualClock::now() + skipped_; }

 private:
  mutable Milliseconds skipped_{};
};

class ProcessorTest : public testing::Test {
 protected:
  ~ProcessorTest() override { finish(); }

  void start(const ProcessorOptions& options, const ProveRequest& prove) {
    ASSERT_EQ(pipe(pipe_.data()), 0);
    thread_ = std::jthread([this, options, prove] {
      const auto log = [this](const std::string& line) {
        const std::lock_guard lock(log_mutex_);
        log_ << line;
      };
      const auto prepare = [&](const std::string& name, Request request) -> ProofCall {
        return [&prove, name, request = std::move(request)] { return prove(name, request); };
      };
      run_processor(options, prepare, {pipe_[0], answers_, log});
    });
  }
  void send(const std::string& text) {
    ASSERT_EQ(write(pipe_[1], text.data(), text.size()), text.size());
  }
  // Ends the input, and returns the answers that follow the line that says it is ready.
  std::vector<std::string> finish() {
    if (!thread_.joinable()) return {};
    close(pipe_[1]);
    thread_.join();
    close(pipe_[0]);
    std::getline(answers_, first_line_);
    std::vector<std::string> lines;
    for (std::string line; std::getline(answers_, line);) lines.push_back(line + "\n");
    return lines;
  }

  // Each has the same small files, under its own number.
  std::vector<PostSector> sectors_on_disk(std::initializer_list<uint64_t> numbers) {
    ThreadPool pool(1);
    const SampleSectorOnDisk sample({kWindow, SectorSize::k2KiB}, folder_.path(), 1, pool);
    sample.write({0});
    std::vector<PostSector> sectors;
    for (const uint64_t number : numbers)
      sectors.push_back({number, sample.comm_r(), sample.files});
    return sectors;
  }

  TempDir folder_;
  std::array<int, 2> pipe_{};
  std::stringstream answers_;
  std::mutex log_mutex_;
  std::stringstream log_;
  std::string first_line_;
  std::jthread thread_;
};

TEST_F(ProcessorTest, IsReadyWithoutADaemonAndEndsWithItsInput) {
  start({.kind = kSnap}, nullptr);
  EXPECT_THAT(finish(), ElementsAre());
  EXPECT_EQ(first_line_, "snap_prove processor ready");
}

TEST_F(ProcessorTest, TakesTasksSideBySide) {
  std::promise<void> second_has_come;
  start({}, [&](const std::string& name, const Request& request) {
    EXPECT_EQ(name, concat("damocles-porep-5-", request.sector_number));
    if (request.sector_number == 20) {
      second_has_come.set_value();
    } else {
      EXPECT_EQ(second_has_come.get_future().wait_for(60s), std::future_status::ready);
    }
    return prove_tiny_c2(name, request);
  });
  send(tiny_c2(1, 10) + "\n" + tiny_c2(2, 20) + "\n");
  EXPECT_THAT(finish(), UnorderedElementsAre(tiny_answer(1, 10), tiny_answer(2, 20)));
}

TEST_F(ProcessorTest, BadLinesAndFailedProofsHarmNoOtherTask) {
  start({.limits = {.tasks_at_once = 1, .longest_line = 1000}},
        [](const std::string& name, const Request& request) {
          require(request.sector_number != 13, ErrorCode::kInvalidInput, "a wrong seed");
          if (request.sector_number == 14) throw std::bad_alloc();
          return prove_tiny_c2(name, request);
        });
  send(concat("\r\n\n<html>\n", tiny_c2(1, 10).substr(0, 40), "\n",
              task_line(2, std::string(200'000, '[')), "\n", tiny_c2(3, 13), "\n", tiny_c2(4, 14),
              "\n", tiny_c2(5, 10), "\r\n", tiny_c2(6, 11)));
  EXPECT_THAT(
      finish(),
      ElementsAre(AllOf(HasSubstr("\"id\":1"), HasSubstr("line: is not JSON")),
                  AllOf(HasSubstr("\"id\":2"), HasSubstr("line is longer than 1000")),
                  error_answer(3, "cuzk: a wrong seed"), error_answer(4, "cuzk: std::bad_alloc"),
                  tiny_answer(5, 10), tiny_answer(6, 11)));
  EXPECT_THAT(log_.str(), HasSubstr("has no id, so it cannot be answered: \"<html>\""));
}

TEST_F(ProcessorTest, WaitsOutABusyDaemonAndSaysSoOnce) {
  int calls = 0;
  std::promise<void> proved;
  start({}, [&](const std::string& name, const Request& request) {
    require(++calls > 3, ErrorCode::kBusy, "it is restarting");
    proved.set_value();
    return prove_tiny_c2(name, request);
  });
  send(tiny_c2(1, 10) + "\n");
  EXPECT_EQ(proved.get_future().wait_for(60s), std::future_status::ready);
  EXPECT_THAT(finish(), ElementsAre(tiny_answer(1, 10)));
  const std::string waiting = "task 1 waits for the daemon: it is restarting";
  EXPECT_THAT(log_.str(), HasSubstr(waiting));
  EXPECT_EQ(log_.str().find(waiting), log_.str().rfind(waiting));
}

std::string be_absent(const std::string& /*name*/, const Request& /*request*/) {
  fail(ErrorCode::kBusy, "nothing listens");
}

TEST_F(ProcessorTest, StopsWaitingWhenItsInputEnds) {
  start({}, be_absent);
  send(tiny_c2(1, 10) + "\n");
  EXPECT_THAT(finish(), ElementsAre(HasSubstr("input has ended: nothing listens")));
}

// With one task at a time, the end of the input is not seen before the task has been answered.
class ProcessorPatience : public ProcessorTest {
 protected:
  // Each call takes a minute, or a second for a WinningPoSt. It fails with the code that `trouble`
  // gives for its number, from 1 on. The hundredth gives a proof. Returns the task's answer.
  std::string answer_to(ProofKind kind, const std::function<ErrorCode(int)>& trouble) {
    const std::string type =
        kind == kWindow ? "StackedDrgWindow2KiBV1_2" : "StackedDrgWinning2KiBV1";
    const std::string line =
        kind == kPorep ? tiny_c2(1, 10) : task_line(1, post_task(type, {}, sectors_on_disk({1})));
    start({.kind = kind, .limits = {.tasks_at_once = 1}, .clock = &clock_},
          [&](const std::string& /*name*/, const Request& /*request*/) {
            clock_.advance(kind == kWinning ? 1s : 1min);
            if (++calls_ < 100) fail(trouble(calls_), "trouble");
            return std::string("proof");
          });
    send(line + "\n");
    return finish().at(0);
  }

  SkippingClock clock_;
  int calls_ = 0;
};

TEST_F(ProcessorPatience, SealingOutlastsAnyTrouble) {
  const auto both = [](int call) { return call < 50 ? ErrorCode::kDevice : ErrorCode::kBusy; };
  EXPECT_EQ(answer_to(kPorep, both), proof_answer(1, kPorep, "proof"));
}

TEST_F(ProcessorPatience, AWindowPostWaitsForADaemonUntilItsDeadlineIsOver) {
  EXPECT_THAT(answer_to(kWindow, [](int) { return ErrorCode::kBusy; }),
              testing::ContainsRegex("gave up after 18[0-6]. s: trouble"));
}

TEST_F(ProcessorPatience, AWindowPostEndsFiveMinutesAfterADeviceFirstFailedIt) {
  const auto late = [](int call) { return call <= 10 ? ErrorCode::kBusy : ErrorCode::kDevice; };
  EXPECT_THAT(answer_to(kWindow, late), HasSubstr("gave up after 310 s: trouble"));
  EXPECT_EQ(calls_, 16);
}

TEST_F(ProcessorPatience, AWinningPostEndsTwentySecondsAfterADeviceFirstFailedIt) {
  EXPECT_THAT(answer_to(kWinning, [](int) { return ErrorCode::kDevice; }),
              testing::ContainsRegex("gave up after 2[01] s: trouble"));
}

TEST_F(ProcessorPatience, APartitionThatIsRefusedWaitsForTheOneAheadOfIt) {
  Gate first_is_taken;
  Gate first_is_proved;
  start({.kind = kWindow, .limits = {.tasks_at_once = 1}, .clock = &clock_},
        [&](const std::string& /*name*/, const Request& request) {
          if (request.partition_index == 0) {
            first_is_taken.open();
            first_is_proved.wait();
            return "a";
          }
          first_is_taken.wait();
          clock_.advance(1min);
          if (++calls_ == 7) first_is_proved.open();
          require(calls_ >= 8, ErrorCode::kDevice, "too many are ahead of it");
          return "b";
        });
  send(task_line(1, post_task("StackedDrgWindow2KiBV1_2", {}, sectors_on_disk({1, 2, 3}))) + "\n");
  EXPECT_THAT(finish(), ElementsAre(proof_answer(1, kWindow, "ab")));
}

TEST_F(ProcessorTest, AWindowPostIsSortedAndCutIntoPartitionsWhoseProofsAreJoined) {
  start({.kind = kWindow}, [](const std::string&, const Request& request) {
    // This fails unless each element answers the challenges of its place in its partition.
    ThreadPool pool(1);
    const Statement statement = read_statement(request, pool);
    std::string proof = concat(request.partition_index, ":");
    for (const PostSlot& slot : std::get<PostInput>(statement.input).slots) {
      proof += concat(slot.sector_number, slot.defect, " ");
    }
    return proof;
  });
  send(
      task_line(1, post_task("StackedDrgWindow2KiBV1", {9}, sectors_on_disk({9, 3, 12, 3, 5, 7}))));
  EXPECT_THAT(finish(), ElementsAre(proof_answer(1, kWindow, "0:3 5 1:7 9 2:12 ")));
}

TEST_F(ProcessorTest, AnUnmaskedSeedGivesTheVanillaProofsOfTheMaskedOne) {
  start({.kind = kWindow, .limits = {.tasks_at_once = 1}},
        [](const std::string&, const Request& request) { return request.vanilla_proofs.at(0); });
  const std::vector<PostSector> sectors = sectors_on_disk({1});
  Bytes32 seed{};
  for (const uint8_t last : {0x01, 0x41, 0xc1}) {
    seed.back() = last;
    send(task_line(1, post_task("StackedDrgWindow2KiBV1_2", seed, sectors)) + "\n");
  }
  const std::vector<std::string> answers = finish();
  ASSERT_THAT(answers.at(0), HasSubstr(R"("faults":[])"));
  EXPECT_THAT(answers, ElementsAre(answers[0], answers[0], answers[0]));
}

TEST_F(ProcessorTest, AMountThatIsGoneIsWaitedForUntilTheReadsTimeIsUp) {
  std::vector<PostSector> sectors = sectors_on_disk({1, 2});
  sectors[1].files.sealed = folder_ / "mount/sealed/s-t01000-2";
  start({.kind = kWindow, .read_timeout = 300ms}, nullptr);
  const Stopwatch waiting;
  send(task_line(1, post_task("StackedDrgWindow2KiBV1_2", {}, {sectors[1]})));
  EXPECT_THAT(finish(), ElementsAre(HasSubstr(R"("faults":[2])")));
  EXPECT_GE(waiting.elapsed(), 290ms);
}

TEST_F(ProcessorTest, AWindowPostReportsTheFaultySectorsOfAllItsPartitions) {
  std::vector<PostSector> sectors = sectors_on_disk({5, 4, 3, 2, 1});
  sectors[0].files.sealed = folder_ / "lost";
  sectors[4].comm_r = {1};
  start({.kind = kWindow}, nullptr);
  send(task_line(1, post_task("StackedDrgWindow2KiBV1_2", {}, sectors)));
  EXPECT_THAT(finish(),
              ElementsAre(R"({"id":1,"err_msg":null,"output":{"proofs":[],"faults":[1,5]}})"
                          "\n"));
  EXPECT_THAT(log_.str(), HasSubstr("sector 5 of miner 1000 is faulty: cannot open " +
                                    sectors[0].files.sealed.string()));
}

TEST_F(ProcessorTest, AWinningPostWithAFaultySectorIsAnErrorThatNamesTheFile) {
  std::vector<PostSector> sectors = sectors_on_disk({7});
  start({.kind = kWinning, .limits = {.tasks_at_once = 1}},
        [](const std::string&, const Request& request) {
          ThreadPool pool(1);
          return name_of(read_statement(request, pool).id);
        });
  send(task_line(1, post_task("StackedDrgWinning2KiBV1", {}, sectors)) + "\n");
  sectors[0].files.cache = folder_ / "lost";
  send(task_line(2, post_task("StackedDrgWinning2KiBV1", {}, sectors)) + "\n");
  EXPECT_THAT(finish(),
              ElementsAre(proof_answer(1, kWinning, "winning-2k"),
                          AllOf(HasSubstr("faulty sectors: [7]"), HasSubstr("lost/p_aux"))));
}

}  // namespace
}  // namespace cuzk::damocles
