// What this program was built from.
#pragma once

namespace cuzk {

// Its lines give the version, the commit, a hash of the sources, the compiler and CUDA.
extern const char* const kBuildDescription;

}  // namespace cuzk
