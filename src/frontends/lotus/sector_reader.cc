#include "frontends/lotus/sector_reader.h"

#include <algorithm>

#include "filecoin/formats/bincode.h"
#include "net/descriptor.h"

namespace cuzk::lotus {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostCopies = 64;
constexpr size_t kLongestStorageError = size_t{64} << 10;

std::optional<ReadFailure> failure_in(const std::string& element, CircuitId id,
                                      const SectorChallenge& sector, Paths paths) {
  const std::optional<Error> error =
      failure_of([&] { check_vanilla_proof(element, id, sector, paths); });
  if (!error) return std::nullopt;
  return ReadFailure{verdict_on_contents(*error), error->what()};
}

}  // namespace

SectorReader::SectorReader(ReadingRoom& room, const MinerClient& miner, const PostCall& call,
                           const ReadLimits& limits, Paths paths, Reply<SectorProofs> reply)
    : LoopBound(room.loop),
      room_(room),
      miner_(miner),
      call_(call),
      paths_(paths),
      ping_interval_(std::min<Milliseconds>(1s, limits.per_sector / 8)),
      reply_(std::move(reply)),
      reading_(call.sectors.size(), {}, limits, room.loop.now()),
      copies_(call.sectors.size()),
      elements_(call.sectors.size()),
      timer_(room.loop, [this] { advance(); }),
      ping_timer_(room.loop, [this] { ping_miner(); }) {
  timer_.set();
  ping_timer_.set(ping_interval_);
}

SectorReader::~SectorReader() {
  while (!open_.empty()) close(open_.begin()->first)->stop.request_stop();
}

// If the miner cannot be reached either, then a network error is no fault of a storage host.
void SectorReader::ping_miner() {
  miner_.ping(4 * ping_interval_, lifetime(), on_loop([this](bool answers) {
                miner_away_at_ =
                    answers ? std::min(miner_away_at_, room_.loop.now()) : Milliseconds::max();
                ping_timer_.set(ping_interval_);
              }));
}

void SectorReader::advance() {
  if (!reply_) return;
  const Milliseconds now = room_.loop.now();
  const PartitionReading::Step step = reading_.advance(now);
  for (const size_t id : step.dropped) {
    std::optional<Open> open = close(id);
    if (!open) continue;
    open->stop.request_stop();
    if (open->ask.copy) room_.silent_urls.insert(copy_of(open->ask).url);
  }
  if (!reading_.is_done()) {
    timer_.set(step.wake_at - now);
    for (const Ask& ask : step.asks) start(ask);
    return;
  }
  SectorProofs proofs{std::move(elements_)};
  const std::optional<Error> error = failure_of([&] {
    for (const auto& entry : reading_.failures()) {
      proofs.faults[call_.sectors[entry.first].number] = entry.second.cause;
    }
  });
  std::exchange(reply_, nullptr)(error ? Outcome<SectorProofs>(*error) : std::move(proofs));
}

void SectorReader::start(const Ask& ask) {
  // Hosts that hang must leave descriptors for the rest of the daemon, and for a WinningPoSt.
  if (call_.type.circuit.kind == ProofKind::kWindow &&
      room_.open_requests >= most_connections(4, 4096)) {
    return report(ask, verdict_on_network(EMFILE, true), "too many connections are open");
  }
  const std::stop_token stop =
      open_.emplace(ask.id, Open{ask, room_.loop.now()}).first->second.stop.get_token();
  ++room_.open_requests;
  const SectorChallenge& sector = call_.sectors[ask.sector];
  if (!ask.copy) {
    return miner_.find_sector({call_.miner, sector.number}, sector.is_updated, ask.time_limit, stop,
                              on_loop([this, ask](Outcome<std::vector<Storage>> outcome) {
                                if (close(ask.id)) found(ask, std::move(outcome));
                              }));
  }
  const size_t most_bytes = std::max(element_bytes(call_.type.circuit), kLongestStorageError);
  miner_.ask_storage(copy_of(ask).url, vanilla_request_json(call_, sector),
                     {ask.time_limit, most_bytes}, stop,
                     on_loop([this, id = ask.id](HttpResult result) {
                       if (const std::optional<Open> open = close(id)) {
                         answered(*open, std::move(result));
                       }
                     }));
}

std::optional<SectorReader::Open> SectorReader::close(size_t id) {
  auto entry = open_.extract(id);
  if (!entry) return std::nullopt;
  --room_.open_requests;
  return std::move(entry.mapped());
}

void SectorReader::found(const Ask& ask, Outcome<std::vector<Storage>> outcome) {
  if (const Error* error = outcome.error()) {
    return report(ask, verdict_on_lookup(/*has_answered=*/false), error->what());
  }
  std::vector<Copy>& copies = copies_[ask.sector];
  for (const Storage& storage : outcome.value()) {
    for (const std::string& url : storage.urls) {
      if (copies.size() < kMostCopies) copies.push_back({storage.id, url});
    }
  }
  if (copies.empty()) {
    return report(ask, verdict_on_lookup(/*has_answered=*/true),
                  "the miner knows of no storage that has it");
  }
  std::stable_partition(copies.begin(), copies.end(),
                        [&](const Copy& copy) { return !room_.silent_urls.contains(copy.url); });
  std::vector<std::string> places;
  places.reserve(copies.size());
  for (const Copy& copy : copies) places.push_back(copy.storage + ' ' + copy.url);
  reading_.located(ask.id, places, room_.loop.now());
  timer_.set();
}

void SectorReader::answered(const Open& open, HttpResult result) {
  Copy& copy = copy_of(open.ask);
  if (const auto* failure = std::get_if<HttpFailure>(&result)) {
    const int number = failure->cause == HttpFailure::Cause::kOurs ? ENOBUFS : failure->number;
    const Verdict verdict = verdict_on_network(number, miner_away_at_ < open.since);
    if (verdict != Verdict::kOurs) room_.silent_urls.insert(copy.url);
    return report(open.ask, verdict, failure->message + advice_on_storage_url(copy.url));
  }
  auto& response = std::get<HttpResponse>(result);
  const bool is_200 = response.status == 200;
  if (is_200 && response.body.size() == element_bytes(call_.type.circuit)) {
    room_.silent_urls.erase(copy.url);
    return check(open.ask, std::move(response.body));
  }
  const Verdict verdict = verdict_on_status(response.status, copy.has_said_500);
  copy.has_said_500 |= response.status == 500;
  report(open.ask, verdict,
         is_200 ? concat("its answer of ", response.body.size(), " bytes is no vanilla proof")
                : concat("HTTP status ", response.status, ": ", miner_.cleaned(response.body)));
}

void SectorReader::check(const Ask& ask, std::string element) {
  reading_.arrived(ask.id, room_.loop.now());
  const auto checked = on_loop([this, ask](std::string sound, std::optional<ReadFailure> failure) {
    if (failure) return report(ask, failure->verdict, failure->cause);
    if (reading_.passed(ask.id)) elements_[ask.sector] = std::move(sound);
    timer_.set();
  });
  room_.hashers.post(
      [checked, element = std::move(element), id = call_.type.circuit,
       sector = call_.sectors[ask.sector], paths = paths_]() mutable {
        std::optional<ReadFailure> failure = failure_in(element, id, sector, paths);
        checked(std::move(element), std::move(failure));
      },
      {class_of(call_.type.circuit.kind).priority});
}

void SectorReader::report(const Ask& ask, Verdict verdict, const std::string& cause) {
  const std::string where =
      ask.copy
          ? miner_.cleaned(concat("storage ", copy_of(ask).storage, ": ", copy_of(ask).url)) + ": "
          : "";
  reading_.failed(ask.id, {verdict, where + cause}, room_.loop.now());
  timer_.set();
}

}  // namespace cuzk::lotus
