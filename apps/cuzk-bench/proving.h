// `cuzk-bench single` and `batch`. A failure, a failed proof included, is an Error.
#pragma once

#include "cuzk-bench/request_flags.h"
#include "frontends/grpc/client.h"

namespace cuzk {

struct ProvingFlags {
  RequestFlags request;
  size_t count = 1;
  size_t concurrency = 1;
  // Each is written unless its path is empty.
  std::string proof_path;
  std::string record_path;
  std::string trace_path;
};

// Fails with kInvalidInput unless both numbers make sense.
void check_load(size_t count, size_t concurrency);

// Sends the same request `count` times, `concurrency` at once.
void prove_and_report(const Client& client, const ProvingFlags& flags);

}  // namespace cuzk
