// When each stage of some proofs ran, in the Trace Event Format that Perfetto opens.
#pragma once

#include "cuzk-bench/record.h"

namespace cuzk {

std::string trace_json(std::span<const TimedAnswer> answers);

}  // namespace cuzk
