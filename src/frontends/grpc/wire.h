// What gRPC adds to HTTP/2: statuses, deadlines, and messages that begin with their length.
#pragma once

#include <memory>

#include "frontends/grpc/message_reader.h"
#include "net/http2_connection.h"

struct z_stream_s;

namespace cuzk {

enum class GrpcCode : uint8_t {
  kOk = 0,
  kCancelled = 1,
  kInvalidArgument = 3,
  kDeadlineExceeded = 4,
  kNotFound = 5,
  kResourceExhausted = 8,
  kUnimplemented = 12,
  kInternal = 13,
  kUnavailable = 14,
};

// Returns the headers that begin every response.
Http2Headers response_headers();
// Returns the trailers that end a call.
Http2Headers status_trailers(GrpcCode code, std::string_view message);
// Reads a grpc-timeout header, such as "30M". Returns nothing if it is malformed.
std::optional<Milliseconds> parse_grpc_timeout(std::string_view text);
// Returns the message, uncompressed, with its length before it.
std::string with_prefix(std::string_view message);

// One message of a request, read as it arrives: its prefix, and then its encoding, which may be
// compressed.
class IncomingMessage {
 public:
  // One call to `read` inflates at most this much, so that it cannot hold up the event loop.
  static constexpr size_t kInflateStep = 256 << 10;

  IncomingMessage(const google::protobuf::Message& prototype, bool may_be_compressed);
  ~IncomingMessage();

  // Removes from `bytes` what it has used. Fails with MessageTooLong, with kInternal if the message
  // cannot be inflated, and as MessageReader does.
  void read(std::string_view& bytes);

  bool has_begun() const { return !prefix_.empty(); }
  bool has_prefix() const { return reader_.has_value(); }
  bool is_whole() const { return is_whole_; }
  // Whether `read` has work to do even without more bytes.
  bool has_more_to_inflate() const { return has_more_to_inflate_; }
  // These two count the encoding as it is after inflating. The length of a compressed message is
  // known only once it is whole.
  std::optional<uint64_t> length() const { return length_; }
  uint64_t bytes_read() const { return reader_ ? reader_->bytes_read() : 0; }

  google::protobuf::Message& message() { return *message_; }

 private:
  void read_prefix(std::string_view& bytes);
  size_t inflate_some(std::string_view bytes);

  const std::unique_ptr<google::protobuf::Message> message_;
  const bool may_be_compressed_;
  std::string prefix_;
  uint64_t bytes_to_come_ = 0;
  std::optional<uint64_t> length_;
  std::optional<MessageReader> reader_;
  std::unique_ptr<z_stream_s> inflater_;
  bool has_more_to_inflate_ = false;
  bool is_inflated_ = false;
  bool is_whole_ = false;
};

}  // namespace cuzk
