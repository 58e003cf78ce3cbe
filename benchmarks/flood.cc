// Sends one flood to a running daemon, on one connection, and prints what it cost that process.
// benchmarks/floods runs it, and describes the floods.
#include <fstream>
#include <iomanip>
#include <iostream>
#include <stdexcept>

#include "base/buffer.h"
#include "base/file.h"
#include "frontends/grpc/messages.h"
#include "support/raw_client.h"

namespace cuzk {
namespace {

using std::chrono::seconds;
using Call = RawClient::Call;

class Flood {
 public:
  Flood(const std::filesystem::path& folder, pid_t daemon, size_t count)
      : folder_(folder), daemon_(daemon), count_(count), client_(folder / "cuzk.sock") {}

  void run(std::string_view name) {
    wait_for_quiet();  // A new daemon first checks its keys.
    cpu_at_start_ = cpu_now();
    if (name == "poreps" || name == "stalled") return poreps(/*stall=*/name == "stalled");
    if (name == "oversize") return oversize();
    if (name == "elements") return elements();
    if (name == "waiting") return waiting();
    if (name == "cancel") return cancel();
    if (name == "idle") return idle();
    require(name == "upload", ErrorCode::kInvalidInput, "there is no flood named ", name);
    upload();
  }

  // The peaks cover the daemon's whole life. The CPU time leaves out its start and the PoSts.
  void print() const {
    std::cout << std::fixed << std::setprecision(2) << status_number("VmHWM:") / 1048576.0
              << " GiB, " << most_threads_ << " threads, " << std::setprecision(3) << cpu_seconds_
              << " s of CPU;" << notes_.str() << '\n';
  }

 private:
  void poreps(bool stall) {
    const std::string body = prove_body(read_file(folder_ / "porep.pb"));
    start_all(kProvePath, body, stall ? body.size() - 1 : SIZE_MAX);
    const Stopwatch since_start;
    wait_for_quiet();
    notes_ << ' ' << client_.bytes_sent() / 1'000'000 << " MB taken;";
    note_outcomes();
    prove_beside("WinningPoSt", "winning.pb", 170'000);
    prove_beside("WindowPoSt", "window.pb", 59'000'000);
    if (!stall) return;
    run_until([&] { return since_start.elapsed() > seconds(40); });
    notes_ << " after 40 s:";
    note_outcomes();
  }

  void oversize() {
    constexpr uint32_t kLength = 600'000'000;
    Buffer<char> body(5 + kLength);  // Pages of zeros that are only read take no memory.
    std::ranges::copy(big_endian(kLength), body.begin() + 1);
    start_all(kProvePath, {body.data(), body.size()});
    finish_all();
    notes_ << ' ' << client_.bytes_sent() / 1'000'000 << " MB taken;";
  }

  void elements() {
    std::string fields = "\x10\x03";  // A WindowPoSt.
    const std::string element = sized_field(11, "");
    for (size_t i = 0; i < size_t{1} << 25; ++i) fields += element;
    const std::string body = prove_body(fields);
    start_all(kProvePath, body);
    finish_all();
  }

  void waiting() {
    const std::string body = prove_body(read_file(folder_ / "held.pb"));
    start_all(kProvePath, body);
    wait_for_quiet();
    note_outcomes();
  }

  // One call at a time, so that the daemon cannot handle several changes in one pass.
  void cancel() {
    const auto call = [&](const char* method, const std::string& body) {
      const Call& own = client_.start(concat("/cuzk.v1.ProvingEngine/", method), body);
      run_until([&] { return own.is_closed; });
      require(own.code() == 0, ErrorCode::kInternal, method, " failed: ", own.why());
      return own.messages().at(0);
    };
    const std::string body = with_prefix(read_file(folder_ / "held.pb"));
    std::vector<v1::SubmitProofResponse> tickets(count_);
    for (auto& ticket : tickets) ticket.ParseFromString(call("SubmitProof", body));
    for (const auto& ticket : tickets) {
      const std::string id = with_prefix(sized_field(1, ticket.job_id()));
      call("CancelProof", id);
      v1::AwaitProofResponse result;
      result.ParseFromString(call("AwaitProof", id));
      require(result.status() == v1::AwaitProofResponse::CANCELLED, ErrorCode::kInternal,
              "a job was not cancelled: ", result.error_message());
    }
    wait_for_quiet();
  }

  // The call that waits must keep its connection, although that has been silent for the longest.
  void idle() {
    const std::string body = prove_body(read_file(folder_ / "held.pb"));
    calls_.push_back(&client_.start(kProvePath, body));
    wait_for_quiet();
    std::list<Descriptor> connections;
    while (connections.size() < count_) connections.push_back(connect_to(folder_ / "cuzk.sock"));
    wait_for_quiet();
    const std::string post = prove_body(read_file(folder_ / "window.pb"));
    RawClient newcomer(folder_ / "cuzk.sock");
    result_of("WindowPoSt", newcomer.finish(newcomer.start(kProvePath, post)));
    notes_ << " a new caller got its proof;";
    client_.run_until([&, stopwatch = Stopwatch()] { return stopwatch.elapsed() > seconds(1); });
    note_outcomes();
  }

  // One at a time. The job fails as soon as it is read, so the time is that of the upload.
  void upload() {
    // NOLINTNEXTLINE(bugprone-string-constructor): a PoRep's request is this long.
    const std::string body = prove_body("\x10\x03" + sized_field(10, std::string(52'000'000, 'x')));
    std::vector<double> times;
    for (size_t i = 0; i < count_; ++i) {
      const Stopwatch stopwatch;
      calls_.push_back(&client_.finish(client_.start(kProvePath, body)));
      times.push_back(stopwatch.elapsed().count());
    }
    finish_all();
    std::ranges::sort(times);
    notes_ << " median " << std::lround(times[count_ / 2]) << " ms;";
  }

  void prove_beside(const char* kind, const char* file, size_t bytes) {
    v1::SubmitProofRequest request;
    request.ParseFromString(read_file(folder_ / file));
    request.mutable_vanilla_proof()->resize(bytes - request.ByteSizeLong());  // A PoSt ignores it.
    const std::string body = prove_body(request.SerializeAsString());
    const Stopwatch stopwatch;
    const Call& call = client_.start(kProvePath, body);
    run_until([&] { return call.is_closed; });
    const double time = stopwatch.elapsed().count();
    const v1::AwaitProofResponse result = result_of(kind, call);
    notes_ << ' ' << kind << " waited "
           << std::lround(time - result.total_ms() + result.queue_wait_ms()) << " ms;";
  }

  // Fails unless the call has ended with a proof.
  static v1::AwaitProofResponse result_of(const char* kind, const Call& call) {
    v1::ProveResponse response;
    require(call.code() == 0 && response.ParseFromString(call.messages().at(0)) &&
                response.result().status() == v1::AwaitProofResponse::COMPLETED,
            ErrorCode::kInternal, "the ", kind, " failed: ", call.why(),
            response.result().error_message());
    return response.result();
  }

  void start_all(const char* path, std::string_view body, size_t stop_at = SIZE_MAX) {
    for (size_t i = 0; i < count_; ++i) calls_.push_back(&client_.start(path, body, stop_at));
  }

  void finish_all() {
    run_until([&] { return client_.open_calls() == 0; });
    wait_for_quiet();
    note_outcomes();
  }

  // Until a second passes in which the daemon takes no byte and next to no CPU time.
  void wait_for_quiet() {
    for (bool is_quiet = false; !is_quiet;) {
      const uint64_t bytes = client_.bytes_sent();
      const double cpu = cpu_now();
      const Stopwatch stopwatch;
      run_until([&] { return stopwatch.elapsed() > seconds(1); });
      is_quiet = client_.bytes_sent() == bytes && cpu_now() - cpu < 0.01;
      cpu_seconds_ = cpu - cpu_at_start_;
      require(since_start_.elapsed() < kLongest, ErrorCode::kIo, "the daemon never became quiet");
    }
  }

  template <class Condition>
  void run_until(const Condition& is_done) {
    client_.run_until(
        [&] {
          if (since_sample_.elapsed() > Milliseconds(20)) {
            since_sample_ = {};
            most_threads_ = std::max(most_threads_, status_number("Threads:"));
          }
          return is_done();
        },
        kLongest);
  }

  void note_outcomes() {
    std::map<std::string, size_t> counts;
    for (const Call* call : calls_) {
      ++counts[call->is_closed ? concat("ended with gRPC status ", call->code()) : "waiting"];
    }
    for (const auto& [outcome, count] : counts) notes_ << ' ' << count << ' ' << outcome << ';';
  }

  uint64_t status_number(std::string_view name) const {
    std::ifstream file(concat("/proc/", daemon_, "/status"));
    for (std::string word; file >> word;) {
      if (uint64_t number = 0; word == name && file >> number) return number;
    }
    fail(ErrorCode::kIo, "the daemon has ended");
  }

  double cpu_now() const {
    clockid_t clock{};
    timespec time{};
    require(clock_getcpuclockid(daemon_, &clock) == 0 && clock_gettime(clock, &time) == 0,
            ErrorCode::kIo, "the daemon has ended");
    return time.tv_sec + time.tv_nsec / 1e9;
  }

  static constexpr std::chrono::minutes kLongest{5};

  const std::filesystem::path folder_;
  const pid_t daemon_;
  const size_t count_;
  RawClient client_;
  const Stopwatch since_start_;
  Stopwatch since_sample_;
  double cpu_at_start_ = 0;
  std::vector<Call*> calls_;
  uint64_t most_threads_ = 0;
  double cpu_seconds_ = 0;
  std::ostringstream notes_;
};

}  // namespace
}  // namespace cuzk

int main(int argc, char** argv) try {
  if (argc != 5) throw std::runtime_error("usage: cuzk-flood FOLDER DAEMON_PID FLOOD COUNT");
  cuzk::Flood flood(argv[1], std::stoi(argv[2]), std::stoul(argv[4]));
  flood.run(argv[3]);
  flood.print();
} catch (const std::exception& error) {
  std::cerr << "cuzk-flood: " << error.what() << '\n';
  return 1;
}
