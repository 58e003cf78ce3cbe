// The short subcommands of `cuzk-bench`. A failure is an Error.
#pragma once

#include <chrono>

#include "filecoin/samples/sample.h"
#include "net/address.h"

namespace cuzk {

void write_sample(CircuitId id, const SampleOptions& options, const std::string& path);

// Compares two files that --record wrote, and fails if a stage has regressed.
void compare_files(const std::string& old_path, const std::string& new_path);

// Returns `usual`, unless nothing answers there and the Unix socket `other` exists. A call that
// has neither been answered nor refused within `patience` counts as answered.
Address choose_address(const Address& usual, const Address& other,
                       std::chrono::milliseconds patience = std::chrono::seconds(2));

void print_status(const Address& address);
void print_metrics(const Address& address);
void preload_key(const Address& address, const std::string& circuit_id);
void evict_key(const Address& address, const std::string& circuit_id);
// Fails if the daemon has no unfinished job of that id.
void cancel_job(const Address& address, const std::string& job_id);

}  // namespace cuzk
