// The file that holds a prepared key's H and L. prepared_file.cc has the layout.
#pragma once

#include <atomic>

#include "base/thread_pool.h"
#include "groth16/keys/key_file.h"
#include "r1cs/row_shifts.h"

namespace cuzk {

// Identifies the key and the circuit for which a prepared file was made.
struct KeyIdentity {
  static KeyIdentity of(const Circuit& circuit, const VerifyingKey& vk, ThreadPool& pool,
                        const std::stop_token& stop = {});

  Bytes32 key;      // The SHA-256 of the `.vk` file.
  Bytes32 circuit;  // The SHA-256 of the fingerprints of A, B and C.
};

struct PreparedLayout {
  static constexpr uint32_t kVersion = 2;
  static constexpr size_t kHeaderBytes = 128;
  static constexpr size_t kBlockPoints = size_t{1} << 16;  // Each block has a digest.

  explicit PreparedLayout(const Circuit& circuit)
      : rows(circuit.rows), variables(circuit.variables()) {}

  size_t count(KeyVector vector) const { return vector == KeyVector::kH ? rows : variables; }
  uint64_t offset(KeyVector vector, size_t point) const {
    return kHeaderBytes + ((vector == KeyVector::kH ? 0 : rows) + point) * KeyLayout::kG1Bytes;
  }
  // Blocks are numbered through H, then through L.
  size_t first_block(KeyVector vector) const {
    return vector == KeyVector::kH ? 0 : divide_up(rows, kBlockPoints);
  }
  size_t blocks() const { return first_block(KeyVector::kL) + divide_up(variables, kBlockPoints); }
  uint64_t digests_offset() const { return offset(KeyVector::kL, variables); }
  // The shifts fill the rest of the file. Version 1 has none.
  uint64_t shifts_offset() const { return digests_offset() + blocks() * sizeof(Bytes32); }

  size_t rows;
  size_t variables;
};

// Whatever is wrong with the file is an Error with code kKey that names it.
class PreparedFile {
 public:
  // Opens the file and checks everything but its points, which `read` checks.
  PreparedFile(const std::filesystem::path& path, const Circuit& circuit,
               const KeyIdentity& identity);

  const std::filesystem::path& path() const { return file_.path(); }
  bool is_altered() const { return file_.is_altered(); }
  const PreparedLayout& layout() const { return layout_; }
  const RowShifts& shifts() const { return shifts_; }
  // The checksum covers the whole contents, so two files with the same checksum are equal.
  const Bytes32& checksum() const { return checksum_; }

  // Each block is checked against its digest when it is first read. That costs a second read,
  // unless the range covers the whole block.
  void read(KeyVector vector, size_t first, std::span<uint8_t> bytes,
            Stores stores = Stores::kCached) const;

 private:
  void check_block(KeyVector vector, Range block, ByteView bytes) const;

  File file_;
  PreparedLayout layout_;
  Bytes32 checksum_{};
  Bytes digests_;
  RowShifts shifts_;
  mutable std::vector<std::atomic<bool>> checked_;
};

// Completes a prepared file whose encoded points have been written, by adding its header, its
// blocks' digests and its shifts. Returns its checksum.
Bytes32 seal_prepared_file(const File& file, const PreparedLayout& layout,
                           const KeyIdentity& identity, const RowShifts& shifts, ThreadPool& pool);

}  // namespace cuzk
