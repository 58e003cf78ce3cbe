#include "frontends/grpc/client.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>

#include "api/cuzk.grpc.pb.h"
#include "base/error.h"
#include "base/host_memory.h"

namespace cuzk {
namespace {

using Stub = v1::ProvingEngine::Stub;

const std::string kProvePath = "/cuzk.v1.ProvingEngine/Prove";

std::shared_ptr<grpc::Channel> open_channel(const Address& address) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxSendMessageSize(kMaxMessageBytes);
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // A web proxy named in the environment is not the way to a daemon.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // Otherwise a new client would inherit another's pause between attempts to connect, which grows
  // to two minutes while a daemon is down.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Without pings, a call would wait for ever on a host that has lost power. gRPC's own servers
  // drop a client that pings more often than every five minutes.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 6 * 60 * 1000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return grpc::CreateCustomChannel(address.grpc_target(), grpc::InsecureChannelCredentials(),
                                   arguments);
}

// Does what Stub::Prove does. That one writes the request to many small blocks, whose page faults
// take longer than sending it.
grpc::Status prove_from_one_block(const std::shared_ptr<grpc::Channel>& channel,
                                  grpc::ClientContext* context, const v1::ProveRequest& request,
                                  v1::ProveResponse* response) {
  const size_t bytes = request.ByteSizeLong();
  // The channel refuses such a request, in its own words.
  if (bytes > kMaxMessageBytes) return Stub(channel).Prove(context, request, response);
  grpc_slice block = grpc_slice_malloc_large(bytes);
  const grpc::Slice owner(block, grpc::Slice::STEAL_REF);
  prefer_huge_pages(GRPC_SLICE_START_PTR(block), bytes);
  request.SerializeWithCachedSizesToArray(GRPC_SLICE_START_PTR(block));
  grpc::CompletionQueue queue;
  const auto call =
      grpc::TemplatedGenericStub<grpc::ByteBuffer, v1::ProveResponse>(channel).PrepareUnaryCall(
          context, kProvePath, {&owner, 1}, &queue);
  grpc::Status status;
  call->StartCall();
  call->Finish(response, &status, nullptr);
  void* tag = nullptr;
  // The first event is the end of the call, and the queue must be drained before it is destroyed.
  for (bool is_ok = false; queue.Next(&tag, &is_ok);) queue.Shutdown();
  return status;
}

}  // namespace

struct Client::Connection {
  Address address;
  std::optional<std::chrono::milliseconds> timeout;
  std::shared_ptr<grpc::Channel> channel = open_channel(address);
  std::unique_ptr<Stub> stub = v1::ProvingEngine::NewStub(channel);

  template <class In, class Out>
  Out call(grpc::Status (Stub::*method)(grpc::ClientContext*, const In&, Out*),
           const In& request) const {
    grpc::ClientContext context;
    if (timeout) context.set_deadline(std::chrono::system_clock::now() + *timeout);
    Out response;
    grpc::Status status;
    if constexpr (std::is_same_v<In, v1::ProveRequest>) {
      status = prove_from_one_block(channel, &context, request, &response);
    } else {
      status = (*stub.*method)(&context, request, &response);
    }
    if (status.ok()) return response;
    const auto code = static_cast<absl::StatusCode>(status.error_code());
    throw GrpcError(code, concat("the call to ", address.text(), " failed with ",
                                 absl::StatusCodeToString(code), ": ", status.error_message()));
  }
};

Client::Client(const Address& address, std::optional<std::chrono::milliseconds> timeout)
    : connection_(std::make_unique<Connection>(Connection{address, timeout})) {}

Client::~Client() = default;

v1::AwaitProofResponse Client::prove(v1::SubmitProofRequest request) const {
  v1::ProveRequest wrapper;
  *wrapper.mutable_submit() = std::move(request);
  return prove_wrapped(wrapper);
}

v1::AwaitProofResponse Client::prove_wrapped(const v1::ProveRequest& request) const {
  return connection_->call(&Stub::Prove, request).result();
}

v1::SubmitProofResponse Client::submit(const v1::SubmitProofRequest& request) const {
  return connection_->call(&Stub::SubmitProof, request);
}

v1::AwaitProofResponse Client::await(const std::string& job_id, uint64_t timeout_ms) const {
  v1::AwaitProofRequest request;
  request.set_job_id(job_id);
  request.set_timeout_ms(timeout_ms);
  return connection_->call(&Stub::AwaitProof, request);
}

v1::CancelProofResponse Client::cancel(const std::string& job_id) const {
  v1::CancelProofRequest request;
  request.set_job_id(job_id);
  return connection_->call(&Stub::CancelProof, request);
}

v1::GetStatusResponse Client::status() const {
  return connection_->call(&Stub::GetStatus, v1::GetStatusRequest());
}

std::string Client::metrics() const {
  return connection_->call(&Stub::GetMetrics, v1::GetMetricsRequest()).prometheus_text();
}

std::string Client::history(const std::string& query) const {
  v1::GetHistoryRequest request;
  request.set_query(query);
  return connection_->call(&Stub::GetHistory, request).json();
}

v1::EvictSrsResponse Client::evict(const std::string& circuit_id) const {
  v1::EvictSrsRequest request;
  request.set_circuit_id(circuit_id);
  return connection_->call(&Stub::EvictSRS, request);
}

v1::PreloadSrsResponse Client::preload(const std::string& circuit_id) const {
  v1::PreloadSrsRequest request;
  request.set_circuit_id(circuit_id);
  return connection_->call(&Stub::PreloadSRS, request);
}

}  // namespace cuzk
