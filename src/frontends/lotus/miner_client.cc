#include "frontends/lotus/miner_client.h"

#include <algorithm>

#include "base/json_writer.h"
#include "base/log.h"
#include "filecoin/id_address.h"

namespace cuzk::lotus {
namespace {

// A large miner's list of sectors is the longest answer.
constexpr size_t kLongestAnswer = size_t{32} << 20;

const JsonValue& present(const std::optional<JsonValue>& result) {
  if (!result) refuse("response.result: is missing");
  return *result;
}

// Reads a list of permissions, of places that hold one sector, or of one place's URLs. Go writes an
// empty list as null.
std::vector<JsonValue> items_of(const std::optional<JsonValue>& list) {
  constexpr size_t kMostItems = 1000;
  std::vector<JsonValue> items = list ? list->items() : std::vector<JsonValue>();
  if (items.size() > kMostItems) {
    list->refuse("has ", items.size(), " items, but may have at most ", kMostItems);
  }
  return items;
}

Storage read_storage(const JsonValue& json, std::string_view urls_key) {
  Storage storage{std::string(json["ID"].string())};
  for (const JsonValue& url : items_of(json.find(urls_key))) {
    storage.urls.emplace_back(url.string());
  }
  return storage;
}

void check_api_version(uint64_t version) {
  constexpr uint64_t kMajorAndMinor = 0x0105;
  require(version >> 8 == kMajorAndMinor, ErrorCode::kInvalidInput, "its API version is ",
          version >> 16, '.', version >> 8 & 255, '.', version & 255,
          ", but cuzk speaks version 1.5 of the miner's API");
}

uint64_t actor_id_of(std::string_view actor) {
  const uint64_t id = parse_id_address(actor).value_or(0);
  require(id != 0, ErrorCode::kInvalidInput, "its actor's address is not like f01000");
  return id;
}

SectorSize sector_size_of(uint64_t bytes) {
  for (const SectorSize size : kSectorSizes) {
    if (bytes_of(size) == bytes) return size;
  }
  fail(ErrorCode::kInvalidInput, "its sector size, ", bytes, " bytes, is unknown");
}

std::string without_secrets(std::string_view text, const Secret& first, const Secret& second = {}) {
  constexpr size_t kLongest = 400;
  constexpr std::string_view kMask = "<token>";
  std::string shown = second.hidden_in(first.hidden_in(text.substr(0, 4 * kLongest), kMask), kMask);
  shown.resize(std::min(shown.find_last_not_of('\n') + 1, kLongest));
  return printable(shown);
}

const HttpResponse& response_in(const HttpResult& result) {
  if (const auto* failure = std::get_if<HttpFailure>(&result)) {
    fail(failure->cause == HttpFailure::Cause::kCancelled ? ErrorCode::kCancelled : ErrorCode::kIo,
         failure->message);
  }
  return std::get<HttpResponse>(result);
}

// Gives our IP address on the connection.
Outcome<std::string> read_answer(const HttpResult& result, const ResultReader& read) try {
  const HttpResponse& response = response_in(result);
  require(response.status != 401, ErrorCode::kIo, "the miner does not accept the token");
  // The miner's own errors come with status 400 or 500.
  if (response.status == 200 || response.status == 400 || response.status == 500) {
    const std::optional<std::string> refusal = read_rpc_response(response.body, read);
    if (refusal) return Error(ErrorCode::kInvalidInput, *refusal);
  }
  require(response.status == 200, ErrorCode::kIo, "the answer has HTTP status ", response.status);
  return response.local_host;
} catch (const Error& error) {
  return Error(error.code() == ErrorCode::kCancelled ? error.code() : ErrorCode::kIo, error.what());
} catch (const std::bad_alloc& error) {
  return Error(ErrorCode::kIo, error.what());
}

}  // namespace

std::string advice_on_storage_url(const std::string& url) try {
  if (!Url::parse(url).is_loopback()) return "";
  return "; if that storage is on another machine, set RemoteListenAddress under [API] in the "
         "miner's config.toml, or --listen of its lotus-worker, to an address that cuzk can reach";
} catch (const Error&) {
  return "";
}

std::string MinerClient::cleaned(std::string_view text) const {
  return without_secrets(text, address_.token);
}

// The callback may run after this client has gone.
void MinerClient::start(Call call, const std::stop_token& stop, Reply<std::string> reply) const {
  HttpPost post{url().with("/rpc/v0"),
                address_.token,
                rpc_call(call.method, call.params),
                {call.time_limit, kLongestAnswer}};
  http_.post(
      std::move(post), stop,
      [method = std::string(call.method), read = std::move(call.read), token = address_.token,
       secret = std::move(call.secret), reply = std::move(reply)](const HttpResult& result) {
        Outcome<std::string> outcome = read_answer(result, read);
        const Error* error = outcome.error();
        if (error == nullptr) return reply(std::move(outcome));
        reply(Error(error->code(), method + ": " + without_secrets(error->what(), token, secret)));
      });
}

std::string MinerClient::make(Call call, const std::stop_token& stop) const {
  return wait_for_reply<std::string>(
      [&](Reply<std::string> reply) { start(std::move(call), stop, std::move(reply)); });
}

MinerIdentity MinerClient::identify(const std::stop_token& stop) const {
  MinerIdentity identity;
  uint64_t number = 0;
  const auto read_version = [&](const std::optional<JsonValue>& result) {
    number = present(result)["APIVersion"].integer();
    identity.version = cleaned(present(result)["Version"].string());
  };
  make({"Version", {}, read_version}, stop);
  // A chain node has the same version, and lacks only the miner's own methods.
  try {
    make({"ActorAddress", {}, [&](auto& result) { identity.actor = present(result).string(); }},
         stop);
  } catch (const Error& error) {
    require(
        std::string_view(error.what()).find("ActorAddress' not found") == std::string_view::npos,
        ErrorCode::kInvalidInput,
        "this is the address of a chain node and not of a miner; use the line that "
        "`lotus-miner auth api-info --perm admin` prints");
    throw;
  }
  check_api_version(number);
  require(wait_for_reply<bool>(
              [&](const Reply<bool>& reply) { check_token(address_.token, stop, reply); }),
          ErrorCode::kInvalidInput,
          "the token lacks the admin permission; `lotus-miner auth api-info --perm admin` makes "
          "one that has it");
  identity.actor_id = actor_id_of(identity.actor);
  const auto read_size = [&](auto& result) { number = present(result).integer(); };
  make({"ActorSectorSize", {json_of(identity.actor)}, read_size}, stop);
  identity.sector_size = sector_size_of(number);
  return identity;
}

MinerClient::Session MinerClient::session(const std::stop_token& stop) const {
  Session session;
  const auto read = [&](auto& result) { session.uuid = present(result).string(); };
  session.our_host = make({"Session", {}, read}, stop);
  return session;
}

void MinerClient::ping(Milliseconds time_limit, const std::stop_token& stop,
                       const std::function<void(bool)>& done) const {
  start({.method = "Session", .time_limit = time_limit}, stop,
        [done](const Outcome<std::string>& outcome) {
          done(outcome.error() == nullptr || outcome.error()->code() == ErrorCode::kInvalidInput);
        });
}

// The miner answers a forged token with an error.
void MinerClient::check_token(const Secret& token, const std::stop_token& stop,
                              const Reply<bool>& reply) const {
  const auto is_admin = std::make_shared<bool>(false);
  const auto read = [is_admin](const std::optional<JsonValue>& result) {
    for (const JsonValue& permission : items_of(result))
      *is_admin |= permission.string() == "admin";
  };
  start(
      {.method = "AuthVerify", .params = {json_of(token.reveal())}, .read = read, .secret = token},
      stop, [is_admin, reply](const Outcome<std::string>& outcome) {
        const Error* error = outcome.error();
        if (error != nullptr && error->code() != ErrorCode::kInvalidInput) return reply(*error);
        reply(*is_admin);
      });
}

void MinerClient::connect_worker(const std::string& url, const std::stop_token& stop) const {
  make({"WorkerConnect", {json_of(url)}}, stop);
}

void MinerClient::return_result(const CallId& id, const CallResult& result,
                                const std::stop_token& stop) const try {
  const std::string method = concat("Return", sealing_method(id.kind));
  make({method, {call_json(id), proof_json(result), error_json(result)}}, stop);
} catch (const Error& error) {
  // If its answer to an earlier return was lost, the miner refuses every repeat in one of two ways.
  const std::string_view message = error.what();
  if (message.find("already reported") == std::string_view::npos &&
      message.find("already has a response") == std::string_view::npos) {
    throw;
  }
}

// A miner that knows of no place gives an empty list. An answer without any list says nothing.
void MinerClient::find_sector(const SectorId& sector, bool is_updated, Milliseconds time_limit,
                              const std::stop_token& stop,
                              const Reply<std::vector<Storage>>& reply) const {
  // Lotus has one bit each for a sealed file, its cache, an updated file and that file's cache.
  const int file_types = is_updated ? 8 + 16 : 2 + 4;
  const auto found = std::make_shared<std::vector<Storage>>();
  const auto read = [found](const std::optional<JsonValue>& result) {
    for (const JsonValue& one : items_of(present(result))) {
      found->push_back(read_storage(one, "BaseURLs"));
    }
  };
  start({"StorageFindSector",
         {sector_json(sector), json_of(file_types), json_of(0), json_of(false)},
         read,
         time_limit},
        stop, [found, reply](const Outcome<std::string>& outcome) {
          if (outcome.error() != nullptr) return reply(*outcome.error());
          reply(std::move(*found));
        });
}

std::vector<Storage> MinerClient::list_storage(bool only_its_own,
                                               const std::stop_token& stop) const {
  std::vector<std::string> ids;
  const auto read_ids = [&](const std::optional<JsonValue>& result) {
    if (!result) return;
    for (const std::string_view id : result->keys()) ids.emplace_back(id);
  };
  make({only_its_own ? "StorageLocal" : "StorageList", {}, read_ids}, stop);
  std::vector<Storage> found;
  const auto read_one = [&](const std::optional<JsonValue>& result) {
    // A read-only path has neither flag and still holds sectors. One that can only seal is scratch.
    if (present(result)["CanStore"].boolean() || !(*result)["CanSeal"].boolean()) {
      found.push_back(read_storage(*result, "URLs"));
      found.back().id = cleaned(found.back().id);
    }
  };
  for (const std::string& id : ids) make({"StorageInfo", {json_of(id)}, read_one}, stop);
  return found;
}

void MinerClient::ask_storage(const std::string& url, std::string json, const HttpLimits& limits,
                              const std::stop_token& stop, const HttpClient::Done& done) const {
  Url target;
  try {
    target = Url::parse(url).with(kVanillaPath);
  } catch (const Error& error) {
    return done(HttpFailure{HttpFailure::Cause::kNonsense, 0, error.what()});
  }
  http_.post({target, address_.token, std::move(json), limits}, stop, done);
}

// A storage host cannot read an empty request, and says so with status 500.
void MinerClient::probe_storage(const std::string& url, const std::stop_token& stop) const try {
  const auto result = wait_for_reply<HttpResult>([&](const Reply<HttpResult>& reply) {
    ask_storage(url, "", {std::chrono::seconds(5), size_t{64} << 10}, stop, reply);
  });
  const unsigned status = response_in(result).status;
  require(status != 401, ErrorCode::kIo, "it does not accept the token");
  require(status == 500 || status == 400, ErrorCode::kIo,
          "it is no storage host; the answer has HTTP status ", status);
} catch (const Error& error) {
  fail(error.code(), cleaned(url), ": ", error.what(), advice_on_storage_url(url));
}

}  // namespace cuzk::lotus
