// Turns an I/O error into a key error, because a key file that cannot be read is a bad key,
// whatever the system's reason.
#pragma once

#include "base/error.h"

namespace cuzk {

template <class Body>
auto as_key_error(const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kIo) throw;
    throw Error(ErrorCode::kKey, error.what());
  }
}

}  // namespace cuzk
