#include "cuzk-bench/commands.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>

#include <iostream>

#include "base/error.h"
#include "base/file.h"
#include "cuzk-bench/compare.h"
#include "cuzk-bench/typed_input.h"
#include "frontends/grpc/client.h"

namespace cuzk {
namespace {

// An id is given whole and with its own letters, since `cancel` takes it.
std::string quoted_id(const std::string& id) { return '"' + absl::Utf8SafeCHexEscape(id) + '"'; }

}  // namespace

void write_sample(CircuitId id, const SampleOptions& options, const std::string& path) {
  ThreadPool pool;
  v1::SubmitProofRequest message = to_message(make_sample(id, options, pool));
  message.set_request_id(concat("sample-", name_of(id), "-", options.seed));
  const std::string bytes = message.SerializeAsString();
  write_file(path, bytes);
  std::cout << "Wrote a " << name_of(id) << " request of " << format_bytes(bytes.size()) << " to "
            << path << ".\n";
}

void compare_files(const std::string& old_path, const std::string& new_path) {
  const Record before = Record::parse(read_input_file(old_path), old_path);
  const Record after = Record::parse(read_input_file(new_path), new_path);
  const std::vector<std::string> regressed = compare_records(before, after, std::cout);
  require(regressed.empty(), ErrorCode::kInvalidInput, "a regression in ",
          absl::StrJoin(regressed, ", "));
  std::cout << "No regression.\n";
}

Address choose_address(const Address& usual, const Address& other,
                       std::chrono::milliseconds patience) {
  if (std::error_code ignored; !std::filesystem::is_socket(other.socket, ignored)) return usual;
  try {
    Client(usual, patience).status();
  } catch (const GrpcError& error) {
    if (error.status() == absl::StatusCode::kUnavailable) return other;
  }
  return usual;
}

void print_status(const Address& address) {
  const v1::GetStatusResponse status = Client(address).status();
  std::cout << "up for " << status.uptime_seconds() << " s: " << status.total_proofs_completed()
            << " completed, " << status.total_proofs_failed() << " failed\n";
  for (const v1::Fact& fact : status.build())
    std::cout << fact.name() << ": " << fact.value() << '\n';
  for (const v1::GPUStatus& gpu : status.gpus()) {
    std::cout << "device " << gpu.ordinal() << ": " << gpu.name();
    if (gpu.vram_total_bytes() != 0) {
      std::cout << ", " << format_bytes(gpu.vram_free_bytes()) << " free of "
                << format_bytes(gpu.vram_total_bytes());
    }
    std::cout << ", "
              << (gpu.current_proof_kind().empty()
                      ? "idle"
                      : gpu.current_proof_kind() + " " + quoted_id(gpu.current_job_id()))
              << '\n';
  }
  // The Rust daemon sends no state.
  if (!status.state().empty()) std::cout << "state: " << status.state() << '\n';
  for (const v1::CircuitStatus& circuit : status.circuits()) {
    std::cout << "circuit " << circuit.circuit_id() << ": " << circuit.state();
    if (!circuit.reason().empty()) std::cout << " (" << circuit.reason() << ')';
    if (circuit.queued_jobs() > 0) {
      std::cout << ", " << circuit.queued_jobs()
                << " queued, waiting for: " << circuit.waiting_for();
    }
    std::cout << '\n';
  }
  for (const v1::SRSStatus& key : status.loaded_srs()) {
    std::cout << "key " << key.circuit_id() << ": " << format_bytes(key.size_bytes()) << ", "
              << v1::SRSStatus::Tier_Name(key.tier()) << ", held by " << key.ref_count()
              << " jobs\n";
  }
  for (const v1::QueueStatus& queue : status.queues()) {
    std::cout << "queue " << queue.proof_kind() << ": " << queue.pending() << " waiting, "
              << queue.in_progress() << " in progress\n";
  }
  for (const v1::JobProgress& job : status.jobs()) {
    std::cout << "job " << quoted_id(job.request_id()) << ": "
              << (job.started()
                      ? concat(job.partitions_done(), " of ", job.partitions(), " partitions done")
                      : "waiting")
              << '\n';
  }
}

void print_metrics(const Address& address) { std::cout << Client(address).metrics(); }

void preload_key(const Address& address, const std::string& circuit_id) {
  const v1::PreloadSrsResponse answer = Client(address).preload(circuit_id);
  if (answer.already_loaded()) {
    std::cout << circuit_id << " was already loaded\n";
  } else {
    std::cout << circuit_id << " loaded in " << answer.load_time_ms() << " ms\n";
  }
}

void evict_key(const Address& address, const std::string& circuit_id) {
  const v1::EvictSrsResponse answer = Client(address).evict(circuit_id);
  if (answer.was_loaded()) {
    std::cout << circuit_id << " unloaded, which freed " << format_bytes(answer.freed_bytes())
              << '\n';
  } else {
    std::cout << circuit_id << " was not loaded\n";
  }
}

void cancel_job(const Address& address, const std::string& job_id) {
  require(Client(address).cancel(job_id).was_running(), ErrorCode::kNotFound,
          "the daemon has no unfinished job ", quoted_id(job_id),
          "; `status` lists those that it has");
  std::cout << quoted_id(job_id) << " cancelled\n";
}

}  // namespace cuzk
