// The one error type. Its message names the cause and is fit to show to a caller.
#pragma once

#include <cstdint>
#include <exception>
#include <sstream>
#include <stop_token>
#include <string>
#include <utility>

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
  kBusy,      // It cannot be done now, but the same request may succeed later.
  kStopping,  // The daemon takes no more jobs like this one.
};

// Errors are copied between threads. The copies of a std::runtime_error count their shared message
// inside libstdc++, where ThreadSanitizer cannot see it, so this class holds its own.
class Error : public std::exception {
 public:
  Error(ErrorCode code, std::string message) : message_(std::move(message)), code_(code) {}
  const char* what() const noexcept override { return message_.c_str(); }
  ErrorCode code() const { return code_; }

 private:
  std::string message_;
  ErrorCode code_;
};

// Joins the parts into one string, formatting each as an output stream would.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream out;
  out.exceptions(std::ios::badbit);  // Otherwise a lack of memory would cut the text short.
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
