// Poseidon over Fr as Filecoin uses it: x^5, 8 full rounds, the state (tag, inputs...), and
// element 1 of the final state as the digest.
//
// The rounds are in the optimised form of the Poseidon paper's appendix B: constants are added
// after each S-box, and the partial rounds use sparse matrices. The digest is that of the plain
// form, but the values in between are not, and the circuits' variables are those values.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "math/field.h"

namespace cuzk {

enum class PoseidonTag : uint8_t {
  kMerkleTree,  // 2^arity - 1
  kRandomness,  // 2^40; SnapDeals derives its challenges and encoding factors with it.
};

// The plain form: each round adds `width` constants, applies the S-box, and multiplies by `mds`.
struct PoseidonDefinition {
  using Matrix = std::vector<std::vector<Fr>>;
  static constexpr size_t kFullRounds = 8;

  explicit PoseidonDefinition(size_t arity);

  size_t width;
  size_t partial_rounds;
  Matrix round_constants;  // By round.
  Matrix mds;
};

// The sum of a[i] b[i], for at most 12 pairs. It is reduced once, not once for each product.
Fr sum_of_products(const Fr* a, std::span<const Fr> b);

class Poseidon {
 public:
  static constexpr size_t kMaxWidth = 12;

  // The arity is 2, 8 or 11; with kRandomness, 2.
  static const Poseidon& get(size_t arity, PoseidonTag tag = PoseidonTag::kMerkleTree);

  size_t arity() const { return width_ - 1; }
  const Fr& tag() const { return tag_; }
  // How many times `run` calls sbox.
  size_t later_sboxes() const {
    return (PoseidonDefinition::kFullRounds - 1) * width_ + partial_.size();
  }
  Fr hash(std::span<const Fr> inputs) const;

  // The rounds, over any T with T + T and T * Fr.
  //   first(i, before, after) gives (input i + before)^5 + after
  //   sbox(x, after) gives x^5 + after
  //   constant(c) gives c as a T
  template <class T, class First, class Sbox, class Constant>
  T run(First first, Sbox sbox, Constant constant) const {
    constexpr size_t kHalf = PoseidonDefinition::kFullRounds / 2;
    State<T> state;
    state[0] = constant(tag_after_sbox_);
    for (size_t i = 1; i < width_; ++i) state[i] = first(i - 1, before_[i], after_full_[0][i]);
    for (size_t round = 1; round < 2 * kHalf; ++round) {
      mix(state, round == kHalf ? before_sparse_ : mds_);
      if (round == kHalf) run_partial_rounds(state, sbox);
      for (size_t i = 0; i < width_; ++i) state[i] = sbox(state[i], after_full_[round][i]);
    }
    return dot(state, mds_[1]);
  }

 private:
  using Matrix = PoseidonDefinition::Matrix;
  template <class T>
  using State = std::array<T, kMaxWidth>;

  // A partial round's matrix is the identity except for its first row and first column.
  struct PartialRound {
    Fr after;
    std::vector<Fr> first_row;
    std::vector<Fr> first_column;
  };

  Poseidon(size_t arity, const Fr& tag);
  void move_constants(const PoseidonDefinition& definition);
  void factor_matrices();

  static Fr dot(const State<Fr>& state, const std::vector<Fr>& row) {
    return sum_of_products(state.data(), row);
  }
  template <class T>
  T dot(const State<T>& state, const std::vector<Fr>& row) const {
    T sum = state[0] * row[0];
    for (size_t i = 1; i < width_; ++i) sum = sum + state[i] * row[i];
    return sum;
  }

  template <class T>
  void mix(State<T>& state, const Matrix& matrix) const {
    const State<T> old = state;
    for (size_t i = 0; i < width_; ++i) state[i] = dot(old, matrix[i]);
  }

  template <class T, class Sbox>
  void run_partial_rounds(State<T>& state, Sbox& sbox) const {
    for (const PartialRound& round : partial_) {
      const T head = state[0] = sbox(state[0], round.after);
      state[0] = dot(state, round.first_row);
      for (size_t i = 1; i < width_; ++i) state[i] = state[i] + head * round.first_column[i];
    }
  }

  size_t width_;
  Fr tag_;
  Fr tag_after_sbox_;
  std::vector<Fr> before_;  // Added before the first S-boxes.
  Matrix after_full_;  // Added after the S-boxes of each full round. The last round's are zero.
  Matrix mds_;
  Matrix before_sparse_;  // Takes the place of mds_ just before the partial rounds.
  std::vector<PartialRound> partial_;
};

}  // namespace cuzk
