#include "filecoin/formats/bincode.h"

#include <algorithm>

namespace cuzk {
namespace {

constexpr size_t kInteger = sizeof(uint64_t);
constexpr size_t kScalar = sizeof(Bytes32);

size_t path_bytes(const TreeShape& tree) {
  size_t bytes = sizeof(uint32_t) + (2 + tree.siblings) * kScalar;
  for (const auto& part : tree.parts) bytes += (1 + 2 * part.size()) * kInteger;
  return bytes;
}

}  // namespace

Fr BincodeReader::scalar() {
  Bytes32 bytes;
  std::copy_n(take(kScalar), kScalar, bytes.begin());
  const std::optional<Fr> value = fr_from_bytes(bytes);
  if (!value) refuse("the value at byte ", offset_ - kScalar, " ", kOutsideField);
  return *value;
}

void BincodeReader::expect_count(size_t count, std::string_view what) {
  const uint64_t found = integer();
  if (found != count) {
    refuse("the count at byte ", offset_ - kInteger, " says ", found, " ", what, ", not ", count);
  }
}

// A path of one part (tag 0) starts with its root and leaf. A path of more parts ends with them.
MerklePath BincodeReader::path(const TreeShape& tree) {
  const auto tag = load_little_endian<uint32_t>(take(sizeof(uint32_t)));
  if (tag != tree.parts.size() - 1) {
    refuse("has the variant tag ", tag, ", not ", tree.parts.size() - 1, " (", tree.variant(), ")");
  }
  MerklePath path;
  const auto read_ends = [&] {
    path.root = scalar();
    path.leaf = scalar();
  };
  if (tag == 0) read_ends();
  path.siblings.reserve(tree.siblings);
  uint64_t weight = 1;
  for (const auto& part : tree.parts) {
    expect_count(part.size(), "levels");
    for (const uint32_t arity : part) {
      expect_count(arity - 1, "siblings");
      for (size_t i = 1; i < arity; ++i) path.siblings.push_back(scalar());
      const uint64_t position = integer();
      if (position >= arity) {
        refuse("the index at byte ", offset_ - kInteger, " is ", position, ", not below ", arity);
      }
      path.index += position * weight;
      weight *= arity;
    }
  }
  if (tag != 0) read_ends();
  return path;
}

void BincodeReader::expect_end() {
  enter({});
  if (offset_ != bytes_.size()) refuse("has ", bytes_.size() - offset_, " bytes after its end");
}

const uint8_t* BincodeReader::take(size_t count) {
  if (count > bytes_.size() - offset_) refuse("is cut short after ", bytes_.size(), " bytes");
  offset_ += count;
  return &bytes_[offset_ - count];
}

std::string BincodeReader::name() const {
  return concat("vanilla_proofs[", element_, "]", field_.empty() ? "" : ".", field_,
                item_ ? concat("[", *item_, "]") : "", suffix_);
}

void BincodeWriter::path(const TreeShape& tree, const MerklePath& path) {
  const auto tag = static_cast<uint32_t>(tree.parts.size() - 1);
  bytes_ += as_text(little_endian(tag));
  const auto write_ends = [&] {
    scalar(path.root);
    scalar(path.leaf);
  };
  if (tag == 0) write_ends();
  auto sibling = path.siblings.begin();
  uint64_t index = path.index;
  for (const auto& part : tree.parts) {
    integer(part.size());
    for (const uint32_t arity : part) {
      integer(arity - 1);
      for (size_t i = 1; i < arity; ++i) scalar(*sibling++);
      integer(index % arity);
      index /= arity;
    }
  }
  if (tag != 0) write_ends();
}

size_t element_bytes(CircuitId id) {
  const Shape& shape = shape_of(id);
  const size_t replica = path_bytes(TreeShape::of_replica(id));
  if (id.kind == ProofKind::kSnap) {
    const size_t challenge = 2 * replica + path_bytes(TreeShape::of_data(id));
    return 2 * kInteger + (1 + shape.apex_leaves) * kScalar + shape.challenges * challenge;
  }
  const size_t paths = id.kind == ProofKind::kWindow ? shape.challenges : shape.slots;
  return 3 * (kInteger + kScalar) + paths * replica;
}

}  // namespace cuzk
