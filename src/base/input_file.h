// A file that a person names on the command line.
#pragma once

#include <string>

namespace cuzk {

// Reads a whole file, which may be a pipe. "-" stands for standard input.
std::string read_input_file(const std::string& path);

}  // namespace cuzk
