// Calls a daemon. This header keeps gRPC's out of its users.
#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "frontends/grpc/messages.h"
#include "net/address.h"

namespace cuzk {

// A call that gRPC itself fails is an Error with code kIo that gives the status, such as
// "UNAVAILABLE", and its message. Any number of threads may call at once.
class Client {
 public:
  // `timeout` is each call's deadline.
  explicit Client(const Address& address, std::optional<std::chrono::milliseconds> timeout = {});
  ~Client();

  v1::AwaitProofResponse prove(v1::SubmitProofRequest request) const;
  v1::SubmitProofResponse submit(const v1::SubmitProofRequest& request) const;
  v1::AwaitProofResponse await(const std::string& job_id, uint64_t timeout_ms = 0) const;
  v1::CancelProofResponse cancel(const std::string& job_id) const;
  v1::GetStatusResponse status() const;
  std::string metrics() const;
  v1::PreloadSrsResponse preload(const std::string& circuit_id) const;
  v1::EvictSrsResponse evict(const std::string& circuit_id) const;

 private:
  struct Connection;
  std::unique_ptr<const Connection> connection_;
};

}  // namespace cuzk
