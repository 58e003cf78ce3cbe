// Files that a command writes.
#pragma once

#include <string>
#include <vector>

namespace cuzk {

// Fails with kInvalidInput if writing one of `outputs` would replace one of `inputs`, a file in an
// input that is a folder, or another output. Links and other names of a file count as that file.
// Empty paths are skipped, and the input "-" stands for standard input.
void refuse_to_overwrite(const std::vector<std::string>& outputs,
                         const std::vector<std::string>& inputs);

}  // namespace cuzk
