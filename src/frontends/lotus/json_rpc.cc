#include "frontends/lotus/json_rpc.h"

#include "base/json_writer.h"

namespace cuzk::lotus {
namespace {

constexpr std::string_view kNamespace = "Filecoin.";

}  // namespace

std::string json_string(std::string_view text) {
  JsonWriter writer(0);
  writer.value(text);
  std::string json = writer.text();
  json.pop_back();
  return json;
}

RpcRequest::RpcRequest(std::string_view text) : document_(text, "request", &pool_) {
  const JsonValue id = document_.root()["id"];
  id_ = id.is_string() ? json_string(id.string()) : std::to_string(id.integer());
  method_ = document_.root()["method"].string();
  if (method_.starts_with(kNamespace)) method_.remove_prefix(kNamespace.size());
}

std::vector<JsonValue> RpcRequest::params(size_t count) const {
  return document_.root()["params"].items(count, "parameters");
}

std::optional<std::string> cut_after_first_param(std::string_view start) {
  start = start.substr(0, kStartBytes);
  for (size_t end = start.find('}'); end != std::string_view::npos;
       end = start.find('}', end + 1)) {
    std::string closed = std::string(start.substr(0, end + 1)) + "]}";
    try {
      RpcRequest(closed).params(1);
      return closed;
    } catch (const Error&) {  // This brace closes something else.
    }
  }
  return std::nullopt;
}

std::string rpc_result(std::string_view id, std::string_view result) {
  return concat(R"({"jsonrpc":"2.0","id":)", id, R"(,"result":)", result, "}");
}

std::string rpc_error(std::string_view id, std::string_view message) {
  return concat(R"({"jsonrpc":"2.0","id":)", id, R"(,"error":{"code":1,"message":)",
                json_string(message), "}}");
}

std::string rpc_call(std::string_view method, std::string_view params) {
  return concat(R"({"jsonrpc":"2.0","id":1,"method":")", kNamespace, method, R"(","params":[)",
                params, "]}");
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
