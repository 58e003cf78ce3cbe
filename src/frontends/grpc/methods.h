// The API's methods in terms of the engine, apart from how calls arrive. An Error fails the call;
// what goes wrong with a job that was accepted is in its status instead.
#pragma once

#include "frontends/grpc/messages.h"
#include "frontends/grpc/wire.h"
#include "observe/observer.h"

namespace cuzk {

struct CallContext {
  Engine& engine;
  Admission::Grant grant;    // It covers the request's bytes, if the request carries a job.
  std::stop_token stop;      // It is stopped when the caller has gone.
  Reply<std::string> reply;  // It takes the encoded response, on any thread.
};

struct Method {
  enum class Shape : uint8_t {
    kUnary,
    kWatch,     // There is one request, whose answer is sent again whenever it changes.
    kDialogue,  // There may be any number of requests, and each has an answer.
  };

  // Returns the last part of the path, such as "Prove".
  std::string_view name() const { return path.substr(path.rfind('/') + 1); }

  std::string_view path;
  const google::protobuf::Message& request_type;
  // Exactly one of these three is set. The first may take the payload out of the request.
  void (*start)(CallContext call, google::protobuf::Message& request) = nullptr;
  // This one reads a report, which may wait for the events of answered jobs. So it runs on a
  // thread beside the event loop.
  void (*look_up)(Observer& observer, const google::protobuf::Message& request,
                  const Reply<std::string>& reply) = nullptr;
  // This one gives the encoded response at once.
  std::string (*answer)(const Readiness& readiness,
                        const google::protobuf::Message& request) = nullptr;
  bool waits_for_engine = true;  // An `answer` never does.
  // It is set if the request carries a job, and so needs a grant. It finds the job in the request.
  const v1::SubmitProofRequest& (*job_in)(const google::protobuf::Message& request) = nullptr;
  Shape shape = Shape::kUnary;
  // It may wait for long, and is of no use once this daemon is leaving.
  bool is_for_this_daemon = false;
  GrpcCode for_bad_input = GrpcCode::kInvalidArgument;
};

// Returns null if no method has this path.
const Method* find_method(std::string_view path);

}  // namespace cuzk
