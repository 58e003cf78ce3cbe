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

template <class Body>
auto as_key_error(const Body& body) {
  try {
    return body();
  } catch (const SystemFailure& error) {
    for (const int lasting : {ENOENT, ENOTDIR, ELOOP, ENAMETOOLONG, EACCES, EPERM}) {
      if (error.number() == lasting) throw Error(ErrorCode::kKey, error.what());
    }
    throw UnreadableKey(error.what());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kIo) throw;
    throw Error(ErrorCode::kKey, error.what());
  }
}

}  // namespace cuzk
