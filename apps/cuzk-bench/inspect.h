// `cuzk-bench inspect`, which says what a saved request holds and checks it. It needs no daemon.
#pragma once

#include <iosfwd>
#include <string>

namespace cuzk {

struct InspectFlags {
  std::string request_file;
  // Either both of these are set, or neither.
  std::string proof_file;
  std::string key_folder;
};

// Writes the report to `out`. If the request cannot be proved or the proof does not verify, it
// throws once the report is complete.
void inspect_request(const InspectFlags& flags, std::ostream& out);

}  // namespace cuzk
