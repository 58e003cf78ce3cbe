#include "frontends/grpc/server.h"

#include "frontends/grpc/call.h"

namespace cuzk {

struct Server::Parts {
  Parts(Readiness& readiness, Observer& observer, const ServerLimits& limits, const Clock& clock)
      : calls{loop, readiness, observer, limits}, loop(clock) {}

  Calls calls;
  EventLoop loop;  // It is destroyed first, so none of its callbacks outlives `calls`.
  std::optional<Http2Server> http2;
};

Server::Server(Sockets sockets, const Access& access, Readiness& readiness, Observer& observer,
               const ServerLimits& limits, const Clock& clock)
    : parts_(std::make_unique<Parts>(readiness, observer, limits, clock)) {
  // Protobuf's complaints about a request would bypass the log, and the caller is told anyway.
  google::protobuf::SetLogHandler(nullptr);
  Calls& calls = parts_->calls;
  parts_->http2.emplace(parts_->loop, std::move(sockets), access, limits.connections,
                        [&calls](Http2Stream& stream, const Http2Headers& headers) {
                          return std::make_shared<Call>(calls, stream, headers);
                        });
  readiness.when_attached([&calls, mailbox = parts_->loop.mailbox()](Engine& engine) {
    mailbox->post([&calls, &engine] {
      calls.engine = &engine;
      calls.retry_those_put_off();
    });
  });
}

// This is time for answers to reach their sockets, so it does not follow an injected clock.
Server::~Server() {
  send_away();
  const Clock& clock = Clock::real();
  clock.wait_until(clock.now() + std::chrono::seconds(1),
                   [this] { return !parts_->http2->is_busy(); });
}

void Server::use_tls(const MutualTls& tls) { parts_->http2->use_tls(tls); }

void Server::treat_sealing_as(Sealing sealing) {
  parts_->loop.run([&] {
    parts_->calls.sealing = sealing;
    parts_->calls.retry_those_put_off();
  });
}

void Server::drop_sealing() {
  parts_->loop.run([this] { parts_->calls.refuse_all_sealing(); });
}

Server::Unfinished Server::unfinished() {
  Unfinished result;
  parts_->loop.run([&] {
    const Calls& calls = parts_->calls;
    result = {.sealing = calls.sealing_uploads(), .put_off = calls.put_off.size()};
    result.other_uploads = calls.uploads.size() - result.sealing;
    if (calls.engine == nullptr) return;
    const JobCounts counts = calls.engine->counts();
    for (const auto& [kind, jobs] : counts.unfinished) {
      (class_of(kind).has_deadline ? result.posts : result.sealing) += jobs.waiting + jobs.started;
    }
    for (const auto& [circuit, queued] : counts.queued) {
      if (class_of(circuit.kind).has_deadline && queued.first_waits_for == Wait::kForKey) {
        result.posts_without_a_key += queued.jobs;
      }
    }
  });
  return result;
}

void Server::send_away() {
  parts_->loop.run([this] { parts_->calls.is_sent_away = true; });
  parts_->http2->send_away();
}

bool Server::expects_calls() { return parts_->http2->expects_requests(); }

}  // namespace cuzk
