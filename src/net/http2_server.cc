#include "net/http2_server.h"

#include <algorithm>

#include "base/error.h"

namespace cuzk {
namespace {

// For this long, a client that was sent away may still begin a request on its old connection.
// gRPC's C++ client may keep that connection until its new one is answered, and reads an idle one
// only every 5 s. A client that has answered our ping can only have a request that was already on
// its way.
constexpr std::chrono::seconds kQuietTime{6};
constexpr std::chrono::milliseconds kQuietTimeOnceHeard{250};

}  // namespace

Http2Server::Http2Server(EventLoop& loop, Sockets sockets, const Access& access,
                         size_t most_connections, Http2Router router)
    : loop_(loop),
      most_connections_(most_connections),
      router_(std::move(router)),
      tls_(access.tls),
      complaints_(sockets.address) {
  loop_.run([&] {
    listener_.emplace(loop_, std::move(sockets), access.allowed, [this](Descriptor& socket) {
      if (make_room()) adopt(std::move(socket));
    });
  });
}

Http2Server::~Http2Server() {
  loop_.run([this] {
    listener_.reset();
    connections_.clear();
  });
}

bool Http2Server::make_room() {
  if (connections_.size() < most_connections_) return true;
  // The list is oldest first, so of equally idle connections this finds the oldest.
  const auto idlest = std::ranges::max_element(
      connections_, {}, [now = loop_.now()](const auto& one) { return one->idle_time(now); });
  // Without the second condition, the callers that wait would close each other's connections.
  const bool is_idle = (*idlest)->idle_time(loop_.now()).has_value() &&
                       !(*idlest)->awaits_first_request(loop_.now());
  complaints_.log(concat("the limit of ", most_connections_, " connections is reached; ",
                         is_idle ? "idle ones make room" : "new ones wait"));
  if (is_idle) connections_.erase(idlest);
  return is_idle;
}

void Http2Server::adopt(Descriptor socket) {
  const auto place = connections_.emplace(connections_.end());
  const auto on_ended = [this, place](std::string_view tls_failure) {
    if (!tls_failure.empty()) complaints_.log(concat("TLS refused a client: ", tls_failure));
    connections_.erase(place);
  };
  try {
    place->emplace(loop_, Channel(std::move(socket), tls_), router_, on_ended);
  } catch (const std::exception& error) {
    connections_.erase(place);
    complaints_.log(concat("cannot take a connection: ", error.what()));
  }
}

void Http2Server::use_tls(const MutualTls& tls) {
  loop_.run([&] { tls_ = tls; });
}

void Http2Server::send_away() {
  loop_.run([this] {
    if (!listener_) return;
    if (std::optional<Descriptor> socket = listener_->take_waiting()) adopt(std::move(*socket));
    listener_.reset();
    for (auto& connection : connections_) connection->send_away();
  });
}

bool Http2Server::is_busy() {
  bool result = false;
  loop_.run([&] {
    result = std::ranges::any_of(connections_,
                                 [&](const auto& one) { return !one->idle_time(loop_.now()); });
  });
  return result;
}

bool Http2Server::expects_requests() {
  bool result = false;
  loop_.run([&] {
    result = std::ranges::any_of(connections_, [&](const auto& one) {
      return one->idle_time(loop_.now()) <
             (one->has_heard_send_away() ? kQuietTimeOnceHeard : kQuietTime);
    });
  });
  return result;
}

}  // namespace cuzk
