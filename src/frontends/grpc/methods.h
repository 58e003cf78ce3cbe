// The API's methods in terms of the engine, apart from how calls arrive. An Error fails the call;
// what goes wrong with a job that was accepted is in its status instead.
#pragma once

#include "api/health.pb.h"
#include "frontends/grpc/messages.h"
#include "observe/daemon_state.h"

namespace cuzk {

struct CallContext {
  Engine& engine() const { return state.engine(stop); }

  DaemonState& state;
  std::stop_token stop;  // For when the caller has gone.
};

// These two take the payload out of the request.
v1::ProveResponse serve(const CallContext& call, v1::ProveRequest& request);
v1::SubmitProofResponse serve(const CallContext& call, v1::SubmitProofRequest& request);

v1::AwaitProofResponse serve(const CallContext& call, const v1::AwaitProofRequest& request);
v1::CancelProofResponse serve(const CallContext& call, const v1::CancelProofRequest& request);
v1::GetStatusResponse serve(const CallContext& call, const v1::GetStatusRequest& request);
v1::GetMetricsResponse serve(const CallContext& call, const v1::GetMetricsRequest& request);
v1::PreloadSrsResponse serve(const CallContext& call, const v1::PreloadSrsRequest& request);
v1::EvictSrsResponse serve(const CallContext& call, const v1::EvictSrsRequest& request);
grpc::health::v1::HealthCheckResponse serve(const CallContext& call,
                                            const grpc::health::v1::HealthCheckRequest& request);

}  // namespace cuzk
