// A stand-in for lotus-miner and its storage, on loopback. It speaks as Lotus's Go code does, and
// its members say how it behaves. Conformance has a miner made of Lotus's own client and types.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "base/json_writer.h"
#include "engine/crew.h"
#include "frontends/lotus/messages.h"
#include "frontends/lotus/settings.h"
#include "net/http_client.h"
#include "net/http_server.h"
#include "support/gate.h"
#include "support/lotus_calls.h"

namespace cuzk::lotus {

// Waits until the condition holds. A test that would hang fails after a minute instead.
template <class Condition>
void wait_until(const Condition& holds) {
  const Stopwatch waiting;
  while (!holds()) {
    require(waiting.elapsed() < std::chrono::minutes(1), ErrorCode::kInternal, "it never happened");
    sleep_for(Milliseconds(2), {});
  }
}

class MockMiner {
 public:
  static constexpr std::string_view kOwnToken = "the.daemons.token";
  static constexpr std::string_view kCallerToken = "the.miners.token";

  struct Returned {
    std::string method;
    std::string call;  // As JSON.
    CallResult result;
  };
  struct Sector {
    std::string element;
    // "hung" never answers, "bad" gives an error, and "wrong" changes a bit of the first path. A
    // URL names another mock's storage.
    std::vector<std::string> storage = {"good"};
  };
  struct State {
    bool is_up = true;
    std::string session = random_uuid();
    uint64_t actor = 1000;
    uint64_t sector_size = 2048;
    uint64_t api_version = 0x010500;
    std::string permission = "admin";  // Of kOwnToken.
    std::string own_storage = "good";
    std::string connect_error;  // Given after it has called the worker.
    std::string return_error;
    std::string find_error;
    size_t finds_without_result = 0;
    std::deque<unsigned> storage_statuses;  // The next reads get these, and no vanilla proof.
    bool is_a_chain_node = false;
    std::map<uint64_t, Sector> sectors;

    std::map<std::string, size_t> calls;                   // By method.
    std::map<std::string, std::vector<std::string>> urls;  // Of each attempt to join, by task.
    std::vector<Returned> returned;
    std::vector<std::string> missed;  // These requests came while it was not up.
    std::vector<std::string> vanilla_requests;
    std::set<uint64_t> file_types;
  };

  explicit MockMiner(uint16_t port = 0) {
    Sockets sockets = Sockets::bind({.host = "127.0.0.1", .port = port});
    url_ = {"127.0.0.1", sockets.address.port};
    server_.emplace(loop_, std::move(sockets), std::vector<AddressRange>(),
                    [this](const std::shared_ptr<HttpExchange>& call) {
                      call->trust();
                      handlers_.post([this, call] { failure_of([&] { serve(*call); }); });
                    });
  }

  MinerAddress address() const { return {url_, Secret(std::string(kOwnToken))}; }

  State state() const {
    const std::lock_guard lock(mutex_);
    return state_;
  }
  void change(const std::function<void(State&)>& body) {
    const std::lock_guard lock(mutex_);
    body(state_);
  }

  // Puts the sectors of a PoSt's request on the "good" storage.
  void store_sectors(const Request& request) {
    const std::lock_guard lock(mutex_);
    for (const std::string& element : request.vanilla_proofs) {
      state_.sectors[sector_number_of(element)] = {element};
    }
  }

  // The "hung" storage answers every read from now on, with an error.
  void end_hang() { hang_ends_.open(); }

  // The URL of the worker that made the n-th attempt to join for "seal", "window" or "winning".
  std::string worker(const std::string& task, size_t n = 1) const {
    wait_until([&] { return state().urls[task].size() >= n; });
    return state().urls[task][n - 1];
  }
  Returned returned(size_t n = 1) const {
    wait_until([&] { return state().returned.size() >= n; });
    return state().returned[n - 1];
  }

  static HttpResponse post(const std::string& url, std::string_view body,
                           std::string_view token = kCallerToken,
                           const std::stop_token& stop = {}) {
    EventLoop loop;
    HttpResult result = HttpClient(loop).post_and_wait({Url::parse(url),
                                                        Secret(std::string(token)),
                                                        std::string(body),
                                                        {std::chrono::minutes(1), 1 << 20}},
                                                       stop);
    if (const auto* failure = std::get_if<HttpFailure>(&result))
      fail(ErrorCode::kIo, failure->message);
    return std::get<HttpResponse>(std::move(result));
  }
  // Gives the JSON of the result, or "error: " and the JSON of the error.
  static std::string ask(const std::string& url, std::string_view method,
                         std::string_view params = "", const std::stop_token& stop = {}) {
    const std::string body =
        post(url,
             concat(R"({"jsonrpc":"2.0","id":7,"method":"Filecoin.)", method, R"(","params":[)",
                    params, R"(],"meta":{"SpanContext":"AAA="}})"),
             kCallerToken, stop)
            .body;
    for (const std::string key : {"result", "error"}) {
      const std::string start = R"({"jsonrpc":"2.0","id":7,")" + key + "\":";
      if (!body.starts_with(start)) continue;
      return (key == "error" ? "error: " : "") +
             body.substr(start.size(), body.size() - start.size() - 1);
    }
    fail(ErrorCode::kInternal, "the worker answered ", body);
  }

 private:
  void serve(HttpExchange& call) {
    const HttpRequestHead& head = call.head();
    const auto body = wait_for_reply<std::string>(
        [&](Reply<std::string> reply) { call.read(1 << 20, std::move(reply)); });
    if (const std::lock_guard lock(mutex_); !state_.is_up) return state_.missed.push_back(body);
    if (head.authorization != concat("Bearer ", kOwnToken)) return call.answer({401, "", ""});
    if (head.target != "/rpc/v0") return serve_storage(call, body);
    const RpcRequest request(body);
    try {
      change([&](State& state) { ++state.calls[std::string(request.method())]; });
      const std::string result =
          request.method() == "WorkerConnect" ? connect(request) : result_of(request);
      call.answer({200, "application/json", rpc_result(request.id(), result)});
    } catch (const Error& error) {
      call.answer({500, "application/json", rpc_error(request.id(), error.what())});
    }
  }

  void serve_storage(HttpExchange& call, const std::string& body) {
    const std::string& path = call.head().target;
    if (path == "/hung/vanilla/single") hang_ends_.wait(call.stop());
    if (path == "/bad/vanilla/single") return call.answer({500, "", "input/output error\n"});
    const bool is_wrong = path == "/wrong/vanilla/single";
    if (path != "/good/vanilla/single" && !is_wrong) return call.answer({404, "", ""});
    if (body.empty()) return call.answer({500, "", "EOF\n"});
    const JsonDocument json(body, "request", nullptr);
    std::string element;
    unsigned status = 200;
    change([&](State& state) {
      if (!state.storage_statuses.empty()) {
        status = state.storage_statuses.front();
        state.storage_statuses.pop_front();
        return;
      }
      state.vanilla_requests.push_back(body);
      element = state.sectors.at(json.root()["Sector"]["SectorNumber"].integer()).element;
    });
    if (is_wrong) element.at(200) ^= 1;
    call.answer({status, "application/octet-stream", element});
  }

  std::string connect(const RpcRequest& request) {
    const std::string url(request.params(1)[0].string());
    require(ask(url, "Version") == "67328", ErrorCode::kInternal, "unsupported worker api version");
    require(ask(url, "Session") != json_of(kNilUuid), ErrorCode::kInternal, "already closed");
    ask(url, "Info");
    const std::string tasks = ask(url, "TaskTypes");
    const auto has = [&](const char* task) { return tasks.find(task) != std::string::npos; };
    const std::lock_guard lock(mutex_);
    state_.urls[has("window") ? "window" : has("winning") ? "winning" : "seal"].push_back(url);
    require(state_.connect_error.empty(), ErrorCode::kInternal, state_.connect_error, " at ", url);
    return "null";
  }

  // The miner's own path is read-only, as that of a devnet's first sectors is.
  std::string storage_json(const std::string& id, std::string_view urls_key) const {
    const char* flags = id == state_.own_storage ? R"("CanSeal":false,"CanStore":false)"
                        : id == "scratch"        ? R"("CanSeal":true,"CanStore":false)"
                                                 : R"("CanSeal":true,"CanStore":true)";
    return concat(R"({"ID":")", id, "\",", flags, ",\"", urls_key, R"(":[")",
                  id.starts_with("http") ? id : url_.text() + '/' + id, "\"]}");
  }

  std::string result_of(const RpcRequest& request) {
    const std::lock_guard lock(mutex_);
    const std::string_view method = request.method();
    if (method == "Version") {
      return concat(R"({"Version":"1.36.1","APIVersion":)", state_.api_version, "}");
    }
    if (method == "Session") return json_of(state_.session);
    require(!state_.is_a_chain_node, ErrorCode::kInternal, "method 'Filecoin.", method,
            "' not found");
    if (method == "ActorAddress") return concat("\"f0", state_.actor, '"');
    if (method == "ActorSectorSize") return json_of(state_.sector_size);
    if (method == "AuthVerify") {
      const std::string_view token = request.params(1)[0].string();
      if (token == kOwnToken) return concat(R"(["read",")", state_.permission, "\"]");
      if (token == "a.readers.token") return R"(["read"])";
      require(token == kCallerToken, ErrorCode::kInternal, "JWT Verification failed");
      return R"(["read","write","sign","admin"])";
    }
    if (method == "StorageLocal") return concat("{\"", state_.own_storage, R"(":"/store"})");
    if (method == "StorageList")
      return concat("{\"", state_.own_storage, R"(":[],"gone":null,"scratch":null})");
    if (method == "StorageInfo") {
      return storage_json(std::string(request.params(1)[0].string()), "URLs");
    }
    return method == "StorageFindSector" ? find_sector(request.params(4)) : take_result(request);
  }

  std::string find_sector(const std::vector<JsonValue>& params) {
    require(state_.find_error.empty(), ErrorCode::kInternal, state_.find_error);
    if (state_.finds_without_result > 0) {
      --state_.finds_without_result;
      return "null";
    }
    state_.file_types.insert(params[1].integer());
    const auto sector = state_.sectors.find(params[0]["Number"].integer());
    if (sector == state_.sectors.end()) return "[]";
    std::string list;
    for (const std::string& id : sector->second.storage) {
      list += (list.empty() ? "" : ",") + storage_json(id, "BaseURLs");
    }
    return '[' + list + ']';
  }

  std::string take_result(const RpcRequest& request) {
    require(state_.return_error.empty(), ErrorCode::kInternal, state_.return_error);
    const std::vector<JsonValue> params = request.params(3);
    const JsonValue sector = params[0]["Sector"];
    Returned returned{std::string(request.method()),
                      call_json({.sector = {sector["Miner"].integer(), sector["Number"].integer()},
                                 .uuid = std::string(params[0]["ID"].string())})};
    if (params[1].is_string()) {
      returned.result.proof = read_bytes(params[1]);
    } else {
      returned.result.error = {params[2]["Code"].integer(),
                               std::string(params[2]["Message"].string())};
    }
    state_.returned.push_back(returned);
    return "null";
  }

  mutable std::mutex mutex_;
  State state_;
  Gate hang_ends_;
  Url url_;
  EventLoop loop_;
  Crew handlers_{1000};  // A handler may block.
  std::optional<HttpServer> server_;
};

}  // namespace cuzk::lotus
