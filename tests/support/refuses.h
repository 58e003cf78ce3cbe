// A matcher for the tests of bad input.
#pragma once

#include "support/testing.h"

namespace cuzk {

// Matches a callable that throws kInvalidInput with this text in its message.
inline auto Refuses(const std::string& text) { return FailsWith(ErrorCode::kInvalidInput, text); }

}  // namespace cuzk
