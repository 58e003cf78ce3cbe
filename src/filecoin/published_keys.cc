#include "filecoin/published_keys.h"

#include <algorithm>

#include "base/hash.h"

namespace cuzk {
namespace {

using enum ProofKind;
using enum SectorSize;

// From parameters.json of rust-fil-proofs 19.1.0.
constexpr std::array<PublishedKey, kProofKinds.size() * kSectorSizes.size()> kPublishedKeys = {{
    {{kPorep, k2KiB}, "dc1ade9929ade1708238f155343044ac", "434fb1338ecfaf0f59256f30dde4968f"},
    {{kPorep, k8MiB}, "b687beb9adbd9dabe265a7e3620813e4", "09e612e4eeb7a0eb95679a88404f960c"},
    {{kPorep, k512MiB}, "065179da19fbe515507267677f02823e", "6c77597eb91ab936c1cef4cf19eba1b3"},
    {{kPorep, k32GiB}, "0c7b4aac1c40fdb7eb82bc355b41addf", "6a388072a518cf46ebd661f5cc46900a"},
    {{kPorep, k64GiB}, "a89884252c04c298d0b3c81bfd884164", "1801f8a6e1b00bceb00cc27314bb5ce3"},
    {{kSnap, k2KiB}, "eadad9784969890d30f2749708c79771", "311f92a3e75036ced01b1c0025f1fa0c"},
    {{kSnap, k8MiB}, "abd80269054d391a734febdac0d2e687", "5aedd2cf3e5c0a15623d56a1b43110ad"},
    {{kSnap, k512MiB}, "994c5b7d450ca9da348c910689f2dc7f", "c3ad7bb549470b82ad52ed070aebb4f4"},
    {{kSnap, k32GiB}, "3a6941983754737fde880d29c7094905", "1b3cfd761a961543f9eb273e435a06a2"},
    {{kSnap, k64GiB}, "80e366df2f1011953c2d01c7b7c9ee8e", "1a392e7b759fb18e036c7559b5ece816"},
    {{kWindow, k2KiB}, "0e0958009936b9d5e515ec97b8cb792d", "7610b9f82bfc88405b7a832b651ce2f6"},
    {{kWindow, k8MiB}, "34d4feeacd9abf788d69ef1bb4d8fd00", "c49499bb76a0762884896f9683403f55"},
    {{kWindow, k512MiB}, "4dae975de4f011f101f5a2f86d1daaba", "1a7d4a9c8a502a497ed92a54366af33f"},
    {{kWindow, k32GiB}, "0f8ec542485568fa3468c066e9fed82b", "2cf49eb26f1fee94c85781a390ddb4c8"},
    {{kWindow, k64GiB}, "59d2bf1857adc59a4f08fcf2afaa916b", "3810b7780ac0e299b22ae70f1f94c9bc"},
    {{kWinning, k2KiB}, "ffd79788d614d27919ae5bd2d94eacb6", "82c88066be968bb550a05e30ff6c2413"},
    {{kWinning, k8MiB}, "79ebb55f56fda427743e35053edad8fc", "700171ecf7334e3199437c930676af82"},
    {{kWinning, k512MiB}, "bd2cd62f65c1ab84f19ca27e97b7c731", "827359440349fe8f5a016e7598993b79"},
    {{kWinning, k32GiB}, "fc02943678dd119e69e7fab8420e8819", "d84f79a16fe40e9e25a36e2107bb1ba0"},
    {{kWinning, k64GiB}, "6d3789148fb6466d07ee1e24d6292fd6", "2170a91ad5bae22ea61f2ea766630322"},
}};

}  // namespace

std::span<const PublishedKey> published_keys() { return kPublishedKeys; }

const PublishedKey& published_key(CircuitId id) {
  return *std::ranges::find(kPublishedKeys, id, &PublishedKey::id);
}

std::string key_digest(ByteView file) {
  const auto digest = blake2b512({file});
  return to_hex(ByteView(digest).first(16));
}

bool is_published_vk(CircuitId id, ByteView vk_bytes) {
  return key_digest(vk_bytes) == published_key(id).vk_digest;
}

bool is_being_downloaded(const std::filesystem::path& file) {
  std::error_code ignored;
  return std::filesystem::exists(file.string() + ".aria2", ignored);
}

std::filesystem::path fetching_path(const std::filesystem::path& file) {
  return file.string() + ".fetching";
}

bool is_any_published_vk(ByteView vk_bytes) {
  return std::ranges::count(kPublishedKeys, key_digest(vk_bytes), &PublishedKey::vk_digest) != 0;
}

}  // namespace cuzk
