// This uses gRPC's completion queue. Its blocking API learns of a dropped call only by polling, and
// the threads behind its callback API sleep for 100 ms of every idle second.
#include "frontends/grpc/server.h"

#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include "api/cuzk.grpc.pb.h"
#include "api/health.grpc.pb.h"
#include "frontends/grpc/connections.h"
#include "frontends/grpc/methods.h"
#include "observe/log.h"

namespace cuzk {
namespace {

// Requests arrive unparsed, so that a large one is parsed on its call's thread and holds up no
// other.
using Api = v1::ProvingEngine;
using JobMethods = Api::WithRawMethod_Prove<Api::WithRawMethod_SubmitProof<
    Api::WithRawMethod_AwaitProof<Api::WithRawMethod_CancelProof<Api::Service>>>>;
using Service = Api::WithRawMethod_GetStatus<Api::WithRawMethod_GetMetrics<
    Api::WithRawMethod_PreloadSRS<Api::WithRawMethod_EvictSRS<JobMethods>>>>;
using Health = grpc::health::v1::Health::WithRawMethod_Check<grpc::health::v1::Health::Service>;

// Every tag in the queue points to one of these.
using Handler = std::function<void(bool ok)>;

struct Shared {
  DaemonState& state;
  Service service;
  Health health;
  std::unique_ptr<grpc::ServerCompletionQueue> queue;
  std::atomic<size_t> queue_users = 1;  // The server, and each call.
  std::atomic<size_t> calls_arrived = 0;
  std::atomic<size_t> calls_ended = 0;

  void leave_queue() {
    if (--queue_users == 0) queue->Shutdown();
  }
};

// Frees the bytes.
void merge(grpc::ByteBuffer& bytes, google::protobuf::Message& message) {
  const int length = static_cast<int>(bytes.Length());
  const auto parse = [&] {
    grpc::ProtoBufferReader reader(&bytes);
    return message.MergeFromBoundedZeroCopyStream(&reader, length);
  };
  require(bytes.Valid() && parse(), ErrorCode::kInvalidInput, "the request is not a valid ",
          message.GetTypeName());
  bytes.Clear();
}

template <class Message>
std::string answer(const CallContext& call, grpc::ByteBuffer& bytes) {
  Message request;
  // Protobuf reserves at most 50 MB for a field, and would copy a PoRep input again to grow it.
  if constexpr (std::is_same_v<Message, v1::ProveRequest>) {
    request.mutable_submit()->mutable_vanilla_proof()->reserve(bytes.Length());
  } else if constexpr (std::is_same_v<Message, v1::SubmitProofRequest>) {
    request.mutable_vanilla_proof()->reserve(bytes.Length());
  }
  merge(bytes, request);
  return serve(call, request).SerializeAsString();
}

using Writer = grpc::ServerAsyncResponseWriter<grpc::ByteBuffer>;

// Asks gRPC for the method's next call.
template <auto Request, auto Of = &Shared::service>
void ask(Shared& shared, grpc::ServerContext* context, grpc::ByteBuffer* bytes, Writer* writer,
         Handler* tag) {
  (shared.*Of.*Request)(context, bytes, writer, shared.queue.get(), shared.queue.get(), tag);
}

struct Method {
  const char* name;
  void (*request)(Shared&, grpc::ServerContext*, grpc::ByteBuffer*, Writer*, Handler*);
  std::string (*answer)(const CallContext&, grpc::ByteBuffer&);
  grpc::StatusCode for_bad_input = grpc::INVALID_ARGUMENT;
};

constexpr std::array<Method, 9> kMethods = {{
    {"Prove", ask<&Service::RequestProve>, answer<v1::ProveRequest>},
    {"SubmitProof", ask<&Service::RequestSubmitProof>, answer<v1::SubmitProofRequest>},
    {"AwaitProof", ask<&Service::RequestAwaitProof>, answer<v1::AwaitProofRequest>},
    {"CancelProof", ask<&Service::RequestCancelProof>, answer<v1::CancelProofRequest>},
    {"GetStatus", ask<&Service::RequestGetStatus>, answer<v1::GetStatusRequest>},
    {"GetMetrics", ask<&Service::RequestGetMetrics>, answer<v1::GetMetricsRequest>},
    // That is what clients of the Rust daemon expect for an unknown id.
    {"PreloadSRS", ask<&Service::RequestPreloadSRS>, answer<v1::PreloadSrsRequest>, grpc::INTERNAL},
    {"EvictSRS", ask<&Service::RequestEvictSRS>, answer<v1::EvictSrsRequest>},
    {"Check", ask<&Health::RequestCheck, &Shared::health>,
     answer<grpc::health::v1::HealthCheckRequest>},
}};

grpc::StatusCode status_for(ErrorCode code, const Method& method) {
  switch (code) {
    case ErrorCode::kInvalidInput:
      return method.for_bad_input;
    case ErrorCode::kCancelled:
      return grpc::CANCELLED;
    case ErrorCode::kNotFound:
      return grpc::NOT_FOUND;
    case ErrorCode::kBusy:
      return grpc::RESOURCE_EXHAUSTED;
    case ErrorCode::kStopping:
      return grpc::UNAVAILABLE;
    default:
      return grpc::INTERNAL;
  }
}

// One call, which deletes itself. `serve` has a thread of its own; the rest runs on the queue's.
class Call {
 public:
  static void await(Shared& shared, const Method& method) {
    auto* call = new Call(shared, method);
    ++shared.queue_users;
    call->context_.AsyncNotifyWhenDone(&call->on_closed_);
    method.request(shared, &call->context_, &call->request_, &call->writer_, &call->on_arrived_);
  }

 private:
  Call(Shared& shared, const Method& method) : shared_(shared), method_(method) {}

  void start() {
    ++shared_.calls_arrived;
    await(shared_, method_);
    try {
      thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
    } catch (const std::system_error& error) {
      refuse(grpc::RESOURCE_EXHAUSTED, concat("cannot start a thread: ", error.what()));
    }
  }

  void serve(const std::stop_token& stop) {
    try {
      const grpc::Slice answer(method_.answer({shared_.state, stop}, request_));
      writer_.Finish(grpc::ByteBuffer(&answer, 1), grpc::Status::OK, &on_answered_);
    } catch (const Error& error) {
      refuse(status_for(error.code(), method_), error.what());
    } catch (const std::exception& error) {
      refuse(grpc::INTERNAL, error.what());
    }
  }

  void refuse(grpc::StatusCode code, std::string_view why) {
    log_at(code == grpc::CANCELLED ? LogLevel::kDebug : LogLevel::kWarn, method_.name,
           " failed: ", why);
    writer_.FinishWithError({code, printable(why)}, &on_answered_);
  }

  // A call that arrived ends once it has been both answered and closed, in either order.
  void settle() {
    thread_.request_stop();
    if (--unsettled_ > 0) return;
    ++shared_.calls_ended;
    end();
  }

  void end() {
    shared_.leave_queue();
    delete this;
  }

  Shared& shared_;
  const Method& method_;
  grpc::ServerContext context_;
  grpc::ByteBuffer request_;
  Writer writer_{&context_};
  Handler on_arrived_ = [this](bool ok) { ok ? start() : end(); };
  Handler on_answered_ = [this](bool /*ok*/) { settle(); };
  Handler on_closed_ = [this](bool /*ok*/) { settle(); };
  int unsettled_ = 2;
  std::jthread thread_;
};

// gRPC's own complaints, such as why a port cannot be bound, may quote a client.
void log_from_grpc(gpr_log_func_args* entry) {
  constexpr size_t kLongest = 1000;
  log_at(entry->severity == GPR_LOG_SEVERITY_ERROR ? LogLevel::kWarn : LogLevel::kDebug,
         "gRPC: ", std::string_view(entry->message).substr(0, kLongest));
}

std::shared_ptr<grpc::ServerCredentials> credentials_for(const std::optional<MutualTls>& tls) {
  if (!tls) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(
      GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = tls->client_authority;
  options.pem_key_cert_pairs = {{tls->key, tls->certificate}};
  return grpc::SslServerCredentials(options);
}

}  // namespace

// gRPC is handed each connection, since it can neither check a peer's address first nor listen on a
// socket that it did not make.
class Server::Parts {
 public:
  Parts(Sockets sockets, const Access& access, DaemonState& state)
      : shared_{state}, is_plain_(!access.tls) {
    gpr_set_log_function(log_from_grpc);
    // Protobuf's complaints about a request would bypass the log, and the caller is told anyway.
    google::protobuf::SetLogHandler(nullptr);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        credentials_for(access.tls));
    builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
    builder.SetMaxSendMessageSize(kMaxMessageBytes);
    builder.RegisterService(&shared_.service);
    builder.RegisterService(&shared_.health);
    shared_.queue = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    require(server_ != nullptr, ErrorCode::kIo, "gRPC did not start",
            access.tls ? ": check daemon.tls_cert, daemon.tls_key and daemon.tls_client_ca" : "");

    for (const Method& method : kMethods) Call::await(shared_, method);
    poller_ = std::jthread([this] { poll(); });
    listener_.emplace(std::move(sockets), access.allowed, [this](Descriptor connection) {
      connections_.add(connection.get());
      grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters;
      parameters.fd = connection.release();
      acceptor_->HandleNewConnection(&parameters);
    });
  }

  ~Parts() {
    listener_.reset();
    // Time for the answers that are on their way.
    server_->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(1));
    shared_.leave_queue();
    poller_.join();
  }

  void hand_over(Milliseconds limit) {
    constexpr auto kPause = std::chrono::milliseconds(100);
    const Stopwatch stopwatch;
    listener_.reset();
    if (!is_plain_) return;
    std::this_thread::sleep_for(kPause);  // gRPC's first frame must be the first on a connection.
    connections_.send_away();
    // gRPC's C++ client may keep the old connection until its new one is answered, so quiet must do
    // too. An idle one looks at its connection every 5 s.
    constexpr auto kQuiet = std::chrono::seconds(6);
    Stopwatch quiet;
    while (connections_.any_is_open() && stopwatch.elapsed() < limit && quiet.elapsed() < kQuiet) {
      const size_t ended = shared_.calls_ended;
      std::this_thread::sleep_for(kPause);
      if (shared_.calls_arrived != ended || connections_.any_has_received(2 * kPause)) quiet = {};
    }
  }

 private:
  void poll() const {
    void* tag = nullptr;
    bool ok = false;
    while (shared_.queue->Next(&tag, &ok)) {
      // A copy, since the handler may delete its call.
      const Handler handler = *static_cast<Handler*>(tag);
      handler(ok);
    }
  }

  Shared shared_;
  const bool is_plain_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::unique_ptr<grpc::Server> server_;
  std::jthread poller_;
  Connections connections_;
  std::optional<Listener> listener_;
};

Server::Server(Sockets sockets, const Access& access, DaemonState& state)
    : parts_(std::make_unique<Parts>(std::move(sockets), access, state)) {}

Server::~Server() = default;

void Server::hand_over(Milliseconds limit) { parts_->hand_over(limit); }

}  // namespace cuzk
