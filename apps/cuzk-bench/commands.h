// What each subcommand of `cuzk-bench` does. A failure, a failed proof included, is an Error.
#pragma once

#include "cuzk-bench/request_flags.h"
#include "filecoin/sample.h"

namespace cuzk {

void write_sample(CircuitId id, const SampleOptions& options, const std::string& path);

// Writes the proof to `proof_path` unless that is empty.
void prove_single(const std::string& address, const RequestFlags& flags,
                  const std::string& proof_path);

// Sends the same request `count` times, `concurrency` at once.
void prove_batch(const std::string& address, const RequestFlags& flags, size_t count,
                 size_t concurrency);

void print_status(const std::string& address);
void print_metrics(const std::string& address);
void preload_key(const std::string& address, const std::string& circuit_id);

}  // namespace cuzk
