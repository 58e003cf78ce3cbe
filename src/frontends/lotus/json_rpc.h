// JSON-RPC 2.0 as Lotus speaks it, in both directions. Values travel as JSON text.
#pragma once

#include <functional>

#include "filecoin/formats/json.h"

namespace cuzk::lotus {

// This is a call that the miner makes on us. Every failure has the code kInvalidInput.
class RpcRequest {
 public:
  // The text must outlive the request.
  explicit RpcRequest(std::string_view text);

  // Gives the id as JSON text.
  const std::string& id() const { return id_; }
  // Gives the name without its prefix "Filecoin.".
  std::string_view method() const { return method_; }
  // Fails unless there are `count` parameters.
  std::vector<JsonValue> params(size_t count) const;

 private:
  ThreadPool pool_{1};
  JsonDocument document_;
  std::string id_;
  std::string_view method_;
};

// A sealing call has tens of megabytes, but Lotus writes its id, its method and its sector first.
// Given the start of a request, this returns a whole request that ends after the first parameter.
// It returns nothing unless that parameter is an object that ends within kStartBytes.
inline constexpr size_t kStartBytes = 1024;
std::optional<std::string> cut_after_first_param(std::string_view start);

std::string rpc_result(std::string_view id, std::string_view result);
std::string rpc_error(std::string_view id, std::string_view message);

std::string rpc_call(std::string_view method, const std::vector<std::string>& params);

// A reader is given nothing if the result is null.
using ResultReader = std::function<void(const std::optional<JsonValue>&)>;
// Returns the message of the response's error if it has one, and otherwise calls `read`. Fails with
// kInvalidInput if the text is no response.
std::optional<std::string> read_rpc_response(std::string_view text, const ResultReader& read);

}  // namespace cuzk::lotus
