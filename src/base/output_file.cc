#include "base/output_file.h"

#include <filesystem>

#include "base/error.h"

namespace cuzk {
namespace {

namespace fs = std::filesystem;

// Writing to a device such as /dev/null, or to a pipe, replaces nothing.
bool is_same_file(const fs::path& output, const fs::path& other) {
  std::error_code error;
  if (!exists(output, error)) {
    const fs::path place = weakly_canonical(absolute(output), error);
    return !error && place == weakly_canonical(absolute(other), error);
  }
  return is_regular_file(output, error) && equivalent(output, other, error);
}

std::vector<fs::path> files_of(const std::string& input) {
  std::vector<fs::path> files = {input == "-" ? "/dev/stdin" : input};
  std::error_code no_folder;
  for (const auto& entry : fs::directory_iterator(files[0], no_folder)) files.push_back(entry);
  return files;
}

}  // namespace

void refuse_to_overwrite(const std::vector<std::string>& outputs,
                         const std::vector<std::string>& inputs) {
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    if (output->empty()) continue;
    const auto refuse = [&](const fs::path& other, const char* role) {
      require(other.empty() || !is_same_file(*output, other), ErrorCode::kInvalidInput, "writing ",
              *output, " would overwrite the ", role, ' ', other.string(), "; name another file");
    };
    for (const std::string& input : inputs) {
      for (const fs::path& file : files_of(input)) refuse(file, "input");
    }
    for (auto other = outputs.begin(); other != output; ++other) refuse(*other, "other output");
  }
}

}  // namespace cuzk
