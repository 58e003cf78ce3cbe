// `cuzk doctor`: what a daemon with these settings would find, and what to fix.
#pragma once

#include <iosfwd>
#include <string>

namespace cuzk {

// Writes the report to `out`. It opens no socket and writes no file. If `proves` is set, each
// device proves a sample with each key. If anything must be fixed, it throws once the report is
// complete.
void run_doctor(const std::string& config_path, bool proves, std::ostream& out);

}  // namespace cuzk
