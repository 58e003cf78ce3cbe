#include "frontends/grpc/call.h"

#include "base/log.h"
#include "base/quote.h"
#include "filecoin/named_sectors.h"

namespace cuzk {
namespace {

// A WinningPoSt has 0.17 MB at both 32 and 64 GiB.
constexpr uint64_t kSmallRequestBytes = 256 << 10;
// Encoders write `proof_kind` within the first bytes. Any client can send this many unasked.
constexpr uint64_t kBytesToFindTheKind = Http2Stream::kFirstWindow / 2;
// Linux's default TCP buffers allow little more. A larger window would let one upload run for
// longer before another stream of its connection has a turn.
constexpr uint32_t kUploadWindow = 4 << 20;
// A call takes about this much besides its request, in this class and in nghttp2.
constexpr uint64_t kBytesOfACall = 4 << 10;
// zlib takes about this much for a compressed request.
constexpr uint64_t kBytesOfAnInflater = 40 << 10;
// A client reports a passed deadline in its own words, so its timer should come before ours.
constexpr std::chrono::milliseconds kDeadlineSlack{100};
constexpr std::chrono::milliseconds kWatchInterval{250};
// An upload that has a grant may be silent for only this long while a PoSt waits for memory.
constexpr std::chrono::seconds kSilenceBeforeAPost{3};
constexpr size_t kLongestIdKept = 256;
constexpr const char* kStopping = "the daemon is stopping";
constexpr const char* kRestarting = "the daemon is restarting";

std::string_view header_of(const Http2Headers& headers, const char* name) {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

GrpcCode code_for(const Error& error, const Method& method) {
  switch (error.code()) {
    case ErrorCode::kInvalidInput:
      return method.for_bad_input;
    case ErrorCode::kCancelled:
      return GrpcCode::kCancelled;
    case ErrorCode::kNotFound:
      return GrpcCode::kNotFound;
    case ErrorCode::kBusy:
      return GrpcCode::kResourceExhausted;
    case ErrorCode::kStopping:
      return GrpcCode::kUnavailable;
    default:
      return GrpcCode::kInternal;
  }
}

// Returns the kind under which a request asks for its grant. One that has not named a kind waits
// with the PoReps. So does one too long to be a real WinningPoSt, or it could use up that kind's
// reserve.
ProofKind kind_to_ask_as(const v1::SubmitProofRequest& job, bool is_small) {
  const int kind = job.proof_kind();
  const bool is_believed = kind != v1::PROOF_KIND_UNSPECIFIED && v1::ProofKind_IsValid(kind) &&
                           (kind != v1::WINNING_POST || is_small);
  return is_believed ? static_cast<ProofKind>(kind) : ProofKind::kPorep;
}

}  // namespace

void Calls::retry_those_put_off() {
  // A call that is put off again goes to the back.
  for (size_t count = put_off.size(); count > 0 && !put_off.empty(); --count) {
    Call& call = *put_off.front();
    put_off.pop_front();
    call.place_in_put_off_.reset();
    call.guarded([&] { call.try_to_go_on(); });
  }
}

void Calls::refuse_all_sealing() {
  sealing = Sealing::kRefused;
  retry_those_put_off();
  while (!sealing_calls.empty()) {
    Call& call = **sealing_calls.begin();
    call.guarded([&] { call.refuse(GrpcCode::kUnavailable, kRestarting); });
  }
}

size_t Calls::sealing_uploads() const {
  return std::ranges::count_if(uploads,
                               [this](Call* call) { return sealing_calls.contains(call); });
}

// Every event of a call runs through this, so that a failure ends that call and no other.
template <class Body>
void Call::guarded(const Body& body) {
  if (phase_ == Phase::kEnded) return;
  try {
    body();
  } catch (const MessageTooLong& error) {
    refuse(GrpcCode::kResourceExhausted, error.what());
  } catch (const Error& error) {
    refuse(code_for(error, *method_), error.what());
  } catch (const std::exception& error) {
    refuse(GrpcCode::kInternal, error.what());
  }
  count_ungranted_bytes();
}

// Returns a Reply that any thread may call. It runs use(call, value) on the loop, if the call is
// still there.
template <class T, class Use>
Reply<T> Call::on_the_loop(Use use) {
  return [mailbox = calls_.loop.mailbox(), weak = weak_from_this(), use](Outcome<T> outcome) {
    mailbox->post([weak, use, shared = std::make_shared<Outcome<T>>(std::move(outcome))] {
      const std::shared_ptr<Call> call = weak.lock();
      if (call) call->guarded([&] { std::invoke(use, *call, std::move(shared->value())); });
    });
  };
}

Call::Call(Calls& calls, Http2Stream& stream, const Http2Headers& headers)
    : calls_(calls),
      stream_(stream),
      deadline_(calls.loop,
                [this] {
                  guarded([&] {
                    record_loss(/*is_abandoned=*/true, "its deadline passed");
                    end(GrpcCode::kDeadlineExceeded, "Deadline Exceeded");
                  });
                }),
      silence_(calls.loop, [this] { guarded([&] { check_silence(); }); }),
      next_step_(calls.loop,
                 [this] { guarded([&] { phase_ == Phase::kReading ? read({}) : answer(); }); }) {
  route(headers);
  count_ungranted_bytes();
}

Call::~Call() {
  if (phase_ != Phase::kEnded) {
    record_loss(/*is_abandoned=*/true, phase_ == Phase::kServing
                                           ? "its caller left before the answer"
                                           : "its caller left before the request had been read");
  }
  let_go();
  set_ungranted_bytes(0);
}

void Call::route(const Http2Headers& headers) {
  if (!header_of(headers, "content-type").starts_with("application/grpc") ||
      header_of(headers, ":method") != "POST") {
    phase_ = Phase::kEnded;
    return stream_.end({{":status", "415"}});  // Unsupported media type.
  }
  const std::string_view path = header_of(headers, ":path");
  method_ = find_method(path);
  if (method_ == nullptr) return end(GrpcCode::kUnimplemented, "");
  if (calls_.is_sent_away && method_->is_for_this_daemon) {
    return end(GrpcCode::kUnavailable, kStopping);
  }
  const std::string_view encoding = header_of(headers, "grpc-encoding");
  may_be_compressed_ = encoding == "gzip" || encoding == "deflate";
  if (!may_be_compressed_ && !encoding.empty() && encoding != "identity") {
    return refuse(GrpcCode::kUnimplemented,
                  concat("the compression ", quote(encoding), " is neither gzip nor deflate"));
  }
  if (const auto timeout = parse_grpc_timeout(header_of(headers, "grpc-timeout"))) {
    deadline_.set(*timeout + kDeadlineSlack);
  }
  incoming_.emplace(method_->request_type, may_be_compressed_);
  if (method_->job_in != nullptr) calls_.uploads.insert(this);
  if (method_->shape != Method::Shape::kDialogue) await_more();
}

void Call::on_data(std::string_view bytes) {
  guarded([&] {
    if (phase_ == Phase::kReading) return read(bytes);
    if (phase_ == Phase::kHeld && !incoming_->is_whole()) backlog_ += bytes;
  });
}

void Call::on_request_end() {
  has_request_ended_ = true;
  if (phase_ == Phase::kReading) next_step_.set();
}

void Call::on_sent_away() {
  guarded([&] {
    if (method_->is_for_this_daemon) end(GrpcCode::kUnavailable, kStopping);
  });
}

// Takes one bounded step, and has the loop come back if there is more to do.
void Call::read(std::string_view bytes) {
  if (backlog_.empty()) {
    read_step(bytes);
  } else {
    std::string_view rest = backlog_;
    read_step(rest);
    backlog_.erase(0, backlog_.size() - rest.size());
  }
  backlog_ += bytes;
  after_reading();
  if (phase_ != Phase::kReading) return;

  if (bytes_to_allow_ >= (grant_ ? kUploadWindow / 8 : Http2Stream::kFirstWindow / 4) &&
      (grant_ || is_small() || method_->job_in == nullptr)) {
    stream_.allow(std::exchange(bytes_to_allow_, 0));
  }
  const bool is_between_requests =
      method_->shape == Method::Shape::kDialogue && !incoming_->has_begun();
  is_between_requests ? silence_.clear() : await_more();
  if (!backlog_.empty() || incoming_->has_more_to_inflate()) return next_step_.set();
  if (!has_request_ended_) return;
  require(is_between_requests, ErrorCode::kInvalidInput, "the request is not a valid ",
          method_->request_type.GetTypeName(), ": it ends early");
  end(GrpcCode::kOk, "");
}

void Call::await_more() {
  heard_at_ = calls_.loop.now();
  silence_.set(std::min<Milliseconds>(calls_.limits.silence, kSilenceBeforeAPost));
}

void Call::check_silence() {
  const Milliseconds silence = calls_.loop.now() - heard_at_;
  const Milliseconds left = calls_.limits.silence - silence;
  const bool is_in_the_way =
      grant_ && calls_.engine != nullptr && calls_.engine->admission().holds_back_a_deadline();
  if (left.count() > 0 && !is_in_the_way) {
    return silence_.set(std::min<Milliseconds>(left, kSilenceBeforeAPost));
  }
  refuse(GrpcCode::kDeadlineExceeded,
         concat("no more of the request has come for ",
                whole_ms(std::min<Milliseconds>(silence, calls_.limits.silence)) / 1000, " s",
                is_in_the_way ? ", and a PoSt needs its memory" : ""));
}

void Call::read_step(std::string_view& bytes) {
  const size_t before = bytes.size();
  incoming_->read(bytes);
  bytes_to_allow_ += before - bytes.size();
}

// Moves on to the next phase, if enough of the request has come.
void Call::after_reading() {
  const bool needs_grant = method_->job_in != nullptr && !grant_;
  if (incoming_->is_whole()) {
    silence_.clear();
    next_step_.clear();
    if (method_->answer != nullptr) return answer();
    return try_to_go_on();
  }
  if (!needs_grant || !incoming_->has_prefix()) return;
  if (is_small()) {
    if (!std::exchange(is_window_widened_, true) &&
        incoming_->length() > Http2Stream::kFirstWindow / 2) {
      stream_.allow(kSmallRequestBytes);
    }
  } else if (method_->job_in(incoming_->message()).proof_kind() != v1::PROOF_KIND_UNSPECIFIED ||
             incoming_->bytes_read() >= kBytesToFindTheKind) {
    silence_.clear();
    next_step_.clear();
    try_to_go_on();
  }
}

// A compressed request counts as small until it has proved otherwise.
bool Call::is_small() const {
  return incoming_->length().value_or(incoming_->bytes_read()) <= kSmallRequestBytes;
}

void Call::try_to_go_on() {
  phase_ = Phase::kHeld;
  const bool needs_grant = method_->job_in != nullptr && !grant_;
  const ProofKind kind =
      needs_grant ? kind_to_ask_as(method_->job_in(incoming_->message()), is_small()) : ProofKind{};
  const bool is_sealing = needs_grant && !class_of(kind).has_deadline;
  require(!is_sealing || calls_.sealing != Calls::Sealing::kRefused, ErrorCode::kStopping,
          kRestarting);
  if ((calls_.engine == nullptr && method_->waits_for_engine) ||
      (is_sealing && calls_.sealing == Calls::Sealing::kPutOff)) {
    place_in_put_off_ = calls_.put_off.insert(calls_.put_off.end(), this);
    return;
  }
  if (!needs_grant) return start();
  if (is_sealing) calls_.sealing_calls.insert(this);
  calls_.engine->admission().ask(kind, incoming_->length().value_or(kMaxMessageBytes),
                                 stop_.get_token(), on_the_loop<Admission::Grant>(&Call::on_grant));
}

void Call::on_grant(Admission::Grant grant) {
  grant_ = std::move(grant);
  if (incoming_->is_whole()) return start();
  phase_ = Phase::kReading;
  stream_.allow(kUploadWindow);
  read({});
}

void Call::start() {
  phase_ = Phase::kServing;
  calls_.uploads.erase(this);
  note_job();
  started_request_bytes_ = incoming_->bytes_read();
  grant_.shrink_to(started_request_bytes_);
  const auto reply = on_the_loop<std::string>([](Call& call, const std::string& response) {
    call.respond(response);
    call.end(GrpcCode::kOk, "");
  });
  if (method_->look_up != nullptr) {
    look_up(reply);
  } else {
    method_->start({*calls_.engine, std::move(grant_), stop_.get_token(), reply},
                   incoming_->message());
  }
  incoming_.reset();
  std::string().swap(backlog_);
}

// The work only borrows the request, so that of a call which has ended holds no memory.
void Call::look_up(const Reply<std::string>& reply) {
  looked_up_.reset(incoming_->message().New());
  looked_up_->CopyFrom(incoming_->message());
  calls_.looker.post(
      [&observer = calls_.observer, method = method_, weak = std::weak_ptr(looked_up_), reply] {
        const auto request = weak.lock();
        if (!request) return;
        if (const auto failure = failure_of([&] { method->look_up(observer, *request, reply); })) {
          reply(*failure);
        }
      });
}

void Call::answer() {
  std::string response = method_->answer(calls_.readiness, incoming_->message());
  if (response != last_answer_) respond(response);
  switch (method_->shape) {
    case Method::Shape::kUnary:
      return end(GrpcCode::kOk, "");
    case Method::Shape::kWatch:
      phase_ = Phase::kServing;
      last_answer_ = std::move(response);
      return next_step_.set(kWatchInterval);
    case Method::Shape::kDialogue:
      incoming_.emplace(method_->request_type, may_be_compressed_);
  }
}

void Call::respond(std::string_view message) {
  if (!stream_.has_begun()) stream_.begin(response_headers());
  stream_.send(with_prefix(message));
}

void Call::end(GrpcCode code, std::string_view message) {
  Http2Headers trailers = status_trailers(code, message);
  if (!stream_.has_begun()) trailers.merge(response_headers());
  stream_.end(std::move(trailers));
  let_go();
}

void Call::refuse(GrpcCode code, std::string_view why) {
  log_at(code == GrpcCode::kCancelled ? LogLevel::kDebug : LogLevel::kWarn, method_->name(),
         " failed: ", why);
  record_loss(/*is_abandoned=*/false, why);
  end(code, why);
}

// Keeps what names the job, as far as it has been read, since the request is soon given away.
void Call::note_job() {
  if (!incoming_ || method_->job_in == nullptr || !incoming_->has_prefix()) return;
  const v1::SubmitProofRequest& job = method_->job_in(incoming_->message());
  if_lost_.name = job.request_id().substr(0, kLongestIdKept);
  if_lost_.is_repeat = job.is_repeat();
  if (job.miner_id() != 0) if_lost_.miner = job.miner_id();
  if (job.proof_kind() != v1::PROOF_KIND_UNSPECIFIED && v1::ProofKind_IsValid(job.proof_kind())) {
    const auto kind = static_cast<ProofKind>(job.proof_kind());
    if_lost_.kind = kind;
    if_lost_.sectors =
        named_sectors(kind, job.miner_id(), job.sector_number(), job.vanilla_proofs());
  }
}

// A client normally ends a watch or a dialogue by leaving, so that does not count as a lost call.
void Call::record_loss(bool is_abandoned, std::string_view why) {
  if (is_abandoned && method_->shape != Method::Shape::kUnary) return;
  // A call that is being served has been noted, and the engine may have taken its vanilla proofs.
  if (phase_ != Phase::kServing) note_job();
  if_lost_.method = method_->name();
  if_lost_.is_abandoned = is_abandoned;
  if_lost_.message = why;
  calls_.observer.activity().record_lost_call(if_lost_);
}

// Frees the request before its grant, and withdraws whatever was asked of the engine.
void Call::let_go() {
  phase_ = Phase::kEnded;
  for (EventLoop::Timer* timer : {&deadline_, &silence_, &next_step_}) timer->clear();
  if (place_in_put_off_) calls_.put_off.erase(*std::exchange(place_in_put_off_, std::nullopt));
  calls_.sealing_calls.erase(this);
  calls_.uploads.erase(this);
  incoming_.reset();
  looked_up_.reset();
  std::string().swap(backlog_);
  grant_ = {};
  stop_.request_stop();
}

// A call that has a grant or a job counts nothing here, so it is never dropped to make room. The
// budget and daemon.queue_limit bound the number of those.
uint64_t Call::bytes_outside_the_budget() const {
  const uint64_t unsent = stream_.unsent_bytes();
  if (phase_ == Phase::kEnded) return unsent == 0 ? 0 : kBytesOfACall + unsent;
  if (grant_ || (phase_ == Phase::kServing && method_->job_in != nullptr)) return 0;
  // Only unknown fields, which are not kept, can take a request without a grant past this.
  constexpr uint64_t kMostKept = kSmallRequestBytes + IncomingMessage::kInflateStep;
  const uint64_t request = incoming_ ? incoming_->bytes_read() : started_request_bytes_;
  return kBytesOfACall + (incoming_ && may_be_compressed_ ? kBytesOfAnInflater : 0) +
         std::min(request, kMostKept) + backlog_.size() + unsent;
}

// Each call holds little without a grant, but nothing bounds the number of calls. Past the limit
// the longest silent ones are dropped, so a new call, which may be a WinningPoSt, always finds
// room.
void Call::count_ungranted_bytes() {
  set_ungranted_bytes(bytes_outside_the_budget());
  while (calls_.ungranted_bytes > calls_.limits.ungranted_bytes) {
    Call& call = *calls_.ungranted.front();
    if (call.stream_.has_begun()) {
      call.stream_.reset();
      call.let_go();
    } else {
      call.refuse(GrpcCode::kResourceExhausted, "too many calls are waiting");
    }
    call.set_ungranted_bytes(0);
  }
}

void Call::set_ungranted_bytes(uint64_t bytes) {
  std::list<Call*>& list = calls_.ungranted;
  // A call that is being served keeps its place, since a watch's timer is no word from its caller.
  if (place_in_ungranted_ && (bytes == 0 || phase_ != Phase::kServing)) {
    list.erase(*std::exchange(place_in_ungranted_, std::nullopt));
  }
  if (bytes > 0 && !place_in_ungranted_) place_in_ungranted_ = list.insert(list.end(), this);
  calls_.ungranted_bytes += bytes - std::exchange(ungranted_bytes_, bytes);
}

}  // namespace cuzk
