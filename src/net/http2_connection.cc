#include "net/http2_connection.h"

#include <nghttp2/nghttp2.h>

#include "base/bytes.h"
#include "base/log.h"

namespace cuzk {
namespace {

// It only bounds the bytes on their way, since it is refilled whether or not they are wanted.
constexpr int32_t kConnectionWindow = 16 << 20;
constexpr uint32_t kLongestFrame = 1 << 20;
// A client at this limit keeps its next call back, even a WinningPoSt, so it is far above any real
// number of calls.
constexpr uint32_t kMostStreams = 16384;
constexpr uint32_t kMostHeaderBytes = 16 << 10;
// One connection may read this much before the others have their turn.
constexpr size_t kReadBytes = 256 << 10;
constexpr size_t kWriteBytes = 64 << 10;
constexpr size_t kMostQueuedFrames = 1024;
// A client greets us as soon as it has connected, but may wait for our settings before it sends a
// request. The time for the greeting is short, because a crowd of silent connections holds up the
// callers behind it for that long each time that it fills the server.
constexpr std::chrono::milliseconds kTimeToGreet{100};
constexpr std::chrono::seconds kTimeForFirstRequest{1};

std::vector<nghttp2_nv> to_nghttp2(const Http2Headers& headers) {
  const auto bytes = [](const std::string& text) {
    return const_cast<uint8_t*>(as_bytes(text).data());
  };
  // The map's order puts the names that begin with a colon first, as the protocol demands.
  std::vector<nghttp2_nv> list;
  for (const auto& [name, value] : headers) {
    list.push_back({bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
  }
  return list;
}

}  // namespace

struct Http2Connection::Callbacks {
  // Calls `body` with the stream, if it is known. No exception may pass through nghttp2's C code.
  template <class Body>
  static int with_stream(void* data, int32_t id, const Body& body) try {
    auto& connection = *static_cast<Http2Connection*>(data);
    const auto found = connection.streams_.find(id);
    if (found != connection.streams_.end()) body(connection, found->second);
    return 0;
  } catch (const std::exception& error) {
    log_at(LogLevel::kError, "closing a connection: ", error.what());
    return NGHTTP2_ERR_CALLBACK_FAILURE;
  }

  static int begin_headers(nghttp2_session* /*session*/, const nghttp2_frame* frame,
                           void* data) try {
    auto& connection = *static_cast<Http2Connection*>(data);
    connection.streams_.try_emplace(frame->hd.stream_id, connection, frame->hd.stream_id);
    return 0;
  } catch (const std::bad_alloc&) {
    return NGHTTP2_ERR_CALLBACK_FAILURE;
  }

  static int header(nghttp2_session* /*session*/, const nghttp2_frame* frame, const uint8_t* name,
                    size_t name_length, const uint8_t* value, size_t value_length,
                    uint8_t /*flags*/, void* data) {
    bool fits = true;
    const int result = with_stream(data, frame->hd.stream_id, [&](auto&, Http2Stream& stream) {
      constexpr size_t kBytesOfAnEntry = 32;  // The protocol adds this for each header.
      stream.request_header_bytes_ += name_length + value_length + kBytesOfAnEntry;
      fits = stream.request_header_bytes_ <= kMostHeaderBytes;
      if (!fits || stream.handler_) return;
      stream.request_.emplace(as_text({name, name_length}), as_text({value, value_length}));
    });
    return fits ? result : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;  // That resets the stream.
  }

  static int frame_received(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* data) {
    const nghttp2_frame_hd& head = frame->hd;
    if (head.type == NGHTTP2_PING && (head.flags & NGHTTP2_FLAG_ACK) != 0) {
      auto& connection = *static_cast<Http2Connection*>(data);
      connection.has_heard_send_away_ = true;
      connection.last_busy_ = connection.loop_.now();
    }
    if (head.type != NGHTTP2_HEADERS && head.type != NGHTTP2_DATA) return 0;
    return with_stream(data, head.stream_id, [&](Http2Connection& connection, Http2Stream& stream) {
      if (!stream.handler_) {
        stream.handler_ = connection.router_(stream, std::exchange(stream.request_, {}));
        ++connection.requests_;
        connection.has_had_request_ = true;
      }
      if ((head.flags & NGHTTP2_FLAG_END_STREAM) != 0) stream.handler_->on_request_end();
    });
  }

  static int data_received(nghttp2_session* session, uint8_t /*flags*/, int32_t id,
                           const uint8_t* bytes, size_t length, void* data) {
    nghttp2_session_consume_connection(session, length);
    return with_stream(data, id, [&](auto&, Http2Stream& stream) {
      if (stream.handler_) stream.handler_->on_data(as_text({bytes, length}));
    });
  }

  // A client that is still sending when its response ends is told to stop.
  static int frame_sent(nghttp2_session* session, const nghttp2_frame* frame, void* /*data*/) {
    const nghttp2_frame_hd& head = frame->hd;
    if (head.type == NGHTTP2_HEADERS && (head.flags & NGHTTP2_FLAG_END_STREAM) != 0 &&
        nghttp2_session_get_stream_remote_close(session, head.stream_id) == 0) {
      nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, head.stream_id, NGHTTP2_NO_ERROR);
    }
    return 0;
  }

  static int stream_closed(nghttp2_session* /*session*/, int32_t id, uint32_t /*error*/,
                           void* data) {
    return with_stream(data, id, [&](Http2Connection& connection, Http2Stream& stream) {
      if (stream.handler_) --connection.requests_;
      connection.last_busy_ = connection.loop_.now();
      connection.streams_.erase(id);
    });
  }

  static ssize_t give_body(nghttp2_session* session, int32_t id, uint8_t* buffer, size_t length,
                           uint32_t* flags, nghttp2_data_source* /*source*/, void* data) {
    ssize_t count = NGHTTP2_ERR_DEFERRED;
    const int result = with_stream(data, id, [&](auto&, Http2Stream& stream) {
      if (stream.unsent_.empty() && !stream.trailers_) return;
      count = stream.unsent_.copy(reinterpret_cast<char*>(buffer), length);
      stream.unsent_.erase(0, count);
      if (!stream.unsent_.empty() || !stream.trailers_) return;
      *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
      const std::vector<nghttp2_nv> list = to_nghttp2(*stream.trailers_);
      nghttp2_submit_trailer(session, id, list.data(), list.size());
    });
    return result == 0 ? count : result;
  }

  static nghttp2_session* new_session(Http2Connection& connection) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_option* options = nullptr;
    nghttp2_session* session = nullptr;
    if (nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&options) == 0) {
      nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, begin_headers);
      nghttp2_session_callbacks_set_on_header_callback(callbacks, header);
      nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, frame_received);
      nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, data_received);
      nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, frame_sent);
      nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, stream_closed);
      nghttp2_option_set_no_auto_window_update(options, 1);
      nghttp2_option_set_no_closed_streams(options, 1);
      // By default, cancelling 1,000 calls ends the connection and fails every other call on it.
      nghttp2_option_set_stream_reset_rate_limit(options, UINT32_MAX, UINT32_MAX);
#if NGHTTP2_VERSION_NUM >= 0x014300
      // So do 1,000 frames that were on their way when their calls were refused.
      nghttp2_option_set_glitch_rate_limit(options, UINT32_MAX, UINT32_MAX);
#endif
      nghttp2_session_server_new2(&session, callbacks, &connection, options);
    }
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    if (session == nullptr) throw std::bad_alloc();
    return session;
  }
};

void Http2Stream::allow(uint32_t bytes) {
  nghttp2_submit_window_update(connection_.session_.get(), NGHTTP2_FLAG_NONE, id_, bytes);
  connection_.write_soon_.set();
}

void Http2Stream::begin(const Http2Headers& headers) {
  has_begun_ = true;
  const std::vector<nghttp2_nv> list = to_nghttp2(headers);
  const nghttp2_data_provider body{.read_callback = Http2Connection::Callbacks::give_body};
  nghttp2_submit_response(connection_.session_.get(), id_, list.data(), list.size(), &body);
  connection_.write_soon_.set();
}

void Http2Stream::send(std::string_view bytes) {
  unsent_ += bytes;
  nghttp2_session_resume_data(connection_.session_.get(), id_);
  connection_.write_soon_.set();
}

void Http2Stream::end(Http2Headers trailers) {
  if (has_begun_) {
    trailers_ = std::move(trailers);
    return send({});
  }
  const std::vector<nghttp2_nv> list = to_nghttp2(trailers);
  nghttp2_submit_response(connection_.session_.get(), id_, list.data(), list.size(), nullptr);
  connection_.write_soon_.set();
}

void Http2Stream::reset() {
  std::string().swap(unsent_);
  trailers_.reset();
  nghttp2_submit_rst_stream(connection_.session_.get(), NGHTTP2_FLAG_NONE, id_,
                            NGHTTP2_ENHANCE_YOUR_CALM);
  connection_.write_soon_.set();
}

Http2Connection::Http2Connection(EventLoop& loop, Channel channel, const Http2Router& router,
                                 std::function<void(std::string_view)> on_ended)
    : loop_(loop),
      channel_(std::move(channel)),
      router_(router),
      on_ended_(std::move(on_ended)),
      session_(Callbacks::new_session(*this), nghttp2_session_del),
      watch_(loop, channel_.descriptor(), [this] { go_on(/*reads=*/true); }),
      write_soon_(loop, [this] { go_on(/*reads=*/false); }),
      made_at_(loop.now()),
      last_busy_(made_at_) {
  constexpr std::array<nghttp2_settings_entry, 3> kSettings = {{
      {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, kMostStreams},
      {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, kLongestFrame},
      {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, kMostHeaderBytes},
  }};
  nghttp2_submit_settings(session_.get(), NGHTTP2_FLAG_NONE, kSettings.data(), kSettings.size());
  nghttp2_session_set_local_window_size(session_.get(), NGHTTP2_FLAG_NONE, 0, kConnectionWindow);
  write_soon_.set();
}

Http2Connection::~Http2Connection() {
  if (is_ended_) return;
  nghttp2_session_terminate_session(session_.get(), NGHTTP2_NO_ERROR);
  write();
}

// This GOAWAY names the highest stream number that there is, so it refuses nothing.
void Http2Connection::send_away() {
  nghttp2_submit_shutdown_notice(session_.get());
  write();  // nghttp2 would send the ping first, and its answer would then prove nothing.
  nghttp2_submit_ping(session_.get(), NGHTTP2_FLAG_NONE, nullptr);
  has_heard_send_away_ = false;
  last_busy_ = loop_.now();
  for (const auto& [id, stream] : streams_) {
    if (stream.handler_) stream.handler_->on_sent_away();
  }
  write_soon_.set();
}

std::optional<Milliseconds> Http2Connection::idle_time(Milliseconds now) const {
  if (requests_ > 0 || channel_.waits_to_write()) return std::nullopt;
  return now - last_busy_;
}

bool Http2Connection::awaits_first_request(Milliseconds now) const {
  if (has_had_request_) return false;
  return now - made_at_ < (has_heard_client_ ? kTimeForFirstRequest : kTimeToGreet);
}

void Http2Connection::go_on(bool reads) {
  is_ended_ = (reads && !is_backed_up() && !read()) || !write() ||
              (nghttp2_session_want_read(session_.get()) == 0 &&
               nghttp2_session_want_write(session_.get()) == 0 && !channel_.waits_to_write());
  if (!is_ended_) return watch_.watch_for(!is_backed_up(), channel_.waits_to_write());
  const auto on_ended = on_ended_;  // It destroys this connection, and so the original.
  on_ended(channel_.tls_failure());
}

// A client that does not take its answers is not heard until it does. The answer to a call that it
// has cancelled stays in nghttp2's queue, so the limit on streams does not bound that queue.
bool Http2Connection::is_backed_up() const {
  return channel_.waits_to_write() &&
         nghttp2_session_get_outbound_queue_size(session_.get()) > kMostQueuedFrames;
}

// Returns false if the connection has ended.
bool Http2Connection::read() {
  static thread_local std::vector<char> buffer(kReadBytes);
  has_heard_client_ = true;
  const std::optional<size_t> count = channel_.read(buffer);
  return count && nghttp2_session_mem_recv(
                      session_.get(), reinterpret_cast<const uint8_t*>(buffer.data()), *count) >= 0;
}

// Returns false if the connection has ended.
bool Http2Connection::write() {
  for (;;) {
    for (bool fills = unwritten_.empty(); fills && unwritten_.size() < kWriteBytes;) {
      const uint8_t* frame = nullptr;
      const ssize_t length = nghttp2_session_mem_send(session_.get(), &frame);
      if (length < 0) return false;
      unwritten_ += as_text({frame, static_cast<size_t>(length)});
      fills = length > 0;
    }
    if (unwritten_.empty()) {
      unwritten_.shrink_to_fit();
      write_soon_.clear();
      return true;
    }
    const std::optional<size_t> count = channel_.write(unwritten_);
    if (count.value_or(0) == 0) return count.has_value();
    unwritten_.erase(0, *count);
  }
}

}  // namespace cuzk
