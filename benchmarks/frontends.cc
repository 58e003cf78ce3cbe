// Plays Curio, a Lotus miner and damocles, and times one kind of proof for each of them in turns.
// benchmarks/frontends runs it, starts the daemon and the processor, and describes the figures.
#include <unistd.h>

#include <fstream>
#include <iomanip>
#include <iostream>
#include <stdexcept>

#include "base/file.h"
#include "filecoin/samples/sample.h"
#include "frontends/grpc/client.h"
#include "sectors/sample_sector.h"
#include "support/damocles_lines.h"
#include "support/mock_miner.h"

namespace cuzk {
namespace {

using lotus::MockMiner;
using std::filesystem::path;

bool is_post(CircuitId id) {
  return id.kind == ProofKind::kWindow || id.kind == ProofKind::kWinning;
}

// Writes one sparse sector, which stands in for every sector of a full partition.
std::string post_task_on_disk(CircuitId id, const path& folder, ThreadPool& pool) {
  const bool is_window = id.kind == ProofKind::kWindow;
  const SampleSectorOnDisk sector(id, folder / "sector", 1, pool);
  std::vector<PostSector> sectors(sector.write_for_a_partition());
  for (size_t i = 0; i < sectors.size(); ++i) sectors[i] = {i + 1, sector.comm_r(), sector.files};
  const std::string type = is_window ? concat("StackedDrgWindow", name_of(id.size), "V1_2")
                                     : concat("StackedDrgWinning", name_of(id.size), "V1");
  return damocles::task_line(1, damocles::post_task(type, {}, sectors));
}

// Each caller prepares its bytes first, so that `prove` gives only the time that it waited.
class CurioCaller {
 public:
  CurioCaller(const Request& request, const path& folder)
      : message_(to_message(request)),
        address_(Address::parse("unix://" + (folder / "cuzk.sock").string())) {}

  Milliseconds prove() const {
    const Client client(address_);
    v1::SubmitProofRequest copy = message_;
    const Stopwatch stopwatch;
    const v1::AwaitProofResponse answer = client.prove(std::move(copy));
    require(answer.status() == v1::AwaitProofResponse::COMPLETED, ErrorCode::kInternal,
            "the daemon answered ", answer.error_message());
    return stopwatch.elapsed();
  }

 private:
  const v1::SubmitProofRequest message_;
  const Address address_;
};

class LotusCaller {
 public:
  LotusCaller(MockMiner& miner, CircuitId id, const Request& request) : miner_(miner), id_(id) {
    if (is_post(id)) {
      miner.store_sectors(request);
      body_ = lotus::rpc_call(
          id.kind == ProofKind::kWindow ? "GenerateWindowPoSt" : "GenerateWinningPoSt",
          {lotus::post_params(lotus::post_call_of(request))});
    } else {
      body_ = lotus::rpc_call(lotus::sealing_method(id.kind), {lotus::sealing_params(request)});
    }
    url_ = miner.worker(is_post(id) ? std::string(name_of(id.kind)) : "seal");
  }

  Milliseconds prove() {
    HttpPost post{Url::parse(url_),
                  Secret(std::string(MockMiner::kCallerToken)),
                  body_,
                  {std::chrono::hours(1), 1 << 20}};
    const Stopwatch stopwatch;
    const HttpResult result = HttpClient(loop_).post_and_wait(std::move(post));
    if (const auto* failure = std::get_if<HttpFailure>(&result)) {
      fail(ErrorCode::kIo, failure->message);
    }
    const std::string& answer = std::get<HttpResponse>(result).body;
    require(answer.find(is_post(id_) ? R"("ProofBytes":")" : R"("result")") != std::string::npos,
            ErrorCode::kInternal, "the Lotus worker answered ", answer);
    if (!is_post(id_)) await_return();
    return stopwatch.elapsed();
  }

 private:
  void await_return() {
    std::vector<MockMiner::Returned> returned;
    while (returned.empty()) {
      sleep_for(Milliseconds(1), {});
      miner_.change([&](MockMiner::State& state) { returned.swap(state.returned); });
    }
    if (const auto& error = returned[0].result.error) {
      fail(ErrorCode::kInternal, "the Lotus worker returned ", error->message);
    }
  }

  MockMiner& miner_;
  const CircuitId id_;
  std::string body_;
  std::string url_;
  EventLoop loop_;
};

// The processor's standard input and output are the named pipes `tasks` and `answers`.
class VenusCaller {
 public:
  VenusCaller(CircuitId id, const Request& request, const path& folder, ThreadPool& pool)
      : tasks_(folder / "tasks"), answers_(folder / "answers") {
    using namespace damocles;
    line_ = is_post(id) ? post_task_on_disk(id, folder, pool)
                        : task_line(1, id.kind == ProofKind::kPorep ? c2_task(request)
                                                                    : snap_task(request));
    std::string greeting;
    std::getline(answers_, greeting);
  }

  Milliseconds prove() {
    const Stopwatch stopwatch;
    tasks_ << line_ << std::endl;
    std::string answer;
    std::getline(answers_, answer);
    require(answer.find(R"("err_msg":null)") != std::string::npos &&
                answer.find(R"("proofs":[])") == std::string::npos,
            ErrorCode::kInternal, "the processor answered '", answer, "'");
    return stopwatch.elapsed();
  }

 private:
  std::ofstream tasks_;
  std::ifstream answers_;
  std::string line_;
};

double resident_mib(const std::vector<pid_t>& processes) {
  double pages = 0;
  for (const pid_t process : processes) {
    double size = 0;
    double resident = 0;
    std::ifstream(concat("/proc/", process, "/statm")) >> size >> resident;
    pages += resident;
  }
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / (1 << 20);
}

// Gives the time of the daemon's n-th job, as its log has it.
double job_ms(const path& log, size_t n) {
  constexpr std::string_view kField = " total_ms=";
  std::vector<double> times;
  lotus::wait_until([&] {
    times.clear();
    std::ifstream file(log);
    for (std::string line; std::getline(file, line) && !file.eof();) {
      if (line.find(" completed: ") == std::string::npos) continue;
      times.push_back(std::stod(line.substr(line.find(kField) + kField.size())));
    }
    return times.size() >= n;
  });
  return times[n - 1];
}

struct Way {
  // These are the caller's milliseconds, those of them outside the job, and the peak in MiB.
  using Figures = std::array<double, 3>;

  void measure(const path& log, size_t job) {
    double mib = resident_mib(processes);
    std::jthread sampler([&](const std::stop_token& stop) {
      while (sleep_for(Milliseconds(5), stop)) mib = std::max(mib, resident_mib(processes));
    });
    const double waited = prove().count();
    sampler = {};
    runs.push_back({waited, waited - job_ms(log, job), mib});
  }

  Figures medians() const {
    Figures medians{};
    std::vector<Figures> sorted = runs;
    for (size_t i = 0; i < medians.size(); ++i) {
      std::ranges::sort(sorted, {}, [i](const Figures& run) { return run[i]; });
      medians[i] = (sorted[(runs.size() - 1) / 2][i] + sorted[runs.size() / 2][i]) / 2;
    }
    return medians;
  }

  std::string name;
  std::function<Milliseconds()> prove;
  std::vector<pid_t> processes;
  std::vector<Figures> runs;
};

void print_medians(std::span<const Way> ways) {
  const auto print = [](const std::string& name, const auto& cells) {
    std::cout << "  " << std::left << std::setw(12) << name << std::right;
    for (const auto& cell : cells) std::cout << std::setw(20) << cell;
    std::cout << '\n';
  };
  std::cout << std::fixed << std::setprecision(1);
  print("", std::array{"caller ms", "outside the job ms", "peak MiB"});
  for (const Way& way : ways) print(way.name, way.medians());
  std::cout << std::showpos;
  for (const Way& way : ways.subspan(1)) {
    Way::Figures more = way.medians();
    std::ranges::transform(more, ways[0].medians(), more.begin(), std::minus());
    print(way.name + " - " + ways[0].name, more);
  }
}

// The first line printed is the entry for lotus.miners. The script then starts the daemon and the
// processor, and writes their process ids into the named pipe `pids`.
void compare(CircuitId id, const path& folder, size_t runs, unsigned patience_s) {
  ThreadPool pool;
  const Request request = make_sample(id, {}, pool);
  MockMiner miner;
  miner.change([&](MockMiner::State& state) {
    state.actor = request.miner_id;
    state.sector_size = request.sector_size;
  });
  std::cout << MockMiner::kOwnToken << ':' << miner.address().url.text() << std::endl;
  alarm(2 * patience_s);  // The signal ends this program, whatever it is waiting for.
  pid_t daemon = 0;
  pid_t processor = 0;
  std::ifstream(folder / "pids") >> daemon >> processor;

  VenusCaller venus(id, request, folder, pool);
  const CurioCaller curio(request, folder);
  curio.prove();
  LotusCaller lotus(miner, id, request);
  std::array ways = {Way{"gRPC", [&] { return curio.prove(); }, {daemon}},
                     Way{"Lotus", [&] { return lotus.prove(); }, {daemon}},
                     Way{"Venus", [&] { return venus.prove(); }, {daemon, processor}}};
  for (size_t i = 0; i < runs * ways.size(); ++i) {
    alarm(patience_s);
    ways[i % ways.size()].measure(folder / "log", i + 2);
  }
  print_medians(ways);
}

}  // namespace
}  // namespace cuzk

int main(int argc, char** argv) try {
  if (argc != 4 && argc != 6) {
    throw std::runtime_error(
        "usage: cuzk-frontends FOLDER KIND SIZE [RUNS SECONDS_FOR_EACH]\n"
        "Without RUNS, it only prints a PoSt's task for the processor.");
  }
  const cuzk::CircuitId id{cuzk::parse_proof_kind(argv[2]), cuzk::parse_sector_size(argv[3])};
  if (argc == 6) {
    cuzk::compare(id, argv[1], std::stoul(argv[4]), std::stoul(argv[5]));
  } else {
    cuzk::ThreadPool pool;
    std::cout << cuzk::post_task_on_disk(id, argv[1], pool) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << "cuzk-frontends: " << error.what() << '\n';
  return 1;
}
