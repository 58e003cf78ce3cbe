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
#include "math/poseidon_batch.h"

namespace cuzk {
namespace {

// gRPC reports a broken connection with several statuses, so only these are taken as final.
bool is_lasting(absl::StatusCode status) {
  using enum absl::StatusCode;
  return status == kInvalidArgument || status == kUnimplemented || status == kPermissionDenied ||
         status == kUnauthenticated;
}

// Each call has a connection of its own, so a restart of the daemon leaves nothing stale behind.
std::string prove_at(const Address& address, const v1::ProveRequest& message) {
  v1::AwaitProofResponse answer;
  try {
    answer = Client(address).prove_wrapped(message);
  } catch (const GrpcError& error) {
    fail(is_lasting(error.status()) ? ErrorCode::kIo : ErrorCode::kBusy, error.what());
  }
  if (answer.status() == v1::AwaitProofResponse::COMPLETED) return answer.proof();
  fail(trouble_in(answer), answer.error_message());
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

ErrorCode trouble_in(const v1::AwaitProofResponse& answer) {
  if (answer.error_kind() == v1::ERROR_KIND_DEVICE) return ErrorCode::kDevice;
  return answer.error_kind() == v1::ERROR_KIND_STOPPING ? ErrorCode::kBusy
                                                        : ErrorCode::kInvalidInput;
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
  const std::jthread warm_up([] {
    for (const size_t arity : {2, 8}) poseidon_of_each({}, arity);
  });
  const auto prepare = [&](const std::string& request_id, Request request) -> damocles::ProofCall {
    v1::ProveRequest message;
    *message.mutable_submit() = to_message(std::move(request));
    message.mutable_submit()->set_request_id(request_id);
    return [&address, message = std::move(message)] { return prove_at(address, message); };
  };
  damocles::run_processor(options, prepare, streams);
  flush_lines();
}

}  // namespace cuzk
