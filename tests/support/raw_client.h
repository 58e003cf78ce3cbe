// A gRPC client for what gRPC's own cannot do: stop in the middle of a request, send any bytes,
// say how many of them the server has taken, and share one payload among many calls.
#pragma once

#include <nghttp2/nghttp2.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <list>

#include "base/bytes.h"
#include "base/error.h"
#include "frontends/grpc/wire.h"

namespace cuzk {

inline constexpr const char* kProvePath = "/cuzk.v1.ProvingEngine/Prove";

inline Descriptor connect_to(const std::string& socket_path) {
  Descriptor own(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un name{.sun_family = AF_UNIX};
  socket_path.copy(name.sun_path, sizeof(name.sun_path) - 1);
  require(connect(own.get(), reinterpret_cast<const sockaddr*>(&name), sizeof(name)) == 0,
          ErrorCode::kIo, "cannot connect to ", socket_path);
  return own;
}

// A protobuf field that has a length.
inline std::string sized_field(uint32_t number, std::string_view body) {
  std::string field;
  for (uint64_t value : {uint64_t{number} << 3 | 2, body.size()}) {
    for (; value >= 0x80; value >>= 7) field += static_cast<char>(value | 0x80);
    field += static_cast<char>(value);
  }
  return field.append(body);
}

// The body of a Prove call, given an encoded SubmitProofRequest.
inline std::string prove_body(std::string_view submit) {
  return with_prefix(sized_field(1, submit));
}

// One connection to a Unix socket. It moves bytes only inside `run_until` and what calls that.
class RawClient {
 public:
  struct Call {
    // The call's gRPC status, or -1 if it has none.
    int code() const {
      return headers.contains("grpc-status") ? std::stoi(headers.at("grpc-status")) : -1;
    }
    std::string why() const {
      return headers.contains("grpc-message") ? headers.at("grpc-message") : "";
    }
    std::vector<std::string> messages() const {
      std::vector<std::string> list;
      for (std::string_view rest = response; rest.size() >= 5;) {
        size_t length = 0;
        for (const uint8_t byte : as_bytes(rest.substr(1, 4))) length = length << 8 | byte;
        if (rest.size() < 5 + length) break;
        list.emplace_back(rest.substr(5, length));
        rest.remove_prefix(5 + length);
      }
      return list;
    }

    std::string_view body;
    size_t stop_at;  // It sends no further for now.
    size_t sent = 0;
    int32_t id = 0;
    Http2Headers headers;  // Of the response, with its trailers.
    std::string response;
    bool is_closed = false;
  };

  explicit RawClient(const std::string& socket_path) : socket_(connect_to(socket_path)) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    nghttp2_option* options = nullptr;
    nghttp2_option_new(&options);
#if NGHTTP2_VERSION_NUM >= 0x014300
    // Answers to calls that were cancelled must not make this end give up.
    nghttp2_option_set_glitch_rate_limit(options, UINT32_MAX, UINT32_MAX);
#endif
    nghttp2_session_client_new2(&session_, callbacks, this, options);
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, nullptr, 0);
  }
  RawClient(const RawClient&) = delete;
  RawClient& operator=(const RawClient&) = delete;
  ~RawClient() { nghttp2_session_del(session_); }

  // The body is not copied. The request ends only if `stop_at` is past the body's last byte.
  Call& start(const std::string& path, std::string_view body, size_t stop_at = SIZE_MAX,
              Http2Headers headers = {}) {
    headers.insert({{":method", "POST"},
                    {":scheme", "http"},
                    {":authority", "localhost"},
                    {":path", path},
                    {"content-type", "application/grpc"},
                    {"te", "trailers"}});
    std::vector<nghttp2_nv> list;
    for (const auto& [name, value] : headers) {
      list.push_back({const_cast<uint8_t*>(as_bytes(name).data()),
                      const_cast<uint8_t*>(as_bytes(value).data()), name.size(), value.size(), 0});
    }
    Call& call = calls_.emplace_back(Call{.body = body, .stop_at = stop_at});
    const nghttp2_data_provider provider{.source = {.ptr = &call}, .read_callback = give_body};
    call.id = nghttp2_submit_request(session_, nullptr, list.data(), list.size(), &provider, &call);
    ++open_calls_;
    return call;
  }
  void go_on(Call& call, size_t stop_at = SIZE_MAX) {
    call.stop_at = stop_at;
    nghttp2_session_resume_data(session_, call.id);
  }
  void cancel(const Call& call) { nghttp2_submit_rst_stream(session_, 0, call.id, NGHTTP2_CANCEL); }

  // Fails if the condition is still false after `limit`, or when the connection has ended.
  template <class Condition>
  void run_until(const Condition& is_done, Milliseconds limit = std::chrono::minutes(1)) {
    for (const Stopwatch stopwatch; !is_done();) {
      require(!has_ended_, ErrorCode::kIo, "the server has closed the connection");
      require(stopwatch.elapsed() < limit, ErrorCode::kIo, "the server took too long");
      exchange();
    }
  }
  Call& finish(Call& call) {
    run_until([&] { return call.is_closed; });
    return call;
  }
  // Makes round trips until three pass in which no byte of a request could be sent. The first shows
  // that the server has read everything, the second brings any window that it opened in response,
  // and the third would use that window.
  void settle() {
    for (size_t quiet_trips = 0; quiet_trips < 3;) {
      const uint64_t before = bytes_sent_;
      const size_t pongs = pongs_;
      nghttp2_submit_ping(session_, NGHTTP2_FLAG_NONE, nullptr);
      run_until([&] { return pongs_ > pongs; });
      quiet_trips = bytes_sent_ == before ? quiet_trips + 1 : 0;
    }
  }

  // Sends what has been queued and reads nothing. Returns false if the server takes no byte of it
  // for a second.
  bool send_without_reading() {
    for (fill(); !unwritten_.empty(); fill()) {
      pollfd ready{socket_.get(), POLLOUT};
      if (poll(&ready, 1, 1000) != 1 || ready.revents != POLLOUT) return false;
      write_some();
    }
    return true;
  }
  // Queues a DATA frame that nghttp2 would hold back, as one that was on its way would arrive.
  void send_late_data(const Call& call) {
    unwritten_.append("\0\0\1\0\0", 5);
    for (const int shift : {24, 16, 8, 0}) unwritten_ += static_cast<char>(call.id >> shift);
    unwritten_ += 'x';
  }

  size_t open_calls() const { return open_calls_; }
  uint64_t bytes_sent() const { return bytes_sent_; }
  bool is_sent_away() const { return is_sent_away_; }
  bool has_ended() const { return has_ended_; }

 private:
  void fill() {
    for (const uint8_t* frame = nullptr; unwritten_.size() < kPiece;) {
      const ssize_t length = nghttp2_session_mem_send(session_, &frame);
      if (length <= 0) break;
      unwritten_ += as_text({frame, static_cast<size_t>(length)});
    }
  }
  void write_some() {
    const ssize_t count =
        send(socket_.get(), unwritten_.data(), unwritten_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count > 0) unwritten_.erase(0, count);
  }
  void exchange() {
    fill();
    pollfd ready{socket_.get(), static_cast<short>(unwritten_.empty() ? POLLIN : POLLIN | POLLOUT)};
    poll(&ready, 1, 5);
    if ((ready.revents & POLLOUT) != 0) write_some();
    if ((ready.revents & ~POLLOUT) == 0) return;
    const ssize_t count = recv(socket_.get(), buffer_.data(), buffer_.size(), 0);
    has_ended_ = count <= 0 || nghttp2_session_mem_recv(session_, buffer_.data(), count) < 0;
  }

  static Call& call_of(nghttp2_session* session, int32_t id) {
    return *static_cast<Call*>(nghttp2_session_get_stream_user_data(session, id));
  }
  static ssize_t give_body(nghttp2_session* /*session*/, int32_t /*id*/, uint8_t* to, size_t room,
                           uint32_t* flags, nghttp2_data_source* source, void* client) {
    Call& call = *static_cast<Call*>(source->ptr);
    if (call.sent == call.stop_at) return NGHTTP2_ERR_DEFERRED;
    const size_t count = call.body.copy(reinterpret_cast<char*>(to),
                                        std::min(room, call.stop_at - call.sent), call.sent);
    call.sent += count;
    static_cast<RawClient*>(client)->bytes_sent_ += count;
    if (call.sent == call.body.size() && call.stop_at > call.sent) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(count);
  }
  static int on_header(nghttp2_session* session, const nghttp2_frame* frame, const uint8_t* name,
                       size_t name_length, const uint8_t* value, size_t value_length,
                       uint8_t /*flags*/, void* /*client*/) {
    call_of(session, frame->hd.stream_id)
        .headers.emplace(as_text({name, name_length}), as_text({value, value_length}));
    return 0;
  }
  static int on_data(nghttp2_session* session, uint8_t /*flags*/, int32_t id, const uint8_t* bytes,
                     size_t length, void* /*client*/) {
    call_of(session, id).response += as_text({bytes, length});
    return 0;
  }
  static int on_frame(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* data) {
    auto& client = *static_cast<RawClient*>(data);
    if (frame->hd.type == NGHTTP2_PING && frame->hd.flags == NGHTTP2_FLAG_ACK) ++client.pongs_;
    if (frame->hd.type == NGHTTP2_GOAWAY) client.is_sent_away_ = true;
    return 0;
  }
  static int on_close(nghttp2_session* session, int32_t id, uint32_t /*error*/, void* client) {
    call_of(session, id).is_closed = true;
    --static_cast<RawClient*>(client)->open_calls_;
    return 0;
  }

  static constexpr size_t kPiece = 128 << 10;

  const Descriptor socket_;
  nghttp2_session* session_ = nullptr;
  std::list<Call> calls_;
  std::string unwritten_;
  Bytes buffer_ = Bytes(kPiece);
  size_t open_calls_ = 0;
  size_t pongs_ = 0;
  uint64_t bytes_sent_ = 0;
  bool is_sent_away_ = false;
  bool has_ended_ = false;
};

}  // namespace cuzk
