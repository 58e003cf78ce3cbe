// What each fuzz target defines, and the checks that they share.
#pragma once

#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include "base/error.h"

namespace cuzk {

// Valid inputs to start from.
std::vector<std::string> fuzz_seeds();
// Tries one input. Any exception that escapes is a finding.
void fuzz_one(std::string_view input);

inline void expect(bool holds, std::string_view what) {
  if (holds) return;
  std::cerr << "fuzz: expected that " << what << '\n';
  std::abort();
}

inline void expect_fit_for_a_log(std::string_view message) {
  for (const char character : message) expect(character >= ' ' && character <= '~', "it is ASCII");
  expect(!message.empty() && message.size() < 2000, "a message is short");
}

// Returns whether `read` accepted its input. A refusal must have this code and a message that is
// fit for a log.
template <class Read>
bool accepts(ErrorCode code, const Read& read) {
  try {
    read();
    return true;
  } catch (const Error& error) {
    if (error.code() != code) throw;
    expect_fit_for_a_log(error.what());
    return false;
  }
}

}  // namespace cuzk
