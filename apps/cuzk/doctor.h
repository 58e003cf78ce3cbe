// `cuzk doctor`: what a daemon with these settings would find, and what to fix.
#pragma once

#include <iosfwd>
#include <string>

namespace cuzk {

// It opens no socket and writes no file. With `proves`, each card proves a sample for each key.
// Fails, after the whole report, if anything must be fixed.
void run_doctor(const std::string& config_path, bool proves, std::ostream& out);

}  // namespace cuzk
