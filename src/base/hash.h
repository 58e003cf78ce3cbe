// Hashes, a stream cipher and system randomness, from OpenSSL.
#pragma once

#include <functional>
#include <initializer_list>

#include "base/bytes.h"

namespace cuzk {

// These functions hash the concatenation of their parts.
Bytes32 sha256(std::initializer_list<ByteView> parts);
std::array<uint8_t, 64> blake2b512(std::initializer_list<ByteView> parts);
// Hashes the pieces that `next` returns, until it returns an empty one.
std::array<uint8_t, 64> blake2b512_of_pieces(const std::function<ByteView()>& next);
// BLAKE2b in its keyed mode, with a digest length of 32. The key has at most 64 bytes.
Bytes32 keyed_blake2b256(ByteView key, std::initializer_list<ByteView> parts);

// `count` bytes of the ChaCha20 key stream (RFC 8439, from block 0), starting at byte `offset`.
Bytes chacha20_stream(const Bytes32& key, const std::array<uint8_t, 12>& nonce, uint64_t offset,
                      size_t count);

void fill_from_system_random(std::span<uint8_t> bytes);

}  // namespace cuzk
