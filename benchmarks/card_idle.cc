// Measures how long a device waits for the host during one 32 GiB proof: before its first task,
// between its tasks and after its last. The device is a stand-in whose tasks only sleep, so this
// needs no card and no key. The time that a request takes to arrive is not included.
//
//   cuzk-card-idle [THREADS [KIND...]]
#include <unistd.h>

#include <iomanip>
#include <iostream>

#include "engine/engine.h"
#include "filecoin/samples/sample.h"
#include "support/fake_backend.h"

namespace cuzk {
namespace {

constexpr size_t kProofs = 5;
// The length of a task on a fast card.
constexpr Milliseconds kTaskTime{300};

constexpr std::array kColumns = {"read", "first witness", "before", "between", "after", "idle"};
using Row = std::array<double, kColumns.size()>;

Row idle_times(const JobResult& result) {
  if (result.error) throw Error(*result.error);
  const auto first = [&](JobStage stage) {
    return *std::ranges::find(result.spans, stage, &JobSpan::stage);
  };
  const Milliseconds arrival = first(JobStage::kRead).start;
  const Milliseconds first_task = first(JobStage::kQuotient).start;
  Milliseconds busy{};
  Milliseconds last_end{};
  for (const JobSpan& span : result.spans) {
    if (!span.device) continue;
    busy += span.time;
    last_end = std::max(last_end, span.start + span.time);
  }
  return {first(JobStage::kRead).time.count(),
          first(JobStage::kWitness).time.count(),
          (first_task - arrival).count(),
          (last_end - first_task - busy).count(),
          (arrival + result.times.total - last_end).count(),
          (result.times.total - busy).count()};
}

void measure(CircuitId id, const std::filesystem::path& folder, ThreadPool& pool) {
  write_fake_key(folder, id);
  const Submission job{.request = make_sample(id, {}, pool)};
  const FakeBehaviour behaviour{.prefers_outline = id.kind == ProofKind::kWindow,
                                .on_task = [](size_t) { sleep_for(kTaskTime, {}); }};
  Engine engine({folder, true}, fake_backends(behaviour), pool, [](const Event&) {});
  wait_for_reply<bool>([&](const auto& reply) { engine.preload(id, {}, reply); });
  std::array<Row, kProofs> rows{};
  for (Row& row : rows) {
    row = idle_times(
        wait_for_reply<JobResult>([&](const auto& reply) { engine.prove(job, {}, {}, reply); }));
  }
  std::cout << name_of(id) << " on " << pool.size() << " threads, median ms:";
  for (size_t column = 0; column < kColumns.size(); ++column) {
    std::ranges::sort(rows, {}, [&](const Row& row) { return row[column]; });
    std::cout << (column == 0 ? " " : ", ") << kColumns[column] << ' ' << std::fixed
              << std::setprecision(1) << rows[kProofs / 2][column];
  }
  std::cout << '\n' << std::flush;
}

}  // namespace
}  // namespace cuzk

int main(int argc, char** argv) try {
  using namespace cuzk;
  ThreadPool pool(argc > 1 ? std::stoul(argv[1]) : 0);
  const std::vector<std::string_view> wanted(argv + std::min(argc, 2), argv + argc);
  const auto folder = std::filesystem::temp_directory_path() / concat("cuzk-", getpid());
  create_directory(folder);
  for (const ProofKind kind : kProofKinds) {
    if (!wanted.empty() && std::ranges::count(wanted, name_of(kind)) == 0) continue;
    measure({kind, SectorSize::k32GiB}, folder, pool);
  }
  remove_all(folder);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
