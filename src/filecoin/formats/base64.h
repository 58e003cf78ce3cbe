// Standard base64 with padding (RFC 4648, section 4).
#pragma once

#include <string>

#include "base/bytes.h"
#include "base/thread_pool.h"

namespace cuzk {

std::string to_base64(ByteView bytes);

// How many bytes `text` decodes to. `name` is for messages; both fail with kInvalidInput.
size_t base64_size(std::string_view text, std::string_view name);
// `bytes` must have that size.
void decode_base64(std::string_view text, std::string_view name, std::span<uint8_t> bytes,
                   ThreadPool& pool);

}  // namespace cuzk
