#include "base/hash.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <algorithm>
#include <memory>

#include "base/error.h"

namespace cuzk {
namespace {

template <auto Free, class T>
auto own(T* object) {
  require(object != nullptr, ErrorCode::kInternal, "OpenSSL lacks an algorithm or memory");
  return std::unique_ptr<T, decltype(Free)>(object, Free);
}

void check(int result) { require(result == 1, ErrorCode::kInternal, "an OpenSSL call failed"); }

// Hashes a message that comes in pieces: feed(add) must call add on each piece in order.
template <size_t Size, class Feed>
std::array<uint8_t, Size> digest_of(const EVP_MD* algorithm, const Feed& feed) {
  const auto context = own<EVP_MD_CTX_free>(EVP_MD_CTX_new());
  check(EVP_DigestInit_ex(context.get(), algorithm, nullptr));
  feed([&](ByteView piece) { check(EVP_DigestUpdate(context.get(), piece.data(), piece.size())); });
  std::array<uint8_t, Size> result{};
  check(EVP_DigestFinal_ex(context.get(), result.data(), nullptr));
  return result;
}

template <size_t Size>
std::array<uint8_t, Size> digest(const EVP_MD* algorithm, std::initializer_list<ByteView> parts) {
  return digest_of<Size>(algorithm, [&](const auto& add) { std::ranges::for_each(parts, add); });
}

}  // namespace

// Looking an algorithm up costs more than a short hash, so each is fetched once and kept.

Bytes32 sha256(std::initializer_list<ByteView> parts) {
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  return digest<32>(algorithm, parts);
}

std::array<uint8_t, 64> blake2b512(std::initializer_list<ByteView> parts) {
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "BLAKE2B-512", nullptr);
  return digest<64>(algorithm, parts);
}

std::array<uint8_t, 64> blake2b512_of_pieces(const std::function<ByteView()>& next) {
  return digest_of<64>(EVP_blake2b512(), [&](const auto& add) {
    for (ByteView piece = next(); !piece.empty(); piece = next()) add(piece);
  });
}

Bytes32 keyed_blake2b256(ByteView key, std::initializer_list<ByteView> parts) {
  const auto algorithm = own<EVP_MAC_free>(EVP_MAC_fetch(nullptr, "BLAKE2BMAC", nullptr));
  const auto context = own<EVP_MAC_CTX_free>(EVP_MAC_CTX_new(algorithm.get()));
  Bytes32 result{};
  size_t size = result.size();
  const std::array settings = {OSSL_PARAM_construct_size_t(OSSL_MAC_PARAM_SIZE, &size),
                               OSSL_PARAM_construct_end()};
  check(EVP_MAC_init(context.get(), key.data(), key.size(), settings.data()));
  for (const ByteView part : parts) check(EVP_MAC_update(context.get(), part.data(), part.size()));
  check(EVP_MAC_final(context.get(), result.data(), &size, result.size()));
  return result;
}

Bytes chacha20_stream(const Bytes32& key, const std::array<uint8_t, 12>& nonce, uint64_t offset,
                      size_t count) {
  constexpr size_t kBlock = 64;
  // OpenSSL takes the first block's number and the nonce as one 16-byte value.
  std::array<uint8_t, 16> start{};
  std::ranges::copy(little_endian(static_cast<uint32_t>(offset / kBlock)), start.begin());
  std::ranges::copy(nonce, start.begin() + 4);

  const auto context = own<EVP_CIPHER_CTX_free>(EVP_CIPHER_CTX_new());
  check(EVP_EncryptInit_ex(context.get(), EVP_chacha20(), nullptr, key.data(), start.data()));
  Bytes stream(offset % kBlock + count);
  int written = 0;
  check(EVP_EncryptUpdate(context.get(), stream.data(), &written, stream.data(),
                          static_cast<int>(stream.size())));
  return {stream.end() - static_cast<ptrdiff_t>(count), stream.end()};
}

void fill_from_system_random(std::span<uint8_t> bytes) {
  check(RAND_priv_bytes(bytes.data(), static_cast<int>(bytes.size())));
}

}  // namespace cuzk
