// One call that a miner makes on a worker, from its head to its answer. It holds no thread while it
// waits for the miner, the disk, a storage host or the engine.
#pragma once

#include "frontends/lotus/incoming_call.h"
#include "frontends/lotus/post_run.h"
#include "frontends/lotus/sealing_queue.h"
#include "net/http_server.h"
#include "observe/activity.h"

namespace cuzk::lotus {

// This is what the path of a worker's URL names. The UUID may be that of a worker which has left.
struct Route {
  MinerLink& miner;
  Role role;
  std::string uuid;
};

// These are the parts of the worker that calls use. They must outlive the calls.
struct Workshop {
  const Settings& settings;
  Engine& engine;
  Activity& activity;
  ReadingRoom& room;
  SealingQueue& sealing;
  Crew& writers;  // These threads wait for the disk.
  size_t jobs;    // The miner may give a worker this many tasks at a time.
};

// Answers a call whose body was not read, and lists it as refused.
void turn_away(HttpExchange& exchange, Activity& activity, unsigned status, const std::string& why);

class ServedCall : LoopBound {
 public:
  // `on_end` is called when nothing is left to do, and must destroy the call.
  ServedCall(const Workshop& shop, std::shared_ptr<HttpExchange> exchange, Route route,
             EventLoop::Callback on_end);
  ~ServedCall();

  // Call it when a callback on the loop has failed, which may have been one of this call's. A PoSt
  // then begins again. It may end the call.
  void recover();

 private:
  using Step = std::function<void()>;
  using PieceStep = void (ServedCall::*)(std::string);

  void check_token();
  // Each read is of a piece of an InputChecksum.
  void read(PieceStep next);
  // It may end the call.
  void take_or_refuse(PieceStep step, std::string piece);
  void take_start(std::string piece);
  void store_piece(std::string piece);
  void commit();
  // Runs `write` on another thread, again and again until the disk works, and then `next` here.
  void write_patiently(const Step& write, const Step& next);
  void take_rest(std::string piece);
  void dispatch();
  std::string result_of(std::string_view method) const;
  void start_post();
  void post_ended(const PostResult& result);
  void note_failed_post(const Error& error) const;

  void answer(std::string body);
  void refuse(const Error& error, bool is_job_failure = false);
  void abandon(const std::string& why);
  void end();

  const Workshop& shop_;
  const std::shared_ptr<HttpExchange> exchange_;
  const Route route_;
  const EventLoop::Callback on_end_;
  bool is_trusted_ = false;
  bool is_answered_ = false;
  std::string body_;
  std::string id_ = "null";      // This is the request's id, as JSON text.
  ActivityView::LostCall lost_;  // This is what the page will list if the call is lost.
  std::shared_ptr<IncomingCall> incoming_;
  Step write_;  // This is the last one that was started.
  bool is_writing_ = false;
  std::optional<std::string> next_piece_;  // It has arrived while another was being written.
  std::optional<PostCall> post_call_;
  std::optional<PostRun> post_;
  std::optional<Milliseconds> first_recovery_;
  Step retry_;
  EventLoop::Timer retry_timer_;
  std::stop_callback<Step> on_stop_;
};

}  // namespace cuzk::lotus
