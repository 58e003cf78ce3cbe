#include "frontends/lotus/served_call.h"

#include <unistd.h>

#include "base/json_writer.h"
#include "base/log.h"
#include "base/quote.h"

namespace cuzk::lotus {
namespace {

constexpr uint64_t kWorkerApiVersion = 0x010700;
// A WindowPoSt of a full partition has about 0.7 MB.
constexpr size_t kMostCallBytes = size_t{4} << 20;
// A miner fails a WinningPoSt that finds no room on a worker, instead of making it wait.
constexpr size_t kWinningJobs = 64;
// The page shows this as the method of a call whose body was not read.
constexpr const char* kUnreadMethod = "Lotus call";
constexpr size_t kLongestMethod = 64;

std::optional<ProofKind> post_kind_of(std::string_view method) {
  if (method == "GenerateWindowPoSt") return ProofKind::kWindow;
  if (method == "GenerateWinningPoSt") return ProofKind::kWinning;
  return std::nullopt;
}

std::string hostname_of(Role role) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return concat(printable(host.data()), "-cuzk-", role_name(role));
}

// After trouble that is this machine's alone, the connection is broken, which makes the miner try
// its other workers. The miner panics if the next one has left meanwhile. So a key or a miner that
// cannot be reached gets an answer, since other daemons may share that trouble and leave for it.
bool is_worth_another_worker(const Error& error, const MinerLink& miner) {
  using enum ErrorCode;
  if (error.code() == kBusy) return miner.status().answers;
  return error.code() != kInvalidInput && error.code() != kIo && error.code() != kKey;
}

void log_skipped(const PostCall& call, const std::map<uint64_t, std::string>& skipped) {
  constexpr size_t kMostLogged = 20;
  const std::string name = job_name_of(call);
  log_at(LogLevel::kWarn, name, ": skipping ", skipped.size(), " of ", call.sectors.size(),
         " sectors; the miner will ask again without them");
  size_t logged = 0;
  for (const auto& [number, cause] : skipped) {
    log_at(logged++ < kMostLogged ? LogLevel::kWarn : LogLevel::kDebug, name, ": sector ", number,
           ": ", cause);
  }
}

}  // namespace

void turn_away(HttpExchange& exchange, Activity& activity, unsigned status,
               const std::string& why) {
  activity.record_lost_call({.method = kUnreadMethod, .message = why});
  exchange.answer({status, "text/plain", why + '\n'});
}

ServedCall::ServedCall(const Workshop& shop, std::shared_ptr<HttpExchange> exchange, Route route,
                       EventLoop::Callback on_end)
    : LoopBound(shop.room.loop),
      shop_(shop),
      exchange_(std::move(exchange)),
      route_(std::move(route)),
      on_end_(std::move(on_end)),
      lost_{.method = kUnreadMethod},
      retry_timer_(shop.room.loop, [this] { std::exchange(retry_, nullptr)(); }),
      on_stop_(exchange_->stop(), on_loop([this] { abandon("the caller has left"); })) {
  // If a sealing call fails, the miner fails every retry of it by itself, until it is restarted.
  if (route_.role == Role::kSealing) exchange_->be_patient();
  check_token();
}

ServedCall::~ServedCall() {
  if (is_trusted_) --route_.miner.counts().open_calls;
  if (!incoming_) return;
  shop_.sealing.set_disk_problem(this, std::nullopt);
  // Deleting an unfinished call's files is work for the disk too.
  write_ = nullptr;
  shop_.writers.post([incoming = std::move(incoming_)] {});
}

// If the miner cannot be asked, this keeps trying, since refusing a sealing call does harm.
void ServedCall::check_token() {
  constexpr std::string_view kBearer = "Bearer ";
  const std::string& field = exchange_->head().authorization;
  const auto checked = on_loop([this](Outcome<bool> is_admin) {
    if (is_admin.error() != nullptr) {
      retry_ = [this] { check_token(); };
      return retry_timer_.set(shop_.settings.timing.heartbeat);
    }
    if (!is_admin.value()) {
      turn_away(*exchange_, shop_.activity, 401, "the call needs an admin token of the miner");
      return end();
    }
    exchange_->trust();
    is_trusted_ = true;
    ++route_.miner.counts().open_calls;
    read(&ServedCall::take_start);
  });
  if (!field.starts_with(kBearer)) return checked(Outcome<bool>(false));
  const Secret token(field.substr(kBearer.size()));
  if (route_.miner.knows_admin(token)) return checked(Outcome<bool>(true));
  route_.miner.client().check_token(token, lifetime(),
                                    on_loop([this, token, checked](Outcome<bool> is_admin) {
                                      if (is_admin.error() == nullptr && is_admin.value()) {
                                        route_.miner.remember_admin(token);
                                      }
                                      checked(std::move(is_admin));
                                    }));
}

void ServedCall::read(PieceStep next) {
  exchange_->read(InputChecksum::kPieceBytes, on_loop([this, next](Outcome<std::string> piece) {
                    if (piece.error() != nullptr) return abandon(piece.error()->what());
                    take_or_refuse(next, std::move(piece.value()));
                  }));
}

void ServedCall::take_or_refuse(PieceStep step, std::string piece) {
  const std::optional<Error> error = failure_of([&] { (this->*step)(std::move(piece)); });
  if (error) refuse(*error);
}

// A sealing call is taken at any worker's URL, even of one that has left or of an earlier run. The
// miner may not know that yet, and if the call failed it would fail every retry by itself.
void ServedCall::take_start(std::string piece) {
  const std::optional<SealingStart> start = read_sealing_start(piece);
  if (!start) return take_rest(std::move(piece));
  id_ = start->request_id;
  lost_ = lost_call_of({start->kind, start->sector});
  incoming_ = std::make_shared<IncomingCall>(shop_.sealing.store(), *start,
                                             route_.miner.client().url().text());
  store_piece(std::move(piece));
}

// A piece is written and hashed while the next one is read.
void ServedCall::store_piece(std::string piece) {
  if (std::exchange(is_writing_, true)) {
    next_piece_ = std::move(piece);
    return;
  }
  const bool is_last = piece.size() < InputChecksum::kPieceBytes;
  const auto bytes = std::make_shared<const std::string>(std::move(piece));
  write_patiently([incoming = incoming_, bytes] { incoming->append(*bytes); },
                  [this, is_last] {
                    if (is_last) return commit();
                    is_writing_ = false;
                    if (auto next = std::exchange(next_piece_, {})) {
                      take_or_refuse(&ServedCall::store_piece, std::move(*next));
                    }
                  });
  if (!is_last) read(&ServedCall::store_piece);
}

void ServedCall::commit() {
  const auto id = std::make_shared<CallId>();
  write_patiently([incoming = incoming_, id,
                   &sealing = shop_.sealing] { *id = sealing.add(incoming->commit()); },
                  [this, id] { answer(rpc_result(id_, call_json(*id))); });
}

// Its callback on the loop must not own the IncomingCall, or the loop could be left to delete its
// files.
void ServedCall::write_patiently(const Step& write, const Step& next) {
  write_ = write;
  const auto written = on_loop([this, next](const std::optional<Error>& error) {
    shop_.sealing.set_disk_problem(this, error);
    if (!error) return next();
    retry_ = [this, next] { write_patiently(write_, next); };
    retry_timer_.set(shop_.settings.timing.retry);
  });
  shop_.writers.post([write, written] { written(failure_of(write)); });
}

void ServedCall::take_rest(std::string piece) {
  const bool is_last = piece.size() < InputChecksum::kPieceBytes;
  body_ = std::move(body_) + std::move(piece);
  require(body_.size() <= kMostCallBytes, ErrorCode::kInvalidInput, "the call is longer than ",
          format_bytes(kMostCallBytes));
  is_last ? dispatch() : read(&ServedCall::take_rest);
}

void ServedCall::dispatch() {
  const RpcRequest request(body_);
  id_ = request.id();
  lost_.method = printable(request.method().substr(0, kLongestMethod));
  lost_.kind = post_kind_of(request.method());
  if (!lost_.kind) return answer(rpc_result(id_, result_of(request.method())));
  PostCall call = read_post_call(*lost_.kind, request);
  lost_.name = job_name_of(call);
  lost_.miner = call.miner;
  for (const SectorChallenge& sector : call.sectors) lost_.sectors.push_back(sector.number);
  post_call_ = std::move(call);
  retry_ = [this] { start_post(); };
  retry_timer_.set();
}

void ServedCall::start_post() {
  post_.emplace(shop_.room, shop_.engine, shop_.settings, route_.miner.client(), *post_call_,
                on_loop([this](const PostResult& result) { post_ended(result); }));
}

// Any other call on a PoSt's worker has its connection broken, so that the miner goes on. A sealing
// call is left alone, since it is unlikely to be the one, and breaking it does lasting harm.
void ServedCall::recover() {
  if (route_.role == Role::kSealing) return;
  if (!post_call_ || is_answered_) return exchange_->hang_up();
  post_.reset();
  const Milliseconds now = shop_.room.loop.now();
  const Milliseconds patience = class_of(post_call_->type.circuit.kind).retries_for;
  if (!first_recovery_) first_recovery_ = now;
  if (now - *first_recovery_ >= patience) {
    return refuse(Error(ErrorCode::kOutOfMemory, "the daemon keeps running out of memory"));
  }
  log_at(LogLevel::kWarn, lost_.name, " begins again");
  retry_ = [this] { start_post(); };
  retry_timer_.set(std::min<Milliseconds>(shop_.settings.timing.retry, patience / 40));
}

std::string ServedCall::result_of(std::string_view method) const {
  if (method == "Session") return json_of(route_.miner.answer_heartbeat(route_.role, route_.uuid));
  if (method == "TaskTypes") {
    return task_types_json(route_.miner.offered_kinds(route_.role, route_.uuid));
  }
  if (method == "Info") {
    return worker_info_json(hostname_of(route_.role), kinds_of(route_.role),
                            route_.role == Role::kWinning ? kWinningJobs : shop_.jobs);
  }
  if (method == "Version") return json_of(kWorkerApiVersion);
  if (method == "Paths") return "[]";
  require(method != sealing_method(ProofKind::kPorep) && method != sealing_method(ProofKind::kSnap),
          ErrorCode::kInvalidInput, "the first ", kStartBytes, " bytes of ", method,
          " must hold its id, its method and then its sector, with ID and ProofType");
  fail(ErrorCode::kInvalidInput, "cuzk does not serve the method ", quote(method));
}

void ServedCall::post_ended(const PostResult& result) {
  if (!post_ || is_answered_) return;  // It has begun again meanwhile.
  if (result.error) return refuse(*result.error, result.is_job_failure);
  const PostCall& call = *post_call_;
  if (result.skipped.empty()) return answer(rpc_result(id_, post_result_json(call, result.proof)));
  log_skipped(call, result.skipped);
  route_.miner.counts().skipped_sectors += result.skipped.size();
  lost_.skipped = result.skipped;
  shop_.activity.record_lost_call(lost_);
  answer(rpc_result(id_, skipped_result_json(call, result.skipped)));
}

void ServedCall::note_failed_post(const Error& error) const {
  if (!post_kind_of(lost_.method)) return;
  ++route_.miner.counts().failed_posts;
  log_at(LogLevel::kError, "miner ", route_.miner.client().url().text(), ": ", lost_.method,
         " failed: ", error.what());
}

void ServedCall::answer(std::string body) {
  exchange_->answer({200, "application/json", std::move(body)}, on_loop([this] { end(); }));
  is_answered_ = true;
}

void ServedCall::refuse(const Error& error, bool is_job_failure) {
  note_failed_post(error);
  lost_.message = error.what();
  if (!is_job_failure) shop_.activity.record_lost_call(lost_);
  if (!is_worth_another_worker(error, route_.miner))
    return answer(rpc_error(id_, printable(error.what())));
  exchange_->hang_up();
  end();
}

void ServedCall::abandon(const std::string& why) {
  if (is_trusted_ && !is_answered_) {
    note_failed_post(Error(ErrorCode::kCancelled, why));
    lost_.is_abandoned = true;
    lost_.message = why;
    shop_.activity.record_lost_call(lost_);
  }
  end();
}

// The callback destroys this object, and with it the original of the callback.
void ServedCall::end() { EventLoop::Callback{on_end_}(); }

}  // namespace cuzk::lotus
