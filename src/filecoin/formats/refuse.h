// How the readers turn a request down.
#pragma once

#include "base/error.h"

namespace cuzk {

// By convention the message is the field's name, a colon, and the cause.
template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  fail(ErrorCode::kInvalidInput, parts...);
}

inline constexpr std::string_view kOutsideField =
    "is outside the field: it is not below the scalar modulus of BLS12-381";

}  // namespace cuzk
