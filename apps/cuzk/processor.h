// `cuzk processor`: damocles's child process, bound to a daemon's gRPC API and to the standard
// streams.
#pragma once

#include <optional>
#include <string>

namespace cuzk {

struct ProcessorFlags {
  std::string stage;
  std::string address;
  std::optional<std::string> read_timeout;  // It is a time such as "2m".
};

// Returns at the end of standard input.
void run_processor_command(const ProcessorFlags& flags);

}  // namespace cuzk
