#include "frontends/grpc/wire.h"

#define ZLIB_CONST
#include <zlib.h>

#include <charconv>

#include "base/bytes.h"
#include "base/log.h"
#include "frontends/grpc/messages.h"

namespace cuzk {
namespace {

// One byte says whether the message is compressed, and four give its length, big-endian.
constexpr size_t kPrefixBytes = 5;

}  // namespace

Http2Headers response_headers() {
  return {{":status", "200"},
          {"content-type", "application/grpc"},
          {"grpc-accept-encoding", "identity, deflate, gzip"}};
}

Http2Headers status_trailers(GrpcCode code, std::string_view message) {
  // gRPC's C++ client drops a status whose headers have more than 8 KiB.
  constexpr size_t kLongest = 2500;
  std::string escaped;
  for (const char letter : printable(message).substr(0, kLongest)) {
    escaped += letter == '%' ? "%25" : std::string(1, letter);
  }
  // HTTP/2 forbids a value that ends with a space.
  if (escaped.ends_with(' ')) escaped.replace(escaped.size() - 1, 1, "%20");
  Http2Headers trailers = {{"grpc-status", std::to_string(static_cast<int>(code))}};
  if (!escaped.empty()) trailers["grpc-message"] = escaped;
  return trailers;
}

std::optional<Milliseconds> parse_grpc_timeout(std::string_view text) {
  constexpr std::string_view kUnits = "HMSmun";
  constexpr std::array kMilliseconds = {3.6e6, 6e4, 1e3, 1.0, 1e-3, 1e-6};
  const size_t unit = text.empty() ? std::string_view::npos : kUnits.find(text.back());
  if (unit == std::string_view::npos) return std::nullopt;
  uint64_t count = 0;
  const auto [stop, error] = std::from_chars(text.data(), &text.back(), count);
  if (error != std::errc() || stop != &text.back()) return std::nullopt;
  return Milliseconds(static_cast<double>(count) * kMilliseconds.at(unit));
}

std::string with_prefix(std::string_view message) {
  std::string framed(1, '\0');
  for (const int shift : {24, 16, 8, 0}) framed += static_cast<char>(message.size() >> shift);
  return framed.append(message);
}

IncomingMessage::IncomingMessage(const google::protobuf::Message& prototype, bool may_be_compressed)
    : message_(prototype.New()), may_be_compressed_(may_be_compressed) {}

IncomingMessage::~IncomingMessage() {
  if (inflater_) inflateEnd(inflater_.get());
}

void IncomingMessage::read(std::string_view& bytes) {
  if (!has_prefix()) read_prefix(bytes);
  if (!has_prefix() || is_whole_) return;
  std::string_view own = bytes.substr(0, bytes_to_come_);
  if (inflater_) {
    own = own.substr(0, inflate_some(own));
  } else {
    reader_->read(own);
  }
  bytes.remove_prefix(own.size());
  bytes_to_come_ -= own.size();
  if (bytes_to_come_ > 0 || has_more_to_inflate_) return;
  require(!inflater_ || is_inflated_, ErrorCode::kInternal, "the compressed request is cut short");
  reader_->finish();
  length_ = bytes_read();
  is_whole_ = true;
}

void IncomingMessage::read_prefix(std::string_view& bytes) {
  const std::string_view part = bytes.substr(0, kPrefixBytes - prefix_.size());
  prefix_ += part;
  bytes.remove_prefix(part.size());
  if (prefix_.size() < kPrefixBytes) return;
  for (const uint8_t byte : as_bytes(prefix_).subspan(1)) {
    bytes_to_come_ = bytes_to_come_ << 8 | byte;
  }
  if (bytes_to_come_ > kMaxMessageBytes) throw MessageTooLong(concat(bytes_to_come_));
  if (prefix_[0] == 0) {
    length_ = bytes_to_come_;
  } else {
    require(prefix_[0] == 1 && may_be_compressed_, ErrorCode::kInternal,
            "the request is marked as compressed, but grpc-encoding names no compression");
    inflater_ = std::make_unique<z_stream>();
    constexpr int kGzipOrDeflate = MAX_WBITS + 32;
    require(inflateInit2(inflater_.get(), kGzipOrDeflate) == Z_OK, ErrorCode::kBusy,
            "there is no memory to inflate the request");
  }
  reader_.emplace(*message_, length_);
}

// Returns how many of the bytes it has used.
size_t IncomingMessage::inflate_some(std::string_view bytes) {
  if (is_inflated_) return bytes.size();
  static thread_local Bytes output(kInflateStep);
  z_stream& stream = *inflater_;
  stream.next_in = as_bytes(bytes).data();
  stream.avail_in = bytes.size();
  stream.next_out = output.data();
  stream.avail_out = output.size();
  const int result = inflate(&stream, Z_NO_FLUSH);
  require(result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR, ErrorCode::kInternal,
          "the request cannot be inflated: ", stream.msg == nullptr ? zError(result) : stream.msg);
  is_inflated_ = result == Z_STREAM_END;
  has_more_to_inflate_ = !is_inflated_ && stream.avail_out == 0;
  reader_->read(as_text(output).substr(0, output.size() - stream.avail_out));
  return bytes.size() - stream.avail_in;
}

}  // namespace cuzk
