#include "sectors/encoder.h"

#include <bit>

#include "base/error.h"
#include "base/hash.h"
#include "math/field.h"
#include "sectors/node_io.h"

namespace cuzk {
namespace {

// A sum is the same in Montgomery form and in plain form, so a node is used as an Fr as it is
// stored. That saves three multiplications for each node.
Fr unconverted(const StoredNode& node) { return std::bit_cast<Fr>(node); }

bool is_in_field(const StoredNode& node) {
  // The data has two zero bits at the top of each node, so the first test nearly always decides.
  return node.back() < 0x40 || Fr::is_reduced(std::bit_cast<Fr::Words>(node));
}

StoredNode plus(const StoredNode& a, const StoredNode& b) {
  return std::bit_cast<StoredNode>(unconverted(a) + unconverted(b));
}

StoredNode minus(const StoredNode& a, const StoredNode& b) {
  return std::bit_cast<StoredNode>(unconverted(a) - unconverted(b));
}

bool equal(const StoredNode& a, const StoredNode& b) {
  using Limbs = std::array<uint64_t, 4>;
  const auto x = std::bit_cast<Limbs>(a);
  const auto y = std::bit_cast<Limbs>(b);
  return ((x[0] ^ y[0]) | (x[1] ^ y[1]) | (x[2] ^ y[2]) | (x[3] ^ y[3])) == 0;
}

// This is hash_data_node for nodes that may be outside the field.
StoredNode parent_in_tree_d(const StoredNode& left, const StoredNode& right) {
  StoredNode parent = sha256({left, right});
  parent.back() &= 0x3f;
  return parent;
}

StoredNode root_in_tree_d(std::vector<StoredNode> row) {
  for (size_t count = row.size() / 2; count > 0; count /= 2) {
    for (size_t i = 0; i < count; ++i) row[i] = parent_in_tree_d(row[2 * i], row[2 * i + 1]);
  }
  return row[0];
}

// The nodes of one piece in each file.
struct EncodingPiece {
  uint64_t first;
  std::span<StoredNode> leaves;
  std::span<const StoredNode> sealed;
  std::span<const StoredNode> labels;

  // Fills `replica` from the leaves. Returns false if the sealed file disagrees with any of them.
  bool encode_into(std::span<StoredNode> replica) const {
    bool all_agree = true;
    for (size_t i = 0; i < leaves.size(); ++i) {
      replica[i] = plus(leaves[i], labels[i]);
      all_agree &= agrees(i, replica[i]);
    }
    return all_agree;
  }
  bool agrees(size_t i, const StoredNode& encoded) const {
    return is_in_field(leaves[i]) && (equal(sealed[i], leaves[i]) || equal(sealed[i], encoded));
  }
};

}  // namespace

// Finds the true data of a piece in which the two files disagree, and puts it in place of the
// leaves. It goes down from comm_d, so each hash that it compares with is known to be right.
class Encoder::Dispute {
 public:
  Dispute(Encoder& encoder, const EncodingPiece& piece) : encoder_(encoder), piece_(piece) {
    for (size_t i = 0; i < piece.leaves.size(); ++i) {
      is_disputed_.push_back(!piece.agrees(i, plus(piece.leaves[i], piece.labels[i])));
    }
  }

  void settle() {
    StoredNode node = encoder_.comm_d_;
    for (uint64_t span = encoder_.nodes_; span > piece_.leaves.size(); span /= 2) {
      node = children_of(node, piece_.first / span * span, span)[piece_.first / (span / 2) % 2];
    }
    settle({0, piece_.leaves.size()}, node);
  }

 private:
  enum class Source : uint8_t { kLeaves, kSealedAsData, kSealedAsReplica };

  // `node` is the true node above the leaves of `range`.
  void settle(Range range, const StoredNode& node) {
    const size_t disputed =
        std::count(is_disputed_.begin() + range.begin, is_disputed_.begin() + range.end, true);
    if (disputed == 0) return;
    for (const Source source : {Source::kLeaves, Source::kSealedAsData, Source::kSealedAsReplica}) {
      const std::vector<StoredNode> data = data_from(source, range);
      if (root_in_tree_d(data) != node || !std::ranges::all_of(data, is_in_field)) continue;
      std::ranges::copy(data, &piece_.leaves[range.begin]);
      (source == Source::kLeaves ? encoder_.wrong_in_sealed_file_ : encoder_.wrong_in_tree_d_) +=
          disputed;
      return;
    }
    // Each half may have a different answer.
    if (range.size() == 1) fail_to_settle();
    const auto children = children_of(node, piece_.first + range.begin, range.size());
    const size_t middle = range.begin + range.size() / 2;
    settle({range.begin, middle}, children[0]);
    settle({middle, range.end}, children[1]);
  }

  std::vector<StoredNode> data_from(Source source, Range range) const {
    std::vector<StoredNode> data;
    for (size_t i = range.begin; i < range.end; ++i) {
      if (source == Source::kLeaves || !is_disputed_[i]) {
        data.push_back(piece_.leaves[i]);
      } else if (source == Source::kSealedAsData) {
        data.push_back(piece_.sealed[i]);
      } else {
        data.push_back(minus(piece_.sealed[i], piece_.labels[i]));
      }
    }
    return data;
  }

  // Reads and checks the children of `node`, which is above `span` leaves from `first` on.
  std::array<StoredNode, 2> children_of(const StoredNode& node, uint64_t first,
                                        uint64_t span) const {
    const uint64_t row_start = 2 * (encoder_.nodes_ - encoder_.nodes_ / (span / 2));
    std::array<StoredNode, 2> children;
    load_nodes(encoder_.tree_d_, row_start + first / (span / 2), children);
    if (parent_in_tree_d(children[0], children[1]) != node) fail_to_settle();
    return children;
  }

  [[noreturn]] void fail_to_settle() const {
    const size_t index = std::ranges::find(is_disputed_, true) - is_disputed_.begin();
    fail(ErrorCode::kIo, encoder_.sealed_.path().string(), " and ",
         encoder_.tree_d_.path().string(), " disagree from byte ",
         (piece_.first + index) * kNodeBytes,
         " on, and neither can be shown to hold the data of comm_d there; that part of the sealed "
         "file was left as it is");
  }

  Encoder& encoder_;
  const EncodingPiece& piece_;
  std::vector<bool> is_disputed_;
};

void Encoder::encode(LaneWorker& worker, uint64_t first, std::span<const StoredNode> labels) {
  const std::span leaves = std::span(worker.scratch).first(labels.size());
  const std::span sealed = std::span(worker.scratch).subspan(labels.size(), labels.size());
  const std::span replica = worker.lane->input().first(labels.size());
  worker.timed("reading", [&] {
    load_nodes(tree_d_, first, leaves);
    load_nodes(sealed_, first, sealed);
  });
  worker.timed("encoding", [&] {
    const EncodingPiece piece{first, leaves, sealed, labels};
    if (piece.encode_into(replica)) return;
    Dispute(*this, piece).settle();
    piece.encode_into(replica);
  });
  // Nodes that look encoded are written too. After a failed flush, they may be only in memory.
  worker.timed("writing the replica", [&] { store_nodes(sealed_, first, replica); });
}

}  // namespace cuzk
