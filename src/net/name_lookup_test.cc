// How a request gets to a host whose name service is in trouble, or that has several addresses.
#include <arpa/inet.h>
#include <netdb.h>

#include <future>

#include "net/http_client.h"
#include "support/manual_clock.h"
#include "support/raw_socket.h"
#include "support/testing.h"

namespace {

constexpr std::string_view kHostName = "storage.invalid";
std::atomic<int> lookup_status = 0;
std::atomic<bool> has_two_addresses = false;
std::atomic<bool> is_lookup_held = false;

}  // namespace

// The linker sends this program's calls of getaddrinfo through the wrapper.
int real_getaddrinfo(const char*, const char*, const addrinfo*,
                     addrinfo**) asm("__real_getaddrinfo");
int wrapped_getaddrinfo(const char*, const char*, const addrinfo*,
                        addrinfo**) asm("__wrap_getaddrinfo");

int wrapped_getaddrinfo(const char* name, const char* port, const addrinfo* hints,
                        addrinfo** found) {
  if (name == nullptr || name != kHostName) return real_getaddrinfo(name, port, hints, found);
  if ((hints->ai_flags & AI_NUMERICHOST) != 0) return EAI_NONAME;
  is_lookup_held.wait(true);
  if (const int status = lookup_status) return status;
  if (has_two_addresses) {
    real_getaddrinfo("127.0.0.2", port, hints, found);
    found = &(*found)->ai_next;
  }
  return real_getaddrinfo("127.0.0.1", port, hints, found);
}

namespace cuzk {
namespace {

class NamedHost : public testing::Test {
 protected:
  NamedHost() {
    lookup_status = 0;
    has_two_addresses = false;
  }
  ~NamedHost() override {
    is_lookup_held = false;
    is_lookup_held.notify_all();
  }

  std::future<HttpResult> post() {
    const Url url{std::string(kHostName), sockets_.address.port};
    return std::async(std::launch::async, [this, url] {
      return client_.post_and_wait({url, Secret("token"), "{}", {std::chrono::hours(1), 5}});
    });
  }

  // Until the request has come, the clock moves in steps of `step`.
  void expect_the_host_to_be_reached(Milliseconds step = {}) {
    std::future<HttpResult> result = post();
    auto served = std::async(std::launch::async, [this] {
      RawSocket server = RawSocket::accept_from(sockets_);
      server.read("{}");
      server.write("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
    });
    while (served.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
      clock_.advance(step);
    }
    EXPECT_EQ(std::get<HttpResponse>(result.get()).status, 200U);
  }

  Sockets sockets_ = Sockets::bind({.host = "127.0.0.1"});
  ManualClock clock_;
  EventLoop loop_{clock_};
  HttpClient client_{loop_};
};

TEST_F(NamedHost, KeepsItsAddressWhileTheNameServiceFailsOrIsSlowButNotOnceItsNameIsGone) {
  expect_the_host_to_be_reached();
  lookup_status = EAI_AGAIN;
  expect_the_host_to_be_reached();
  lookup_status = EAI_NONAME;
  EXPECT_EQ(std::get<HttpFailure>(post().get()).cause, HttpFailure::Cause::kNoName);
  lookup_status = EAI_AGAIN;
  EXPECT_EQ(std::get<HttpFailure>(post().get()).cause, HttpFailure::Cause::kNoNameService);
  lookup_status = 0;
  expect_the_host_to_be_reached();
  is_lookup_held = true;
  expect_the_host_to_be_reached(Milliseconds(300));
  expect_the_host_to_be_reached();
}

// A listener whose queue is full drops attempts to connect, as a firewall does.
TEST_F(NamedHost, IsReachedAtItsSecondAddressIfTheFirstIsSilentAndThenWithoutAWait) {
  const Sockets silent = Sockets::bind({.host = "127.0.0.2", .port = sockets_.address.port});
  ASSERT_EQ(listen(silent.descriptors[0].get(), 0), 0);
  const Descriptor queued(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{AF_INET, htons(sockets_.address.port), {htonl(INADDR_LOOPBACK + 1)}};
  ASSERT_EQ(connect(queued.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
  has_two_addresses = true;
  const Milliseconds start = clock_.now();
  expect_the_host_to_be_reached(Milliseconds(300));
  EXPECT_LT(clock_.now() - start, std::chrono::minutes(1));
  expect_the_host_to_be_reached();
}

}  // namespace
}  // namespace cuzk
