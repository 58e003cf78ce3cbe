// Vanilla proofs in bincode 1: little-endian integers, a u64 count before a list, a u32 tag before
// a variant. The circuit fixes every count, so the reader only compares a count with the expected
// one, and never allocates memory by it.
#pragma once

#include "filecoin/formats/refuse.h"
#include "filecoin/statement.h"
#include "filecoin/tree_shape.h"

namespace cuzk {

// Reads one element of `vanilla_proofs`. Every failure is an Error with code kInvalidInput that
// starts with the field last entered, such as "vanilla_proofs[3].inclusion_proofs[7]".
class BincodeReader {
 public:
  BincodeReader(const Request& request, size_t element)
      : bytes_(as_bytes(request.vanilla_proofs[element])), element_(element) {}

  // Sets the name that errors give to what is read next: `field`, or `field[item]` and `suffix`.
  void enter(std::string_view field, std::optional<size_t> item = {},
             std::string_view suffix = {}) {
    field_ = field;
    item_ = item;
    suffix_ = suffix;
  }

  uint64_t integer() { return load_little_endian<uint64_t>(take(sizeof(uint64_t))); }
  Fr scalar();
  // Reads a list's count, and fails unless it is `count`. `what` names the items, in the plural.
  void expect_count(size_t count, std::string_view what);
  MerklePath path(const TreeShape& tree);
  void expect_end();

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... cause) const {
    cuzk::refuse(name(), ": ", cause...);
  }

 private:
  const uint8_t* take(size_t count);
  std::string name() const;

  ByteView bytes_;
  size_t element_;
  size_t offset_ = 0;
  std::string_view field_;
  std::optional<size_t> item_;
  std::string_view suffix_;
};

class BincodeWriter {
 public:
  void integer(uint64_t value) { bytes_ += as_text(little_endian(value)); }
  void scalar(const Fr& value) { bytes_ += as_text(to_bytes(value)); }
  void path(const TreeShape& tree, const MerklePath& path);

  std::string finish() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

// The length of one element of `vanilla_proofs` for a PoSt or SnapDeals circuit.
size_t element_bytes(CircuitId id);

}  // namespace cuzk
