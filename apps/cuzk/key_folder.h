// Keeps test keys from replacing other keys, or from mixing with the network's.
#pragma once

#include <filesystem>
#include <functional>

#include "base/bytes.h"

namespace cuzk {

// Checks that test keys may be written to `files`, and creates their folders if they are missing.
// Fails with kInvalidInput if one of the files exists, or if `folder` or one of their folders holds
// a key file whose verifying key satisfies `is_published`.
void check_test_key_files(const std::filesystem::path& folder,
                          const std::vector<std::filesystem::path>& files,
                          const std::function<bool(ByteView vk_bytes)>& is_published);

}  // namespace cuzk
