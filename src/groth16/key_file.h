// Reads the `.vk` and `.params` files of bellperson. docs/keys.md has the layout.
// Whatever is wrong with a file is an Error with code kKey that names it.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "base/file.h"
#include "math/point.h"

namespace cuzk {

struct Circuit;

struct VerifyingKey {
  G1Affine alpha_g1;
  G1Affine beta_g1;
  G2Affine beta_g2;
  G2Affine gamma_g2;
  G1Affine delta_g1;
  G2Affine delta_g2;
  std::vector<G1Affine> ic;  // One a public variable, the constant one first.

  // `name` is for messages.
  static VerifyingKey parse(ByteView bytes, const std::string& name);
  Bytes serialize() const;
};

// The contents of a `.vk` file, unparsed. One too large to be a key is refused unread.
std::string read_vk_bytes(const std::filesystem::path& path);
// The verifying key with which a `.params` file starts, likewise. A `.vk` file gives itself.
std::string read_leading_vk_bytes(const std::filesystem::path& path);

enum class KeyVector : uint8_t { kH, kL, kA, kB1, kB2 };
constexpr std::array kKeyVectors = {KeyVector::kH, KeyVector::kL, KeyVector::kA, KeyVector::kB1,
                                    KeyVector::kB2};

// Where everything lies in the `.params` file of a circuit.
struct KeyLayout {
  struct Section {
    const char* name;
    uint64_t offset;  // Of the first point; the count is in the four bytes before.
    size_t count;
    size_t point_bytes;
  };

  explicit KeyLayout(const Circuit& circuit);
  const Section& operator[](KeyVector vector) const {
    return sections[static_cast<size_t>(vector)];
  }

  uint64_t vk_bytes;
  uint64_t params_bytes;
  std::array<Section, kKeyVectors.size()> sections{};
};

// An open `.params` file whose header and lengths are those of its circuit and its `.vk`.
class KeyFile {
 public:
  KeyFile(const std::filesystem::path& path, std::shared_ptr<const Circuit> circuit,
          const VerifyingKey& vk);

  const Circuit& circuit() const { return *circuit_; }
  const KeyLayout& layout() const { return layout_; }

  // Reads points from number `first` on, still encoded. Any number of threads may call it.
  void read(KeyVector vector, size_t first, std::span<uint8_t> bytes) const;
  // For a backend that could not decode that point.
  [[noreturn]] void fail_on_point(KeyVector vector, size_t index) const;

 private:
  File file_;
  std::shared_ptr<const Circuit> circuit_;
  KeyLayout layout_;
};

}  // namespace cuzk
