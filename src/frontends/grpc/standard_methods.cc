#include "frontends/grpc/standard_methods.h"

#include <google/protobuf/descriptor.pb.h>

#include "api/cuzk.pb.h"
#include "base/quote.h"
#include "frontends/grpc/wire.h"

namespace cuzk {
namespace {

using google::protobuf::DescriptorPool;
using google::protobuf::FileDescriptor;
using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;
using grpc::reflection::v1alpha::ServerReflectionRequest;
using grpc::reflection::v1alpha::ServerReflectionResponse;

void say_not_found(ServerReflectionResponse& response, const char* message) {
  response.mutable_error_response()->set_error_code(static_cast<int>(GrpcCode::kNotFound));
  response.mutable_error_response()->set_error_message(message);
}

// None of our .proto files imports another, so an answer needs only the one file.
void give_file(ServerReflectionResponse& response, const FileDescriptor* file,
               const char* if_none) {
  if (file == nullptr) return say_not_found(response, if_none);
  google::protobuf::FileDescriptorProto description;
  file->CopyTo(&description);
  response.mutable_file_descriptor_response()->add_file_descriptor_proto(
      description.SerializeAsString());
}

}  // namespace

HealthCheckResponse check_health(const Readiness& readiness, const HealthCheckRequest& request) {
  HealthCheckResponse response = watch_health(readiness, request);
  require(response.status() != HealthCheckResponse::SERVICE_UNKNOWN, ErrorCode::kNotFound,
          "there is no service ", quote(request.service()));
  return response;
}

HealthCheckResponse watch_health(const Readiness& readiness, const HealthCheckRequest& request) {
  HealthCheckResponse response;
  if (request.service().empty() || request.service() == "cuzk.v1.ProvingEngine") {
    response.set_status(readiness.why_unready() ? HealthCheckResponse::NOT_SERVING
                                                : HealthCheckResponse::SERVING);
  } else {
    response.set_status(HealthCheckResponse::SERVICE_UNKNOWN);
  }
  return response;
}

ServerReflectionResponse reflect(const Readiness& /*readiness*/,
                                 const ServerReflectionRequest& request) {
  const DescriptorPool& pool = *DescriptorPool::generated_pool();
  ServerReflectionResponse response;
  response.set_valid_host(request.host());
  *response.mutable_original_request() = request;
  switch (request.message_request_case()) {
    case ServerReflectionRequest::kListServices:
      for (const auto* type : {v1::ProveRequest::descriptor(), HealthCheckRequest::descriptor(),
                               ServerReflectionRequest::descriptor()}) {
        response.mutable_list_services_response()->add_service()->set_name(
            type->file()->service(0)->full_name());
      }
      break;
    case ServerReflectionRequest::kFileByFilename:
      give_file(response, pool.FindFileByName(request.file_by_filename()), "File not found.");
      break;
    case ServerReflectionRequest::kFileContainingSymbol:
      give_file(response, pool.FindFileContainingSymbol(request.file_containing_symbol()),
                "Symbol not found.");
      break;
    case ServerReflectionRequest::kAllExtensionNumbersOfType:
      if (const auto* type = pool.FindMessageTypeByName(request.all_extension_numbers_of_type())) {
        response.mutable_all_extension_numbers_response()->set_base_type_name(type->full_name());
      } else {
        say_not_found(response, "Type not found.");
      }
      break;
    default:  // No message of ours has an extension.
      say_not_found(response, "Extension not found.");
  }
  return response;
}

}  // namespace cuzk
