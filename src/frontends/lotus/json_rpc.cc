#include "frontends/lotus/json_rpc.h"

#include "base/json_writer.h"
#include "filecoin/formats/json_scan.h"

namespace cuzk::lotus {
namespace {

constexpr std::string_view kNamespace = "Filecoin.";

struct FirstParamScan : JsonScan<FirstParamScan> {
  explicit FirstParamScan(std::string_view text) : JsonScan(text) {}

  bool EndObject(size_t members) {
    JsonScan::EndObject(members);
    if (is_at({"params", ""})) end = offset() + 1;
    return !end;
  }

  std::optional<size_t> end;
};

}  // namespace

RpcRequest::RpcRequest(std::string_view text) : document_(text, "request", &pool_) {
  const JsonValue id = document_.root()["id"];
  id_ = id.is_string() ? json_of(id.string()) : std::to_string(id.integer());
  method_ = document_.root()["method"].string();
  if (method_.starts_with(kNamespace)) method_.remove_prefix(kNamespace.size());
}

std::vector<JsonValue> RpcRequest::params(size_t count) const {
  return document_.root()["params"].items(count, "parameters");
}

std::optional<std::string> cut_after_first_param(std::string_view start) {
  FirstParamScan scan(start.substr(0, kStartBytes));
  scan.run();
  return scan.end ? std::optional(concat(start.substr(0, *scan.end), "]}")) : std::nullopt;
}

std::string rpc_result(std::string_view id, std::string_view result) {
  return json_object("jsonrpc", "2.0", "id", RawJson{id}, "result", RawJson{result});
}

std::string rpc_error(std::string_view id, std::string_view message) {
  return json_object("jsonrpc", "2.0", "id", RawJson{id}, "error",
                     RawJson{json_object("code", 1, "message", message)});
}

std::string rpc_call(std::string_view method, const std::vector<std::string>& params) {
  JsonLineWriter json;
  json.object("jsonrpc", "2.0", "id", 1, "method", concat(kNamespace, method), "params",
              json.array(params, [&](const std::string& one) { json.value(RawJson{one}); }));
  return json.written();
}

std::optional<std::string> read_rpc_response(std::string_view text, const ResultReader& read) {
  const JsonDocument document(text, "response", nullptr);
  // Without this, any JSON object would pass for a success with a null result.
  document.root()["jsonrpc"].string();
  if (const std::optional<JsonValue> error = document.root().find("error")) {
    return std::string((*error)["message"].string());
  }
  read(document.root().find("result"));
  return std::nullopt;
}

}  // namespace cuzk::lotus
