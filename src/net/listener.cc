#include "net/listener.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/log.h"

namespace cuzk {
namespace {

constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

std::string last_error() { return std::generic_category().message(errno); }

void set_option(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof(value));
}

sockaddr_storage name_of_socket(int socket) {
  sockaddr_storage name{};
  socklen_t length = sizeof(name);
  getsockname(socket, reinterpret_cast<sockaddr*>(&name), &length);
  return name;
}

// An IPv6 address has its port in the same place as an IPv4 one.
uint16_t port_of(const sockaddr_storage& name) {
  return ntohs(reinterpret_cast<const sockaddr_in&>(name).sin_port);
}

void add_socket(Sockets& sockets, Descriptor socket) {
  const auto host = AddressRange::of(name_of_socket(socket.get()));
  sockets.is_local = sockets.is_local && (!host || host->is_loopback());
  sockets.descriptors.push_back(std::move(socket));
}

std::optional<std::pair<dev_t, ino_t>> file_at(const std::string& path) {
  struct stat found {};
  if (lstat(path.c_str(), &found) != 0) return std::nullopt;
  return std::pair(found.st_dev, found.st_ino);
}

Descriptor bind_unix(const std::filesystem::path& path) {
  const auto check = [&](bool holds, const std::string& why) {
    require(holds, ErrorCode::kIo, "cannot listen on ", path.string(), ": ", why);
  };
  std::error_code error;
  if (path.has_parent_path()) create_directories(path.parent_path(), error);
  require(!error, ErrorCode::kIo, "cannot create ", path.parent_path().string(), ": ",
          error.message());
  sockaddr_un name{.sun_family = AF_UNIX};
  path.native().copy(name.sun_path, sizeof(name.sun_path) - 1);
  const auto* generic = reinterpret_cast<const sockaddr*>(&name);
  if (const auto found = status(path, error); exists(found)) {
    check(is_socket(found), "a file that is not a socket is there");
    const Descriptor probe(socket(AF_UNIX, SOCK_STREAM | kSocketFlags, 0));
    const bool is_dead = connect(probe.get(), generic, sizeof(name)) != 0 && errno == ECONNREFUSED;
    check(is_dead, "it is in use, or belongs to another user");
    unlink(path.c_str());
  }
  Descriptor own(socket(AF_UNIX, SOCK_STREAM | kSocketFlags, 0));
  const bool listens = ::bind(own.get(), generic, sizeof(name)) == 0 &&
                       chmod(path.c_str(), 0660) == 0 && listen(own.get(), SOMAXCONN) == 0;
  check(listens, last_error());
  return own;
}

// Listens on each address that the host's name stands for and that this machine has.
void bind_tcp(Sockets& sockets) {
  Address& address = sockets.address;
  const std::string start = "cannot listen on " + address.text() + ": ";
  const std::string host = without_brackets(address.host);
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int status = getaddrinfo(host.c_str(), nullptr, &hints, &first);
  require(status == 0, ErrorCode::kIo, start, gai_strerror(status));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  std::vector<std::string> seen;  // A hosts file may repeat an address.
  std::string why;
  for (const addrinfo* one = first; one != nullptr; one = one->ai_next) {
    const std::string bytes(reinterpret_cast<const char*>(one->ai_addr), one->ai_addrlen);
    if (std::ranges::count(seen, bytes) > 0) continue;
    seen.push_back(bytes);
    reinterpret_cast<sockaddr_in*>(one->ai_addr)->sin_port = htons(address.port);
    Descriptor own(socket(one->ai_family, SOCK_STREAM | kSocketFlags, 0));
    set_option(own.get(), SOL_SOCKET, SO_REUSEADDR, 1);
    if (::bind(own.get(), one->ai_addr, one->ai_addrlen) != 0 ||
        listen(own.get(), SOMAXCONN) != 0) {
      require(errno != EADDRINUSE, ErrorCode::kIo, start, "it is in use");
      why = last_error();
      continue;
    }
    address.port = port_of(name_of_socket(own.get()));
    add_socket(sockets, std::move(own));
  }
  require(!sockets.descriptors.empty(), ErrorCode::kIo, start, why);
}

}  // namespace

Address local_address_of(int socket) {
  const sockaddr_storage name = name_of_socket(socket);
  const auto host = AddressRange::of(name);
  if (!host) return {.socket = reinterpret_cast<const sockaddr_un&>(name).sun_path};
  return {.host = with_brackets(host->text()), .port = port_of(name)};
}

void AllowList::replace(std::vector<AddressRange> ranges) {
  const std::lock_guard lock(shared_->mutex);
  shared_->ranges = std::move(ranges);
}

bool AllowList::admits(const AddressRange& peer) const {
  const std::lock_guard lock(shared_->mutex);
  const auto has_peer = [&](const AddressRange& range) { return range.contains(peer); };
  return shared_->ranges.empty() || std::ranges::any_of(shared_->ranges, has_peer);
}

bool AllowList::admits_everyone() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->ranges.empty();
}

void Complaints::log(const std::string& text) {
  const auto now = std::chrono::steady_clock::now();
  if (last_ && now - *last_ < std::chrono::seconds(1)) return;
  last_ = now;
  log_at(LogLevel::kWarn, port_, ": ", text);
}

Sockets Sockets::bind(const Address& wanted) {
  Sockets sockets{wanted};
  if (wanted.is_unix()) {
    add_socket(sockets, bind_unix(wanted.socket));
    sockets.own_file = file_at(wanted.socket);
  } else {
    bind_tcp(sockets);
  }
  return sockets;
}

std::optional<Sockets> Sockets::inherit() {
  constexpr int kFirst = 3;
  const auto number_in = [](const char* variable) {
    const char* text = std::getenv(variable);
    return text == nullptr ? 0 : std::strtol(text, nullptr, 10);
  };
  if (number_in("LISTEN_PID") != getpid() || number_in("LISTEN_FDS") <= 0) return std::nullopt;
  Sockets sockets{.address = local_address_of(kFirst)};
  for (int number = kFirst; number - kFirst < number_in("LISTEN_FDS"); ++number) {
    int listens = 0;
    socklen_t length = sizeof(listens);
    getsockopt(number, SOL_SOCKET, SO_ACCEPTCONN, &listens, &length);
    require(listens != 0, ErrorCode::kIo, "LISTEN_FDS passes descriptor ", number,
            ", which is not a listening socket; its unit needs ListenStream= and Accept=no");
    fcntl(number, F_SETFL, fcntl(number, F_GETFL) | O_NONBLOCK);
    add_socket(sockets, Descriptor(number));
  }
  return sockets;
}

Listener::Listener(EventLoop& loop, Sockets sockets, AllowList allowed, Offer offer)
    : sockets_(std::move(sockets)),
      allowed_(std::move(allowed)),
      offer_(std::move(offer)),
      complaints_(sockets_.address) {
  for (const Descriptor& socket : sockets_.descriptors) {
    std::optional<EventLoop::Watch>& watch = watches_.emplace_back();
    watch.emplace(loop, socket.get(),
                  [this, &socket, &watch] { accept_from(socket.get(), *watch); });
  }
}

Listener::~Listener() {
  // The socket is still open, so no other file can have been given its inode.
  const std::string& path = sockets_.address.socket;
  if (sockets_.own_file && sockets_.own_file == file_at(path)) unlink(path.c_str());
}

std::optional<Descriptor> Listener::take_waiting() {
  std::optional<Descriptor> taken = std::move(waiting_);
  waiting_.reset();
  return taken;
}

// A turn of the loop may be long while large requests arrive, so it takes several connections.
void Listener::accept_from(int socket, EventLoop::Watch& watch) {
  constexpr int kMostInATurn = 8;
  for (int count = 0; count < kMostInATurn; ++count) {
    if (!waiting_) {
      sockaddr_storage name{};
      socklen_t length = sizeof(name);
      Descriptor fresh(accept4(socket, reinterpret_cast<sockaddr*>(&name), &length, kSocketFlags));
      if (fresh.get() < 0) {
        if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED) return;
        complaints_.log("cannot accept a connection: " + last_error());
        return watch.pause(std::chrono::milliseconds(100));
      }
      if (!admit(fresh, name)) continue;
      waiting_.emplace(std::move(fresh));
    }
    Descriptor connection = *take_waiting();
    offer_(connection);
    if (connection.get() < 0) continue;
    waiting_.emplace(std::move(connection));
    return watch.pause(std::chrono::milliseconds(20));
  }
}

bool Listener::admit(const Descriptor& connection, const sockaddr_storage& peer_name) {
  const auto peer = AddressRange::of(peer_name);
  if (!peer) return true;
  if (!allowed_.admits(*peer)) {
    complaints_.log("refused " + peer->text() + ", which is not in daemon.allow");
    return false;
  }
  set_option(connection.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  // A caller whose machine has died must not hold its job's place for hours.
  set_option(connection.get(), SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(connection.get(), IPPROTO_TCP, TCP_KEEPIDLE, 60);
  set_option(connection.get(), IPPROTO_TCP, TCP_KEEPINTVL, 10);
  return true;
}

}  // namespace cuzk
