// Reads the `.vk` and `.params` files of bellperson. key_file.cc has the layout.
// Whatever is wrong with a file is an Error with code kKey that names it.
#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "base/file.h"
#include "math/point.h"
#include "r1cs/key_layout.h"

namespace cuzk {

class PreparedFile;
class RowShifts;

struct VerifyingKey {
  G1Affine alpha_g1;
  G1Affine beta_g1;
  G2Affine beta_g2;
  G2Affine gamma_g2;
  G1Affine delta_g1;
  G2Affine delta_g2;
  std::vector<G1Affine> ic;  // A point for each public variable, the constant one first.

  // Error messages refer to the bytes as `name`.
  static VerifyingKey parse(ByteView bytes, const std::string& name);
  Bytes serialize() const;
};

// Reads a `.vk` file without parsing it. A file too large to be a key is refused before it is read.
std::string read_vk_bytes(const std::filesystem::path& path);
// Reads the verifying key with which a `.params` file starts, without parsing it and with the same
// limit on its size. It also works on a `.vk` file.
std::string read_leading_vk_bytes(const std::filesystem::path& path);

// Lets a watchdog tell a thread that waits for the disk from one that waits for a hung card.
struct ReadCounts {
  std::atomic<uint64_t> begun = 0;
  std::atomic<uint64_t> ended = 0;
};

inline bool is_changed_by_preparing(KeyVector vector) {
  return vector == KeyVector::kH || vector == KeyVector::kL;
}
// How many points a vector has in the circuit's published or prepared key.
size_t count_points(const Circuit& circuit, bool is_prepared, KeyVector vector);

// An open `.params` file whose header and lengths are those of its circuit and its `.vk`.
class KeyFile {
 public:
  // If a prepared file is given, H and L are read from it. H then has a point for each row, and L
  // has one for each variable.
  KeyFile(const std::filesystem::path& path, std::shared_ptr<const Circuit> circuit,
          const VerifyingKey& vk, std::shared_ptr<const PreparedFile> prepared = nullptr);

  // A view of the same open files, whose calls of `read` are counted.
  std::shared_ptr<const KeyFile> counted_in(std::shared_ptr<ReadCounts> counts) const;
  // An address that a KeyFile shares with its views, and with no other existing KeyFile.
  const void* identity() const { return file_.get(); }

  const Circuit& circuit() const { return *circuit_; }
  const KeyLayout& layout() const { return layout_; }
  bool is_prepared() const { return prepared_ != nullptr; }
  // Those of the prepared file. They have no runs if there is none.
  const RowShifts& shifts() const;
  // The path of the `.params` or the prepared file, if it has been written to since it was opened.
  std::optional<std::filesystem::path> altered_file() const;

  size_t count(KeyVector vector) const { return count_points(*circuit_, is_prepared(), vector); }
  // The variable that L's first point belongs to.
  size_t first_in_l() const { return is_prepared() ? 0 : circuit_->publics; }
  // No vector of a sound `.params` file holds the identity, but a prepared one may.
  bool may_hold_identity(KeyVector vector) const { return comes_prepared(vector); }

  // Reads points from number `first` on, still encoded. Any number of threads may call it.
  void read(KeyVector vector, size_t first, std::span<uint8_t> bytes,
            Stores stores = Stores::kCached) const;
  // Like `read`, but also decodes the points.
  template <class F>
  void read_points(KeyVector vector, size_t first, std::span<Affine<F>> points) const;
  // Throws the error for a damaged point. A backend calls it when it cannot decode that point.
  [[noreturn]] void fail_on_point(KeyVector vector, size_t index) const;

 private:
  bool comes_prepared(KeyVector vector) const {
    return is_prepared() && is_changed_by_preparing(vector);
  }

  std::shared_ptr<const File> file_;
  std::shared_ptr<const Circuit> circuit_;
  KeyLayout layout_;
  std::shared_ptr<const PreparedFile> prepared_;
  std::shared_ptr<ReadCounts> counts_ = std::make_shared<ReadCounts>();
};

}  // namespace cuzk
