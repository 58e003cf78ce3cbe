// The parts of gRPC that the server implements itself.
#define ZLIB_CONST
#include <google/protobuf/descriptor.pb.h>
#include <zlib.h>

#include "frontends/grpc/standard_methods.h"
#include "support/raw_fixture.h"

namespace cuzk {
namespace {

using Protocol = RawServing;
using grpc::health::v1::HealthCheckResponse;
using testing::ElementsAre;

// A compressed message with its prefix.
std::string compressed(std::string_view message, const std::string& encoding) {
  z_stream stream{};
  deflateInit2(&stream, 1, Z_DEFLATED, encoding == "gzip" ? 31 : 15, 8, Z_DEFAULT_STRATEGY);
  Bytes bytes(deflateBound(&stream, message.size()));
  stream.next_in = as_bytes(message).data();
  stream.avail_in = message.size();
  stream.next_out = bytes.data();
  stream.avail_out = bytes.size();
  EXPECT_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
  deflateEnd(&stream);
  return with_prefix(as_text(bytes).substr(0, stream.total_out)).replace(0, 1, "\1");
}

TEST_F(Protocol, ACompressedRequestIsServedWhateverItsSize) {
  std::string noise(kLarge, 0);
  for (size_t i = 0; i < noise.size(); ++i) noise[i] = static_cast<char>(i * i * 2654435761 >> 24);
  for (const std::string encoding : {"gzip", "deflate"}) {
    for (const std::string& padding : {std::string(), std::string(5 * kLarge, 0), noise}) {
      const std::string body =
          compressed(sized_field(1, post(kWindow) + sized_field(10, padding)), encoding);
      EXPECT_EQ(job_status(raw_->start(kProvePath, body, SIZE_MAX, {{"grpc-encoding", encoding}})),
                kJobCompleted);
    }
  }
}

TEST_F(Protocol, ACompressedRequestNeedsAGrantOnceItHasGrownAndHasTheSameLimit) {
  const Http2Headers gzip = {{"grpc-encoding", "gzip"}};
  Admission::Grant full = fill_sealing_room();
  const std::string large = compressed(sized_field(1, junk(v1::POREP_SEAL_COMMIT, kLarge)), "gzip");
  RawClient::Call& held = raw_->start(kProvePath, large, SIZE_MAX, gzip);
  raw_->run_until([&] { return engine_.admission().pending_asks() == 1; });
  full = {};
  EXPECT_EQ(job_status(held), kJobFailed);

  const std::string bomb = compressed("\x0a\x80\x80\x80\x80\x01", "gzip");  // A field of 256 MiB.
  expect_refusal(raw_->start(kProvePath, bomb, SIZE_MAX, gzip), GrpcCode::kResourceExhausted,
                 "larger than max");
}

TEST_F(Protocol, EachMalformedCallIsToldWhyAndHarmsNoOther) {
  const std::string good = prove_body(post(kWindow));
  const std::string packed = compressed(good.substr(5), "gzip");
  const std::string cut = with_prefix(packed.substr(5, 100)).replace(0, 1, "\1");
  const std::string garbled = with_prefix("not gzip").replace(0, 1, "\1");
  const auto call = [&](std::string_view body, const char* encoding = "identity") -> auto& {
    return raw_->start(kProvePath, body, SIZE_MAX, {{"grpc-encoding", encoding}});
  };
  using enum GrpcCode;
  expect_refusal(raw_->start("/cuzk.v1.ProvingEngine/Other", good), kUnimplemented, "");
  expect_refusal(call(good, "snappy"), kUnimplemented, "\"snappy\" is neither gzip nor deflate");
  expect_refusal(call(packed), kInternal, "names no compression");
  expect_refusal(call(cut, "gzip"), kInternal, "cut short");
  expect_refusal(call(garbled, "gzip"), kInternal, "cannot be inflated");
  expect_refusal(call(""), kInvalidArgument, "ends early");
  expect_refusal(call(std::string_view(good).substr(0, 100)), kInvalidArgument, "ends early");
  RawClient::Call& html = raw_->start(kProvePath, good, SIZE_MAX, {{"content-type", "text/html"}});
  EXPECT_EQ(raw_->finish(html).headers[":status"], "415");
  RawClient::Call& wordy =
      raw_->start(kProvePath, good, SIZE_MAX, {{"a", std::string(20000, 'a')}});
  EXPECT_EQ(raw_->finish(wordy).code(), -1);
  EXPECT_EQ(job_status(call(good)), kJobCompleted);
}

TEST_F(Protocol, APassedDeadlineStopsTheJob) {
  stall_device();
  const std::string body = prove_body(post(kWindow));
  RawClient::Call& call = raw_->start(kProvePath, body, SIZE_MAX, {{"grpc-timeout", "30M"}});
  raw_->settle();
  stalled_.wait();
  pass(std::chrono::minutes(29));
  EXPECT_FALSE(call.is_closed);
  pass(std::chrono::seconds(61));
  expect_refusal(call, GrpcCode::kDeadlineExceeded, "Deadline Exceeded");
  EXPECT_NO_THROW(stopped_.wait());
}

TEST_F(Protocol, APassedDeadlineOfAwaitProofDoesNotStopTheJob) {
  stall_device();
  const Client client(address_);
  const std::string id = client.submit(sample()).job_id();
  const std::string body = with_prefix(sized_field(1, id));
  RawClient::Call& call =
      raw_->start("/cuzk.v1.ProvingEngine/AwaitProof", body, SIZE_MAX, {{"grpc-timeout", "50m"}});
  pass(std::chrono::seconds(1));
  expect_refusal(call, GrpcCode::kDeadlineExceeded, "Deadline Exceeded");
  stalled_.wait();
  stopped_.open();
  EXPECT_EQ(client.await(id).status(), kJobCompleted);
}

TEST(Wire, ReadsEveryUnitOfATimeoutAndEscapesAStatus) {
  for (const char* text : {"1H", "60M", "3600S", "3600000m", "3600000000u", "3600000000000n"}) {
    EXPECT_DOUBLE_EQ(parse_grpc_timeout(text).value().count(), 3.6e6) << text;
  }
  for (const char* text : {"", "S", "1", "-1S", "1.5S", "1s"}) {
    EXPECT_FALSE(parse_grpc_timeout(text)) << text;
  }
  EXPECT_EQ(status_trailers(GrpcCode::kInternal, "5%\n ").at("grpc-message"), R"(5%25\x0a%20)");
}

TEST_F(Protocol, HealthIsCheckedOnceOrWatchedForChanges) {
  const auto verdicts = [](const RawClient::Call& call) {
    std::vector<int> list;
    for (const std::string& message : call.messages()) {
      HealthCheckResponse response;
      response.ParseFromString(message);
      list.push_back(response.status());
    }
    return list;
  };
  const std::string whole = with_prefix("");
  const std::string other = with_prefix(sized_field(1, "other"));
  expect_refusal(raw_->start("/grpc.health.v1.Health/Check", other), GrpcCode::kNotFound, "other");
  const RawClient::Call& unknown = raw_->start("/grpc.health.v1.Health/Watch", other);
  const RawClient::Call& watch = raw_->start("/grpc.health.v1.Health/Watch", whole);
  pass(std::chrono::minutes(1));
  readiness_.enter(Readiness::Phase::kReady);
  raw_->run_until([&] { return !readiness_.why_unready(); });
  pass(std::chrono::seconds(1));
  EXPECT_THAT(verdicts(raw_->finish(raw_->start("/grpc.health.v1.Health/Check", whole))),
              ElementsAre(HealthCheckResponse::SERVING));
  readiness_.enter(Readiness::Phase::kStopping);
  pass(std::chrono::seconds(1));
  EXPECT_THAT(verdicts(watch),
              ElementsAre(HealthCheckResponse::NOT_SERVING, HealthCheckResponse::SERVING,
                          HealthCheckResponse::NOT_SERVING));
  EXPECT_THAT(verdicts(unknown), ElementsAre(HealthCheckResponse::SERVICE_UNKNOWN));
}

TEST_F(Protocol, ReflectionAnswersEachRequestOfAStream) {
  const std::string body = with_prefix(sized_field(7, "")) +
                           with_prefix(sized_field(4, "cuzk.v1.ProvingEngine.Prove")) +
                           with_prefix(sized_field(3, "absent.proto"));
  RawClient::Call& call =
      raw_->start("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", body, 7);
  pass(std::chrono::hours(1));  // A tool may think for as long as it likes between two requests.
  EXPECT_EQ(call.messages().size(), 1);
  raw_->go_on(call);
  ASSERT_EQ(raw_->finish(call).code(), 0);
  std::array<grpc::reflection::v1alpha::ServerReflectionResponse, 3> answers;
  for (size_t i = 0; i < 3; ++i) ASSERT_TRUE(answers[i].ParseFromString(call.messages().at(i)));
  EXPECT_EQ(answers[0].list_services_response().service(0).name(), "cuzk.v1.ProvingEngine");
  google::protobuf::FileDescriptorProto file;
  ASSERT_TRUE(file.ParseFromString(answers[1].file_descriptor_response().file_descriptor_proto(0)));
  EXPECT_EQ(file.name(), "api/cuzk.proto");
  EXPECT_EQ(answers[2].error_response().error_code(), static_cast<int>(GrpcCode::kNotFound));
}

}  // namespace
}  // namespace cuzk
