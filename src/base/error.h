// The one error type. Its message names the cause and is fit to show to a caller.
#pragma once

#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <stop_token>
#include <string>

namespace cuzk {

enum class ErrorCode : uint8_t {
  kInvalidInput,  // The request, a flag or a setting is at fault.
  kKey,           // A key file is missing, damaged, untrusted or meant for another circuit.
  kIo,
  kDevice,
  kOutOfMemory,
  kCancelled,
  kInternal,
  kNotFound,
  kBusy,      // Too many jobs are waiting, or memory is taken for now.
  kStopping,  // The daemon takes no more jobs like this one.
};

class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

// Joins the parts into one string, formatting each as an output stream would.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

template <class... Parts>
[[noreturn, gnu::cold]] void fail(ErrorCode code, const Parts&... parts) {
  throw Error(code, concat(parts...));
}

template <class... Parts>
void require(bool condition, ErrorCode code, const Parts&... parts) {
  if (!condition) fail(code, parts...);
}

inline void throw_if_stopped(const std::stop_token& stop) {
  require(!stop.stop_requested(), ErrorCode::kCancelled, "cancelled");
}

}  // namespace cuzk
