// Keeps test keys from replacing other keys, or from mixing with the network's.
#pragma once

#include <filesystem>
#include <functional>

#include "base/bytes.h"

namespace cuzk {

// Creates the folder of `stem` if need be. Fails with kInvalidInput if `<stem>.params` or
// `<stem>.vk` exists, or if any key file there starts with a verifying key that `is_published`.
void prepare_test_key_folder(const std::filesystem::path& stem,
                             const std::function<bool(ByteView vk_bytes)>& is_published);

}  // namespace cuzk
