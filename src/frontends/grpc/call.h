// One gRPC call, from its headers to its status. It is data on the event loop, and holds no thread.
//
// A call that carries a job is read only as far as its length and its `proof_kind`. It is then held
// back by flow control, in its caller's memory, until Admission grants its bytes. A request as
// small as a WinningPoSt is read whole first, so that one which stalls never takes a grant from
// another.
#pragma once

#include <list>
#include <set>

#include "engine/crew.h"
#include "frontends/grpc/methods.h"
#include "frontends/grpc/server.h"

namespace cuzk {

class Call;

// A server's calls share this. Only the event loop's thread may use it.
struct Calls {
  using Sealing = Server::Sealing;

  // Gives each call in `put_off` another try. Call it after changing `engine` or `sealing`.
  void retry_those_put_off();
  // Fails every sealing call with UNAVAILABLE, from now on. That stops their jobs.
  void refuse_all_sealing();
  // Returns the number of sealing calls that have asked for a grant and are not jobs yet.
  size_t sealing_uploads() const;

  EventLoop& loop;
  const Readiness& readiness;
  Observer& observer;
  const ServerLimits limits;
  Engine* engine = nullptr;
  Sealing sealing = Sealing::kTaken;
  bool is_sent_away = false;
  std::set<Call*> uploads;   // These calls carry a job that the engine does not have yet.
  std::list<Call*> put_off;  // These calls wait for an engine or for kTaken. The oldest is first.
  std::set<Call*> sealing_calls;  // These have asked for a grant and have no answer yet.
  // These calls hold bytes which no grant covers, and `ungranted_bytes` is their sum. The call that
  // has been silent longest is first.
  std::list<Call*> ungranted;
  uint64_t ungranted_bytes = 0;
  Crew looker = Crew(1);  // It runs Method::look_up.
};

class Call final : public Http2Handler, public std::enable_shared_from_this<Call> {
 public:
  Call(Calls& calls, Http2Stream& stream, const Http2Headers& headers);
  ~Call() override;

  void on_data(std::string_view bytes) override;
  void on_request_end() override;
  void on_sent_away() override;

 private:
  friend struct Calls;

  enum class Phase : uint8_t {
    kReading,
    kHeld,  // It waits for the engine or for a grant, and nothing more is read meanwhile.
    kServing,
    kEnded,
  };

  void route(const Http2Headers& headers);
  void read(std::string_view bytes);
  void read_step(std::string_view& bytes);
  void after_reading();
  void await_more();
  void check_silence();
  bool is_small() const;
  void try_to_go_on();
  void on_grant(Admission::Grant grant);
  void start();
  void look_up(const Reply<std::string>& reply);
  void answer();
  void respond(std::string_view message);
  void end(GrpcCode code, std::string_view message);
  void refuse(GrpcCode code, std::string_view why);
  void note_job();
  void record_loss(bool is_abandoned, std::string_view why);
  void let_go();
  uint64_t bytes_outside_the_budget() const;
  void count_ungranted_bytes();
  void set_ungranted_bytes(uint64_t bytes);
  template <class Body>
  void guarded(const Body& body);
  template <class T, class Use>
  Reply<T> on_the_loop(Use use);

  Calls& calls_;
  Http2Stream& stream_;
  const Method* method_ = nullptr;
  Phase phase_ = Phase::kReading;
  bool may_be_compressed_ = false;

  std::optional<IncomingMessage> incoming_;
  std::shared_ptr<google::protobuf::Message> looked_up_;  // This is the request of a look-up.
  std::string backlog_;  // These bytes have arrived and are not read yet. The window bounds them.
  bool has_request_ended_ = false;
  bool is_window_widened_ = false;
  // This many bytes have been read since the sender's window was last refilled.
  uint32_t bytes_to_allow_ = 0;
  Milliseconds heard_at_{};
  Admission::Grant grant_;
  uint64_t started_request_bytes_ = 0;      // The method may keep this much until it has answered.
  std::optional<std::string> last_answer_;  // A watch sends an answer only if it differs from this.
  std::stop_source stop_;
  // This describes the job that the request carries. The status shows it if the call is lost.
  ActivityView::LostCall if_lost_;

  // These record what this call has added to `calls_`, so that it can be taken out again.
  std::optional<std::list<Call*>::iterator> place_in_put_off_;
  std::optional<std::list<Call*>::iterator> place_in_ungranted_;
  uint64_t ungranted_bytes_ = 0;

  EventLoop::Timer deadline_;
  EventLoop::Timer silence_;
  EventLoop::Timer next_step_;
};

}  // namespace cuzk
