// How the engine tells a key that is bad from one that cannot be read just now.
//
// `failure_of` gives an UnreadableKey the code kIo, which nothing else in a job has. Inside the
// engine, kKey is thus evidence against a key, and kIo is trouble that may pass.
#pragma once

#include "base/error.h"

namespace cuzk {

inline bool is_about_the_key(const Error& error) {
  return error.code() == ErrorCode::kKey || error.code() == ErrorCode::kIo;
}

// Callers see kKey in both cases.
inline Error as_callers_see_it(const Error& error) {
  return is_about_the_key(error) ? Error(ErrorCode::kKey, error.what()) : error;
}

}  // namespace cuzk
