#include "frontends/grpc/server.h"

#include "frontends/grpc/call.h"

namespace cuzk {
namespace {

// Once clients are sent away, their new calls wait for the next daemon. gRPC's clients give up on
// that after 20 s, and then fail every call at once. So sealing goes on here for at most this long.
constexpr Milliseconds kLongestLastWork = std::chrono::seconds(13);
// At most this much sealing work is planned for that time. The rest is a margin for a low estimate.
constexpr Milliseconds kLastWork = std::chrono::seconds(10);
// Clients are sent away while this many PoSts are unfinished, because under a steady stream of them
// there is always one. Each takes only seconds.
constexpr size_t kLastPosts = 2;

// Whether `is_done` came true before the clock reached `deadline`.
template <class Condition>
bool wait_until(const Clock& clock, Milliseconds deadline, const Condition& is_done) {
  while (!is_done()) {
    if (clock.now() >= deadline) return false;
    sleep_for(std::min<Milliseconds>(clock.nap_before(deadline), std::chrono::milliseconds(20)),
              {});
  }
  return true;
}

}  // namespace

class Server::Parts {
 public:
  Parts(Sockets sockets, const Access& access, DaemonState& state, const ServerLimits& limits,
        const Clock& clock)
      : clock_(clock), calls_{loop_, state, limits}, loop_(clock) {
    // Protobuf's complaints about a request would bypass the log, and the caller is told anyway.
    google::protobuf::SetLogHandler(nullptr);
    http2_.emplace(loop_, std::move(sockets), access, limits.connections,
                   [this](Http2Stream& stream, const Http2Headers& headers) {
                     return std::make_shared<Call>(calls_, stream, headers);
                   });
    state.when_attached([this, mailbox = loop_.mailbox()](Engine& engine) {
      mailbox->post([this, &engine] {
        calls_.engine = &engine;
        calls_.retry_those_put_off();
      });
    });
  }

  ~Parts() {
    http2_->send_away();
    // This is time for answers to reach their sockets, so it does not follow an injected clock.
    const Clock& real = Clock::real();
    wait_until(real, real.now() + std::chrono::seconds(1), [this] { return !http2_->is_busy(); });
    http2_.reset();
  }

  void use_tls(const MutualTls& tls) { http2_->use_tls(tls); }

  void hand_over(Milliseconds limit) {
    const Milliseconds start = clock_.now();
    size_t queued = 0;
    loop_.run([&] {
      calls_.sealing = Calls::Sealing::kPutOff;
      queued = unfinished().sealing;
    });
    const bool is_drained = wait_until(clock_, start + limit - std::min(limit / 8, kLastWork), [&] {
      Unfinished left;
      loop_.run([&] { left = unfinished(); });
      return left.sealing == 0 && left.posts <= kLastPosts;
    });

    // Sending the clients away comes first, so that a refused call is retried at the next daemon.
    const Milliseconds sent_away = clock_.now();
    http2_->send_away();
    const Milliseconds for_one = (sent_away - start) / std::max<size_t>(queued, 1);
    loop_.run([&] {
      const bool has_time = is_drained && for_one * calls_.put_off.size() <= kLastWork;
      calls_.sealing = has_time ? Calls::Sealing::kTaken : Calls::Sealing::kRefused;
      calls_.retry_those_put_off();
    });
    const auto have_left = [this] { return !http2_->expects_requests(); };
    if (wait_until(clock_, std::min(sent_away + kLongestLastWork, start + limit), have_left))
      return;
    loop_.run([this] { calls_.refuse_all_sealing(); });
    wait_until(clock_, start + limit, have_left);
  }

 private:
  struct Unfinished {
    size_t sealing = 0;
    size_t posts = 0;
  };

  Unfinished unfinished() const {
    Unfinished result{.sealing = calls_.sealing_uploads()};
    if (calls_.engine == nullptr) return result;
    for (const auto& [kind, jobs] : calls_.engine->counts().unfinished) {
      (class_of(kind).has_deadline ? result.posts : result.sealing) += jobs.waiting + jobs.started;
    }
    return result;
  }

  const Clock& clock_;
  Calls calls_;
  EventLoop loop_;  // It is destroyed first, so none of its callbacks outlives `calls_`.
  std::optional<Http2Server> http2_;
};

Server::Server(Sockets sockets, const Access& access, DaemonState& state,
               const ServerLimits& limits, const Clock& clock)
    : parts_(std::make_unique<Parts>(std::move(sockets), access, state, limits, clock)) {}

Server::~Server() = default;

void Server::use_tls(const MutualTls& tls) { parts_->use_tls(tls); }

void Server::hand_over(Milliseconds limit) { parts_->hand_over(limit); }

}  // namespace cuzk
