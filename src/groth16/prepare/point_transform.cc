// With j = j1 n2 + j2 and k = k1 + n1 k2, the first pass transforms over j1 for each j2 and
// multiplies by root^(j2 k1), and the second transforms over j2 for each k1.
#include "groth16/prepare/point_transform.h"

#include "math/domain.h"
#include "math/point_kernels.h"

namespace cuzk {
namespace {

// A run of neighbouring columns of the vector, seen as a matrix. In memory, each column's points
// lie together.
class Columns {
 public:
  Columns(uint32_t log_size, uint32_t log_rows, size_t chunks, size_t number, ThreadPool& pool)
      : log_rows_(log_rows),
        row_length_(size_t{1} << (log_size - log_rows)),
        count_(row_length_ / chunks),
        first_(number * count_),
        pool_(pool),
        points_(count_ << log_rows) {}

  // Reads the columns, and stores each in bit-reversed order.
  void read(const PointSource& from) {
    pool_.for_each(rows(), [&](size_t row) {
      std::vector<G1Affine> run(count_);
      from(row * row_length_ + first_, run);
      for (size_t i = 0; i < count_; ++i) points_[at(i, reverse_bits(row, log_rows_))] = run[i];
    });
  }

  // Each point's index in the whole vector.
  Buffer<Fr> indices() const {
    Buffer<Fr> values(points_.size());
    pool_.for_each_index(values.size(), [&](size_t i) {
      values[i] = Fr::from(reverse_bits(i, log_rows_) * row_length_ + first_ + (i >> log_rows_));
    });
    return values;
  }

  // In these two, `root` is the root of unity for the length of the whole vector.
  Buffer<Fr> twists(const Fr& root, const Fr& factor) const {
    Buffer<Fr> values(points_.size());
    pool_.for_each(count_, [&](size_t i) {
      fill_powers({&values[at(i, 0)], rows()}, factor, root.power(first_ + i), pool_);
    });
    return values;
  }

  // Transforms each column.
  void transform(PointWorker& worker, const Fr& root, std::span<const Fr> before = {},
                 std::span<const Fr> after = {}) {
    std::vector<Fr> powers(rows() / 2);
    fill_powers(powers, Fr::one(), root.power(row_length_), pool_);
    worker.transform(points_, {before, powers, after});
  }

  void write_as_rows(const PointFile& to) { to.write(first_ << log_rows_, points_); }

  void write_in_place(const PointFile& to) {
    pool_.for_each(rows(), [&](size_t row) {
      std::vector<G1Affine> run(count_);
      for (size_t i = 0; i < count_; ++i) run[i] = points_[at(i, row)];
      to.write(row * row_length_ + first_, run);
    });
  }

 private:
  size_t rows() const { return size_t{1} << log_rows_; }
  size_t at(size_t column, size_t row) const { return column << log_rows_ | row; }

  uint32_t log_rows_;
  size_t row_length_;
  size_t count_;
  size_t first_;
  ThreadPool& pool_;
  Buffer<G1Affine> points_;
};

// The number of chunks into which a pass is split. A chunk has at least one column.
size_t chunks_of(uint32_t log_size, size_t chunk) {
  return std::min(divide_up(size_t{1} << log_size, chunk), size_t{1} << log_size / 2);
}

}  // namespace

size_t transform_steps(uint32_t log_size, size_t chunk) { return 2 * chunks_of(log_size, chunk); }

void transform_points(PrepareWork& work, const PointTransform& transform, const PointSource& from,
                      const PointFile& scratch, const PointFile& to, ThreadPool& pool) {
  const uint32_t log_size = transform.log_size;
  const size_t chunks = chunks_of(log_size, work.chunk());
  work.run(chunks, scratch, [&](PointWorker& worker, size_t number) {
    Columns columns(log_size, log_size / 2, chunks, number, pool);
    columns.read(from);
    const Buffer<Fr> weights = transform.weigh_by_index ? columns.indices() : Buffer<Fr>();
    const Buffer<Fr> twists = columns.twists(transform.root, transform.factor);
    columns.transform(worker, transform.root, weights, twists);
    columns.write_as_rows(scratch);
  });
  work.run(chunks, to, [&](PointWorker& worker, size_t number) {
    Columns columns(log_size, log_size - log_size / 2, chunks, number, pool);
    columns.read([&](size_t first, std::span<G1Affine> run) { scratch.read(first, run); });
    columns.transform(worker, transform.root);
    columns.write_in_place(to);
  });
}

}  // namespace cuzk
