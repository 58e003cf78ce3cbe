// Turns an I/O error into a key error, because a key file that cannot be read cannot be used,
// whatever the system's reason.
#pragma once

#include <cerrno>

#include "base/system_failure.h"

namespace cuzk {

// The disk, the network or our own lack of descriptors kept a key's file from being read. That says
// nothing about the file, and may pass.
class UnreadableKey : public Error {
 public:
  explicit UnreadableKey(std::string message) : Error(ErrorCode::kKey, std::move(message)) {}
};

// Whether an errno says that there is no such file to be had, and not that its storage is in
// trouble.
inline bool is_about_the_name(int number) {
  return number == ENOENT || number == ENOTDIR || number == ELOOP || number == ENAMETOOLONG ||
         number == EACCES || number == EPERM;
}

template <class Body>
auto as_key_error(const Body& body) {
  try {
    return body();
  } catch (const SystemFailure& error) {
    if (is_about_the_name(error.number())) throw Error(ErrorCode::kKey, error.what());
    throw UnreadableKey(error.what());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kIo) throw;
    throw Error(ErrorCode::kKey, error.what());
  }
}

}  // namespace cuzk
