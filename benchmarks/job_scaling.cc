// Measures the CPU time that the engine takes to accept and cancel a crowd of jobs, which wait for
// a key that is downloading. Ten times the jobs should take ten times as long.
#include <unistd.h>

#include <ctime>
#include <iomanip>
#include <iostream>

#include "base/file.h"
#include "cpu/cpu_backend.h"
#include "engine/engine.h"
#include "filecoin/samples/sample.h"

namespace cuzk {
namespace {

constexpr CircuitId kCircuit{ProofKind::kWindow, SectorSize::k2KiB};

// The time is that of all threads, and includes reading every request.
double cpu_milliseconds(const std::filesystem::path& folder, size_t jobs, ThreadPool& pool) {
  const Submission job{.request = make_sample(kCircuit, {}, pool), .ignores_queue_limit = true};
  std::vector<std::unique_ptr<Backend>> backends;
  backends.push_back(make_cpu_backend(pool));
  std::atomic<size_t> read = 0;
  Engine engine({folder}, std::move(backends), pool, [&](const Event& event) {
    if (!std::holds_alternative<JobRead>(event)) return;
    ++read;
    read.notify_one();
  });
  const std::clock_t start = std::clock();
  std::vector<Ticket> tickets(jobs);
  for (size_t i = 0; i < jobs; ++i) {
    tickets[i] = engine.submit(job);
    // Waiting now and then keeps the queue of events from overflowing.
    if (i % 128 != 127 && i + 1 != jobs) continue;
    for (size_t seen = read; seen <= i; seen = read) read.wait(seen);
  }
  for (const Ticket& ticket : tickets) {
    require(engine.cancel(ticket.handle), ErrorCode::kInternal, "a job did not wait");
  }
  engine.flush_events();
  return 1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

void run(const std::filesystem::path& folder) {
  ThreadPool pool;
  double before = 0;
  for (const size_t jobs : {128, 1280, 12800}) {
    std::array<double, 5> times{};
    for (double& time : times) {
      write_file(folder / (key_stem(kCircuit) + ".params.aria2"), "");
      time = cpu_milliseconds(folder, jobs, pool);
    }
    std::ranges::sort(times);
    const double median = times[times.size() / 2];
    std::cout << std::fixed << std::setprecision(1) << jobs << " jobs: " << median << " ms";
    if (before > 0) std::cout << ", " << median / before << " times the line above";
    std::cout << '\n';
    before = median;
  }
}

}  // namespace
}  // namespace cuzk

int main() try {
  const auto folder = std::filesystem::temp_directory_path() / cuzk::concat("cuzk-", getpid());
  create_directory(folder);
  cuzk::run(folder);
  remove_all(folder);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
