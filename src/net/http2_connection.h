// The server's end of one HTTP/2 connection, on nghttp2. It is the only writer to its socket.
//
// A stream's sender gets kFirstWindow bytes, and more only when the stream's handler allows them.
// The connection's own window is refilled as soon as bytes arrive, so a stream that is held back
// never delays another. Everything here runs on the event loop's thread.
#pragma once

#include <unordered_map>

#include "net/channel.h"
#include "net/event_loop.h"

struct nghttp2_session;

namespace cuzk {

using Http2Headers = std::map<std::string, std::string>;

// Serves one stream. It is destroyed when the stream closes, for whatever reason.
class Http2Handler {
 public:
  virtual ~Http2Handler() = default;

  virtual void on_data(std::string_view bytes) = 0;
  virtual void on_request_end() = 0;
  // The connection's client has been told to go elsewhere, so an endless response should end.
  virtual void on_sent_away() = 0;
};

class Http2Connection;

// These calls only queue frames, so none of them calls or destroys a handler.
class Http2Stream {
 public:
  static constexpr uint32_t kFirstWindow = 65535;

  Http2Stream(Http2Connection& connection, int32_t id) : connection_(connection), id_(id) {}

  // Lets the client send this many more bytes.
  void allow(uint32_t bytes);
  // Begins a response with a body. `send` and `end` follow.
  void begin(const Http2Headers& headers);
  void send(std::string_view bytes);
  // Ends the response, and the request if it is still arriving. Without `begin`, these headers are
  // the whole response.
  void end(Http2Headers trailers);
  // Closes the stream without sending the rest of its response.
  void reset();

  bool has_begun() const { return has_begun_; }
  size_t unsent_bytes() const { return unsent_.size(); }

 private:
  friend class Http2Connection;

  Http2Connection& connection_;
  const int32_t id_;
  Http2Headers request_;
  size_t request_header_bytes_ = 0;
  bool has_begun_ = false;
  std::string unsent_;
  std::optional<Http2Headers> trailers_;
  std::shared_ptr<Http2Handler> handler_;
};

// Makes the handler for a request, given its headers.
using Http2Router = std::function<std::shared_ptr<Http2Handler>(Http2Stream&, const Http2Headers&)>;

class Http2Connection {
 public:
  // `on_ended` must destroy the connection. The router must outlive it.
  Http2Connection(EventLoop& loop, Channel channel, const Http2Router& router,
                  std::function<void(std::string_view tls_failure)> on_ended);
  // Sends the client a GOAWAY, if the socket takes it without waiting.
  ~Http2Connection();

  // Tells the client to use a new connection for new requests. Those on their way are still served.
  void send_away();
  // Whether the client has shown that it knows of send_away().
  bool has_heard_send_away() const { return has_heard_send_away_; }
  // Returns how long it has had no request and nothing to write, or nothing if it has either now.
  std::optional<Milliseconds> idle_time(Milliseconds now) const;
  // Whether it is so new that its client may not have had time to send its first request.
  bool awaits_first_request(Milliseconds now) const;

 private:
  friend class Http2Stream;
  struct Callbacks;

  bool is_backed_up() const;
  bool read();
  bool write();
  void go_on(bool reads);

  EventLoop& loop_;
  Channel channel_;
  const Http2Router& router_;
  const std::function<void(std::string_view)> on_ended_;
  const std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_;
  EventLoop::Watch watch_;
  EventLoop::Timer write_soon_;
  std::string unwritten_;
  size_t requests_ = 0;  // This many streams have a handler.
  const Milliseconds made_at_;
  Milliseconds last_busy_;
  bool has_heard_client_ = false;  // Some bytes have come, if only of a TLS handshake.
  bool has_had_request_ = false;
  bool has_heard_send_away_ = false;
  bool is_ended_ = false;
  std::unordered_map<int32_t, Http2Stream> streams_;
};

}  // namespace cuzk
