#include "frontends/lotus/miner_client.h"

#include <algorithm>

#include "base/log.h"
#include "filecoin/formats/bincode.h"
#include "filecoin/id_address.h"

namespace cuzk::lotus {
namespace {

// A large miner's list of sectors is the longest answer.
constexpr HttpLimits kCallLimits{std::chrono::seconds(30), size_t{32} << 20};
constexpr size_t kLongestStorageError = size_t{64} << 10;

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
  Storage storage{printable(json["ID"].string())};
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

}  // namespace

std::string MinerClient::cleaned(std::string text, std::string_view secret) const {
  constexpr size_t kLongest = 400;
  for (const std::string_view token : {std::string_view(address_.token), secret}) {
    constexpr std::string_view kMask = "<token>";
    for (size_t at = 0; !token.empty() && at < kLongest && (at = text.find(token, at)) < kLongest;
         at += kMask.size()) {
      text.replace(at, token.size(), kMask);
    }
  }
  text.resize(std::min(text.find_last_not_of('\n') + 1, kLongest));
  return printable(text);
}

std::string MinerClient::call(std::string_view method, std::string_view params,
                              const ResultReader& read, const std::stop_token& stop,
                              std::string_view secret) const {
  std::optional<std::string> refusal;
  HttpResponse response{};
  try {
    response = http_post(url().with("/rpc/v0"), address_.token, rpc_call(method, params),
                         kCallLimits, stop);
    require(response.status != 401, ErrorCode::kIo, "the miner does not accept the token");
    // The miner's own errors come with status 400 or 500.
    require(response.status == 200 || response.status == 400 || response.status == 500,
            ErrorCode::kIo, "the answer has HTTP status ", response.status);
    refusal = read_rpc_response(response.body, read);
  } catch (const Error& error) {
    fail(error.code() == ErrorCode::kInvalidInput ? ErrorCode::kIo : error.code(), method, ": ",
         cleaned(error.what(), secret));
  }
  if (refusal) fail(ErrorCode::kInvalidInput, method, ": ", cleaned(*refusal, secret));
  require(response.status == 200, ErrorCode::kIo, method, ": the answer has HTTP status ",
          response.status);
  return response.local_host;
}

MinerIdentity MinerClient::identify(const std::stop_token& stop) const {
  MinerIdentity identity;
  uint64_t number = 0;
  const auto read_version = [&](const std::optional<JsonValue>& result) {
    number = present(result)["APIVersion"].integer();
    identity.version = cleaned(std::string(present(result)["Version"].string()));
  };
  call("Version", "", read_version, stop);
  check_api_version(number);
  require(is_admin_token(address_.token, stop), ErrorCode::kInvalidInput,
          "the token lacks the admin permission; `lotus-miner auth api-info --perm admin` makes "
          "one that has it");
  call(
      "ActorAddress", "", [&](auto& result) { identity.actor = present(result).string(); }, stop);
  identity.actor_id = actor_id_of(identity.actor);
  const auto read_size = [&](auto& result) { number = present(result).integer(); };
  call("ActorSectorSize", json_string(identity.actor), read_size, stop);
  identity.sector_size = sector_size_of(number);
  return identity;
}

MinerClient::Session MinerClient::session(const std::stop_token& stop) const {
  Session session;
  const auto read = [&](auto& result) { session.uuid = present(result).string(); };
  session.our_host = call("Session", "", read, stop);
  return session;
}

bool MinerClient::is_admin_token(std::string_view token, const std::stop_token& stop) const {
  bool is_admin = false;
  const auto read = [&](const std::optional<JsonValue>& result) {
    for (const JsonValue& permission : items_of(result)) is_admin |= permission.string() == "admin";
  };
  try {
    call("AuthVerify", json_string(token), read, stop, token);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalidInput) throw;
  }
  return is_admin;
}

void MinerClient::connect_worker(const std::string& url, const std::stop_token& stop) const {
  call(
      "WorkerConnect", json_string(url), [](auto&) {}, stop);
}

void MinerClient::return_result(const CallId& id, const CallResult& result,
                                const std::stop_token& stop) const try {
  call(
      concat("Return", sealing_method(id.kind)),
      concat(call_json(id), ',', proof_json(result), ',', error_json(result)), [](auto&) {}, stop);
} catch (const Error& error) {
  // If its answer to an earlier return was lost, the miner refuses every repeat in one of two ways.
  const std::string_view message = error.what();
  if (message.find("already reported") == std::string_view::npos &&
      message.find("already has a response") == std::string_view::npos) {
    throw;
  }
}

std::vector<Storage> MinerClient::find_sector(const SectorId& sector, bool is_updated,
                                              const std::stop_token& stop) const {
  // Lotus has one bit each for a sealed file, its cache, an updated file and that file's cache.
  const int file_types = is_updated ? 8 + 16 : 2 + 4;
  std::vector<Storage> found;
  const auto read = [&](const std::optional<JsonValue>& result) {
    for (const JsonValue& one : items_of(result)) found.push_back(read_storage(one, "BaseURLs"));
  };
  call("StorageFindSector", concat(sector_json(sector), ',', file_types, ",0,false"), read, stop);
  return found;
}

std::vector<Storage> MinerClient::list_storage(bool only_its_own,
                                               const std::stop_token& stop) const {
  std::vector<std::string> ids;
  const auto read_ids = [&](const std::optional<JsonValue>& result) {
    if (!result) return;
    for (const std::string_view id : result->keys()) ids.emplace_back(id);
  };
  call(only_its_own ? "StorageLocal" : "StorageList", "", read_ids, stop);
  std::vector<Storage> found;
  const auto read_one = [&](const std::optional<JsonValue>& result) {
    // A read-only path has neither flag and still holds sectors. One that can only seal is scratch.
    if (present(result)["CanStore"].boolean() || !(*result)["CanSeal"].boolean()) {
      found.push_back(read_storage(*result, "URLs"));
    }
  };
  for (const std::string& id : ids) call("StorageInfo", json_string(id), read_one, stop);
  return found;
}

HttpResponse MinerClient::ask_storage(const std::string& url, std::string_view json,
                                      const HttpLimits& limits, const std::stop_token& stop) const {
  try {
    return http_post(Url::parse(url).with("/vanilla/single"), address_.token, json, limits, stop);
  } catch (const Error& error) {
    fail(error.code(), cleaned(url), ": ", error.what());
  }
}

// A storage host cannot read an empty request, and says so with status 500.
void MinerClient::probe_storage(const std::string& url, const std::stop_token& stop) const {
  const unsigned status =
      ask_storage(url, "", {std::chrono::seconds(5), kLongestStorageError}, stop).status;
  require(status != 401, ErrorCode::kIo, cleaned(url), ": it does not accept the token");
  require(status == 500 || status == 400, ErrorCode::kIo, cleaned(url),
          ": it is no storage host; the answer has HTTP status ", status);
}

std::string MinerClient::read_vanilla_proof(const std::string& url, const PostCall& post,
                                            const SectorChallenge& sector, Milliseconds time_limit,
                                            const std::stop_token& stop) const {
  const size_t most_bytes = std::max(element_bytes(post.type.circuit), kLongestStorageError);
  HttpResponse response =
      ask_storage(url, vanilla_request_json(post, sector), {time_limit, most_bytes}, stop);
  if (response.status == 200) return std::move(response.body);
  fail(ErrorCode::kInvalidInput, cleaned(url), ": HTTP status ", response.status, ": ",
       cleaned(response.body));
}

}  // namespace cuzk::lotus
