// Calls a daemon. Its users need not include gRPC's headers.
#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <memory>
#include <optional>

#include "base/error.h"
#include "frontends/grpc/messages.h"
#include "net/address.h"

namespace cuzk {

// A call that did not get the gRPC status OK. The message names the status, such as "UNAVAILABLE".
class GrpcError : public Error {
 public:
  GrpcError(absl::StatusCode status, const std::string& message)
      : Error(ErrorCode::kIo, message), status_(status) {}
  absl::StatusCode status() const { return status_; }

 private:
  absl::StatusCode status_;
};

// Each client has a connection of its own. Any number of threads may call at once, and a call that
// fails throws a GrpcError.
class Client {
 public:
  // `timeout` is each call's deadline.
  explicit Client(const Address& address, std::optional<std::chrono::milliseconds> timeout = {});
  ~Client();

  v1::AwaitProofResponse prove(v1::SubmitProofRequest request) const;
  // This form leaves the request with its caller, who may send it again.
  v1::AwaitProofResponse prove_wrapped(const v1::ProveRequest& request) const;
  v1::SubmitProofResponse submit(const v1::SubmitProofRequest& request) const;
  v1::AwaitProofResponse await(const std::string& job_id, uint64_t timeout_ms = 0) const;
  v1::CancelProofResponse cancel(const std::string& job_id) const;
  v1::GetStatusResponse status() const;
  std::string metrics() const;
  std::string history(const std::string& query) const;
  v1::PreloadSrsResponse preload(const std::string& circuit_id) const;
  v1::EvictSrsResponse evict(const std::string& circuit_id) const;

 private:
  struct Connection;
  std::unique_ptr<const Connection> connection_;
};

}  // namespace cuzk
