// Merkle paths, with the rows of storage-proofs-core's `por` and `insertion`.
#pragma once

#include "gadgets/poseidon.h"
#include "gadgets/sha256.h"

namespace cuzk {

enum class TreeHash : uint8_t { kSha256, kPoseidon };

struct PathShape {
  TreeHash hash;
  std::span<const uint32_t> arities;  // From the leaves up; each is 2 or 8.
};

// Returns a parent's eight children: the seven siblings, with `node` inserted at the three-bit
// index.
template <class B>
std::vector<Num> insert_among_seven(B& b, const Num& node, std::span<const Bit> index,
                                    std::span<const Num> siblings) {
  const Bit first = and_bits(b, !index[0], !index[1]);
  const Bit last = and_bits(b, index[0], index[1]);
  std::vector<Num> children(8);
  for (size_t at = 0; at < 8; ++at) {
    // `near` is this child's value if the index lies in the same half as the child.
    Num near;
    if (at % 4 == 0) near = pick(b, first, node, siblings[at]);
    if (at % 4 == 1)
      near = pick(b, index[1], siblings[at], pick(b, index[0], node, siblings[at - 1]));
    if (at % 4 == 2)
      near = pick(b, index[1], pick(b, index[0], siblings[at], node), siblings[at - 1]);
    if (at % 4 == 3) near = pick(b, last, node, siblings[at - 1]);
    children[at] =
        at < 4 ? pick(b, index[2], siblings[at], near) : pick(b, index[2], near, siblings[at - 1]);
  }
  return children;
}

template <class B>
Num parent_of(B& b, TreeHash hash, const Num& node, std::span<const Bit> index,
              std::span<const Num> siblings) {
  const std::vector<Num> children =
      index.size() == 3
          ? insert_among_seven(b, node, index, siblings)
          : std::vector{pick(b, index[0], siblings[0], node), pick(b, index[0], node, siblings[0])};
  return hash == TreeHash::kSha256 ? sha256_of_nums(b, children) : poseidon(b, children);
}

// Runs `body`, which follows a path. A whole Poseidon path is recorded as one deferrable template.
// A SHA-256 path has too many rows for that, so it is run directly.
template <class B, class Inputs, class Body>
auto path_template(B& b, const PathShape& tree, std::string name, const Inputs& inputs,
                   const Body& body) {
  if (tree.hash == TreeHash::kSha256) return body();
  for (const uint32_t arity : tree.arities) name += static_cast<char>('0' + arity);
  return b.deferrable(name, inputs, body);
}

// Returns the root that a leaf and its path hash to. The index bits and siblings become variables
// level by level, and the index becomes a public variable.
template <class B>
Num open_path(B& b, const PathShape& tree, const Num& leaf, uint64_t index,
              std::span<const Fr> siblings) {
  const auto [root, index_bits] = path_template(b, tree, "open path ", leaf, [&] {
    std::pair<Num, std::vector<Bit>> result(leaf, {});
    auto& [node, bits] = result;
    for (const uint32_t arity : tree.arities) {
      const std::vector<Bit> digit = make_bits(b, index >> bits.size(), std::countr_zero(arity));
      bits.insert(bits.end(), digit.begin(), digit.end());
      node = parent_of(b, tree.hash, node, digit, make_nums(b, siblings.first(arity - 1)));
      siblings = siblings.subspan(arity - 1);
    }
    return result;
  });
  pack_public(b, index_bits);
  return root;
}

// Like `open_path`, for index bits and siblings that are already variables. It makes nothing
// public.
template <class B>
Num follow_path(B& b, const PathShape& tree, const Num& leaf, std::span<const Bit> index,
                std::span<const Num> siblings) {
  return path_template(b, tree, "follow path ", std::tie(leaf, index, siblings), [&] {
    Num node = leaf;
    size_t bits_used = 0;
    size_t siblings_used = 0;
    for (const uint32_t arity : tree.arities) {
      const size_t width = std::countr_zero(arity);
      node = parent_of(b, tree.hash, node, index.subspan(bits_used, width),
                       siblings.subspan(siblings_used, arity - 1));
      bits_used += width;
      siblings_used += arity - 1;
    }
    return node;
  });
}

}  // namespace cuzk
