// The API's methods in terms of the engine, apart from how calls arrive.
#pragma once

#include "api/messages.h"
#include "engine/engine.h"

namespace cuzk {

// Takes the payload out of `submit`. Fails with kInvalidInput only if there is no job to speak of;
// what goes wrong with a job is in its status.
v1::ProveResponse serve_prove(Engine& engine, v1::SubmitProofRequest& submit,
                              const std::stop_token& stop);

v1::PreloadSrsResponse serve_preload(Engine& engine, const v1::PreloadSrsRequest& request,
                                     const std::stop_token& stop);

}  // namespace cuzk
