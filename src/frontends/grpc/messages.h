// The API's messages, and their conversion to and from a Request.
#pragma once

#include "api/cuzk.pb.h"
#include "base/error.h"
#include "filecoin/request.h"

namespace cuzk {

// No message in either direction may be longer. Curio's client has the same limit.
constexpr int kMaxMessageBytes = 256 << 20;

// Moves the payload out of the message. Fails with kInvalidInput if `proof_kind` names no kind.
Request take_request(v1::SubmitProofRequest& message);

// Puts a PoRep's input in Curio's envelope, unless it is in one. Leaves `request_id` and `priority`
// unset.
v1::SubmitProofRequest to_message(Request request);

// Returns the `error_kind` of a job that ended with this error.
v1::ErrorKind error_kind_of(const Error& error);

}  // namespace cuzk
