// The short subcommands of `cuzk-bench`. A failure is an Error.
#pragma once

#include "filecoin/samples/sample.h"

namespace cuzk {

void write_sample(CircuitId id, const SampleOptions& options, const std::string& path);

// Fails if a stage has regressed.
void compare_files(const std::string& old_path, const std::string& new_path);

void print_status(const std::string& address);
void print_metrics(const std::string& address);
void preload_key(const std::string& address, const std::string& circuit_id);

}  // namespace cuzk
