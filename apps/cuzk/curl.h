// Downloads with the program curl, which brings TLS, redirects and the user's proxy settings. It is
// run and not linked, so that the daemon does not carry it.
#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "base/bytes.h"
#include "base/secret.h"

namespace cuzk {

// A URL whose user and password are kept apart, so that the rest can be printed.
struct WebAddress {
  // Fails with kInvalidInput and a message that does not repeat the text.
  static WebAddress parse(std::string_view text);

  std::string url;
  Secret credentials;  // They are "user:password" as the URL had them, or empty.
};

struct TransferEnd {
  enum class Kind : uint8_t {
    kComplete,
    kRangeIgnored,  // The server can only send the file from its start. Nothing was received.
    kAbsent,        // The server says that it lacks the file.
    kRefused,       // It gave another answer that asking again will not change.
    kBroken,
  };

  Kind kind;
  std::string why;
};

// Gives `receive` the resource's bytes from `offset` on, piece by piece. An exception from it ends
// the transfer. Fails with kIo if curl cannot be run, and with kCancelled if stopped.
TransferEnd run_curl(const WebAddress& address, uint64_t offset, const std::stop_token& stop,
                     const std::function<void(ByteView)>& receive);

}  // namespace cuzk
