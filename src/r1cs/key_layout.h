// Where everything lies in the key files of a circuit. groth16/keys/key_file.cc describes them.
#pragma once

#include "r1cs/circuit.h"

namespace cuzk {

enum class KeyVector : uint8_t { kH, kL, kA, kB1, kB2 };
inline constexpr std::array kKeyVectors = {KeyVector::kH, KeyVector::kL, KeyVector::kA,
                                           KeyVector::kB1, KeyVector::kB2};

struct KeyLayout {
  static constexpr size_t kG1Bytes = 96;
  static constexpr size_t kG2Bytes = 192;
  static constexpr size_t kCountBytes = 4;
  // The size of the six points with which a verifying key starts.
  static constexpr size_t kFixedBytes = 3 * kG1Bytes + 3 * kG2Bytes;

  struct Section {
    const char* name;
    size_t count;
    size_t point_bytes;
    uint64_t offset;  // The first point's offset in the file. The count lies just before it.
  };

  explicit KeyLayout(const Circuit& circuit)
      : vk_bytes(kFixedBytes + kCountBytes + circuit.publics * kG1Bytes),
        params_bytes(vk_bytes),
        sections{{{"H", circuit.domain() - 1, kG1Bytes, 0},
                  {"L", circuit.privates, kG1Bytes, 0},
                  {"A", circuit.in_a.size(), kG1Bytes, 0},
                  {"B in G1", circuit.in_b.size(), kG1Bytes, 0},
                  {"B in G2", circuit.in_b.size(), kG2Bytes, 0}}} {
    for (Section& section : sections) {
      section.offset = params_bytes + kCountBytes;
      params_bytes = section.offset + section.count * section.point_bytes;
    }
  }

  const Section& operator[](KeyVector vector) const {
    return sections[static_cast<size_t>(vector)];
  }

  uint64_t vk_bytes;
  uint64_t params_bytes;
  std::array<Section, kKeyVectors.size()> sections;
};

}  // namespace cuzk
