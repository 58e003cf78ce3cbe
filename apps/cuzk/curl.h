// Downloads with the program curl, which brings TLS, redirects and the user's proxy settings. It is
// run and not linked, so that the daemon does not carry it.
#pragma once

#include <functional>
#include <string>

#include "base/bytes.h"

namespace cuzk {

enum class TransferEnd : uint8_t {
  kComplete,
  kRangeIgnored,  // The server can only send the file from its start. Nothing was received.
  kBroken,        // curl has said why on standard error.
};

// Gives `receive` the resource's bytes from `offset` on, piece by piece. An exception from it ends
// the transfer. Fails with kIo if curl cannot be run.
TransferEnd run_curl(const std::string& url, uint64_t offset,
                     const std::function<void(ByteView)>& receive);

}  // namespace cuzk
