// `cuzk-bench single` and `batch`. Any failure is an Error, even that of a single proof.
#pragma once

#include "cuzk-bench/request_flags.h"
#include "frontends/grpc/client.h"

namespace cuzk {

struct ProvingFlags {
  RequestFlags request;
  size_t count = 1;
  size_t concurrency = 1;
  // These files are written. An empty path means that the file is not wanted.
  std::string proof_path;
  std::string record_path;
  std::string trace_path;
};

// Fails with kInvalidInput if --count or --concurrency is out of its range.
void check_load(size_t count, size_t concurrency);

// Sends the same request `count` times, `concurrency` at once.
void prove_and_report(const Client& client, const ProvingFlags& flags);

}  // namespace cuzk
