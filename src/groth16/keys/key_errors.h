// A key file that cannot be read is the key's fault, whatever the system's reason.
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
