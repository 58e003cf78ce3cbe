// `cuzk doctor`: what a daemon with these settings would find, and what to fix.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>

namespace cuzk {

enum class CardUse : uint8_t {
  kNone,      // The cards are only listed, so a running daemon loses none of their memory.
  kMeasures,  // Each device is started and measured.
  kProves,    // Each device then proves a sample with each key.
};

// Writes the report to `out`. It listens on no socket and writes no file. If anything must be
// fixed, it throws once the report is complete.
void run_doctor(const std::string& config_path, CardUse use, std::ostream& out);

}  // namespace cuzk
