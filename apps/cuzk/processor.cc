#include "cuzk/processor.h"

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "base/log.h"
#include "base/quantity.h"
#include "frontends/damocles/processor.h"
#include "frontends/grpc/client.h"
#include "math/poseidon.h"

namespace cuzk {
namespace {

// gRPC reports a broken connection with several statuses, so only these are taken as final.
bool is_lasting(absl::StatusCode status) {
  using enum absl::StatusCode;
  return status == kInvalidArgument || status == kUnimplemented || status == kPermissionDenied ||
         status == kUnauthenticated;
}

// Each call has a connection of its own, so a restart of the daemon leaves nothing stale behind.
std::string prove_at(const Address& address, const std::string& request_id,
                     const Request& request) {
  v1::SubmitProofRequest message = to_message(request);
  message.set_request_id(request_id);
  v1::AwaitProofResponse answer;
  try {
    answer = Client(address).prove(std::move(message));
  } catch (const GrpcError& error) {
    fail(is_lasting(error.status()) ? ErrorCode::kIo : ErrorCode::kBusy, error.what());
  }
  if (answer.status() == v1::AwaitProofResponse::COMPLETED) return answer.proof();
  fail(is_worth_repeating(answer) ? ErrorCode::kBusy : ErrorCode::kInvalidInput,
       answer.error_message());
}

// Once damocles has gone, nobody wants the answers. Exiting drops the calls, which stops their
// jobs.
void exit_when_nobody_reads() {
  std::thread([] {
    pollfd output{.fd = STDOUT_FILENO};
    while (poll(&output, 1, -1) <= 0) continue;
    std::_Exit(0);
  }).detach();
}

// Every read that a hung mount holds keeps a file open, and must not leave the others without one.
void allow_many_open_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

bool is_worth_repeating(const v1::AwaitProofResponse& answer) {
  return answer.error_kind() == v1::ERROR_KIND_DEVICE ||
         answer.error_kind() == v1::ERROR_KIND_STOPPING;
}

damocles::Streams standard_streams() {
  // A closed log must not end the process, since damocles-manager never starts it again.
  std::signal(SIGPIPE, SIG_IGN);
  write_lines_in_background();
  exit_when_nobody_reads();
  return {STDIN_FILENO, std::cout, write_to_standard_error};
}

void run_processor_command(const ProcessorFlags& flags) {
  damocles::ProcessorOptions options{.kind = parse_proof_kind(flags.stage)};
  if (flags.read_timeout) options.read_timeout = parse_duration(*flags.read_timeout);
  require(options.read_timeout.count() > 0, ErrorCode::kInvalidInput,
          "--read-timeout must be more than zero");
  const Address address = Address::parse(flags.address);
  allow_many_open_files();
  const damocles::Streams streams = standard_streams();
  // gRPC and Poseidon's constants are set up now, so that no WinningPoSt has to wait for them.
  const Client keeps_grpc_started(address);
  const std::jthread warm_up([] { Poseidon::get(8); });
  const auto prove = [&](const std::string& request_id, const Request& request) {
    return prove_at(address, request_id, request);
  };
  damocles::run_processor(options, prove, streams);
  flush_lines();
}

}  // namespace cuzk
