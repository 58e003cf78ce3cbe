// The methods that gRPC's tools expect of any server: health and reflection.
#pragma once

#include "api/health.pb.h"
#include "api/reflection.pb.h"
#include "observe/readiness.h"

namespace cuzk {

// Both give the verdict of /healthz. For an unknown service, Check fails with kNotFound.
grpc::health::v1::HealthCheckResponse check_health(
    const Readiness& readiness, const grpc::health::v1::HealthCheckRequest& request);
grpc::health::v1::HealthCheckResponse watch_health(
    const Readiness& readiness, const grpc::health::v1::HealthCheckRequest& request);

grpc::reflection::v1alpha::ServerReflectionResponse reflect(
    const Readiness& readiness, const grpc::reflection::v1alpha::ServerReflectionRequest& request);

}  // namespace cuzk
