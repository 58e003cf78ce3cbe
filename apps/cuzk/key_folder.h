// Keeps test keys from replacing other keys, or from mixing with the network's.
#pragma once

#include <filesystem>
#include <functional>

#include "base/bytes.h"

namespace cuzk {

// Creates the folders of `files` if need be. Fails with kInvalidInput if one of the files exists,
// or if a key file in `folder` or beside one of them starts with a verifying key that
// `is_published`.
void check_test_key_files(const std::filesystem::path& folder,
                          const std::vector<std::filesystem::path>& files,
                          const std::function<bool(ByteView vk_bytes)>& is_published);

}  // namespace cuzk
