#include "groth16/prepare/setup.h"

#include <future>

#include "base/error.h"
#include "groth16/keys/prepared_file.h"
#include "groth16/prepare/trapdoor.h"
#include "math/point_encoding.h"

namespace cuzk {
namespace {

// Gives the scalars of a range of points, either in `scratch` or where they already are.
using Scalars = std::function<std::span<const Fr>(size_t first, std::span<Fr> scratch)>;

Scalars all_of(std::span<const Fr> values) {
  return [values](size_t first, std::span<Fr> scratch) {
    return values.subspan(first, scratch.size());
  };
}

Scalars members_of(const RankedSet& set, std::span<const Fr> values) {
  return [&set, values](size_t first, std::span<Fr> scratch) {
    size_t j = set.select(first);
    for (size_t filled = 0; filled < scratch.size(); ++j) {
      if (set.contains(j)) scratch[filled++] = values[j];
    }
    return scratch;
  };
}

// Writes multiples of a generator, each piece while the next is being computed.
class PointWriter {
 public:
  PointWriter(const File& file, uint64_t total, const KeyProgress& progress,
              const std::stop_token& stop)
      : file_(file), total_(total), progress_(progress), stop_(stop) {}

  template <class F>
  void write(uint64_t offset, size_t count, const Scalars& scalars,
             const GeneratorMultiplier<F>& multiply) const {
    // Short pieces keep a small key's progress bar moving, and long ones keep a GPU full.
    const size_t piece = std::clamp<size_t>(count / 16, size_t{1} << 14, size_t{1} << 21);
    Buffer<Fr> scratch(piece);
    std::array buffers = {Buffer<Affine<F>>(piece), Buffer<Affine<F>>(piece)};
    std::future<void> writing;
    for (const Range range : split({0, count}, piece)) {
      throw_if_stopped(stop_);
      const auto points = std::span(buffers[range.begin / piece % 2]).first(range.size());
      multiply(scalars(range.begin, std::span(scratch).first(range.size())), points);
      if (writing.valid()) writing.get();
      const uint64_t at = offset + range.begin * sizeof(Affine<F>);
      writing = std::async(std::launch::async, [this, at, points] {
        file_.write(at, bytes_of(points));
        file_.start_flush(at, points.size_bytes());
      });
      if (progress_) progress_(at, total_);
    }
    if (writing.valid()) writing.get();
  }

  void finish() const {
    if (progress_) progress_(total_, total_);
  }

 private:
  const File& file_;
  uint64_t total_;
  const KeyProgress& progress_;
  const std::stop_token& stop_;
};

std::filesystem::path with_suffix(std::filesystem::path stem, const char* suffix) {
  return stem += suffix;
}

}  // namespace

void generate_test_key(const Circuit& circuit, const std::filesystem::path& stem, Backend& backend,
                       ThreadPool& pool, const KeyProgress& progress, const std::stop_token& stop) {
  NewFile params(with_suffix(stem, ".params"));
  NewFile vk(with_suffix(stem, ".vk"));
  const KeyLayout layout(circuit);
  const Trapdoor trapdoor(circuit, pool);
  const Bytes vk_bytes = trapdoor.verifying_key().serialize();
  vk.file().write(0, vk_bytes);
  params.file().write(0, vk_bytes);

  const PointWriter writer(params.file(), layout.params_bytes, progress, stop);
  const auto write = [&](KeyVector vector, const Scalars& scalars, const auto& multiplier) {
    const KeyLayout::Section& section = layout[vector];
    params.file().write(section.offset - KeyLayout::kCountBytes,
                        big_endian(static_cast<uint32_t>(section.count)));
    writer.write(section.offset, section.count, scalars, multiplier);
  };
  const auto g1 = backend.g1_multiplier(layout[KeyVector::kB2].offset / KeyLayout::kG1Bytes);
  const auto h = [&](size_t first, std::span<Fr> scratch) {
    trapdoor.h(first, scratch);
    return scratch;
  };
  write(KeyVector::kH, h, g1);
  write(KeyVector::kL, all_of(trapdoor.l().subspan(circuit.publics)), g1);
  Buffer<Fr> columns = trapdoor.columns(Side::kA);
  write(KeyVector::kA, members_of(circuit.in_a, columns), g1);
  columns = Buffer<Fr>();
  columns = trapdoor.columns(Side::kB);
  write(KeyVector::kB1, members_of(circuit.in_b, columns), g1);
  write(KeyVector::kB2, members_of(circuit.in_b, columns),
        backend.g2_multiplier(circuit.in_b.size()));

  params.commit();
  vk.commit();
  writer.finish();
}

Bytes32 generate_prepared_test_key(const Circuit& circuit, const RowShifts& shifts,
                                   const std::filesystem::path& path, Backend& backend,
                                   ThreadPool& pool, const KeyProgress& progress,
                                   const std::stop_token& stop) {
  NewFile file(path);
  const PreparedLayout layout(circuit);
  const Trapdoor trapdoor(circuit, pool);
  throw_if_stopped(stop);
  const Trapdoor::Prepared scalars = trapdoor.prepared(shifts);

  const PointWriter writer(file.file(), layout.shifts_offset(), progress, stop);
  const auto g1 = backend.g1_multiplier(layout.rows + layout.variables);
  writer.write(layout.offset(KeyVector::kH, 0), layout.rows, all_of(scalars.h), g1);
  writer.write(layout.offset(KeyVector::kL, 0), layout.variables, all_of(scalars.l), g1);
  const Bytes32 checksum = seal_prepared_file(
      file.file(), layout, KeyIdentity::of(circuit, trapdoor.verifying_key(), pool), shifts, pool);
  file.commit();
  writer.finish();
  return checksum;
}

}  // namespace cuzk
