// Standard base64 with padding (RFC 4648, section 4).
#pragma once

#include <string>

#include "base/bytes.h"
#include "base/thread_pool.h"

namespace cuzk {

std::string to_base64(ByteView bytes);

// Returns how many bytes `text` decodes to. This function and the next fail with kInvalidInput and
// a message that refers to the text as `name`.
size_t base64_size(std::string_view text, std::string_view name);
// Decodes `text` into `bytes`, which must have the size that base64_size gives.
void decode_base64(std::string_view text, std::string_view name, std::span<uint8_t> bytes,
                   ThreadPool& pool);

}  // namespace cuzk
