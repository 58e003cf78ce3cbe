#include "groth16/prepare/prepare.h"

#include "base/error.h"
#include "groth16/prepare/point_transform.h"
#include "groth16/prepare/prepared_l.h"
#include "math/domain.h"
#include "r1cs/columns.h"

namespace cuzk {
namespace {

// Returns the values of X s'(X) on the domain, where the polynomial s is 1 in the shifted rows and
// 0 in the others.
Buffer<Fr> slope_of(const Bitmap& shifted, uint32_t log_n, ThreadPool& pool) {
  Buffer<Fr> slope(size_t{1} << log_n);
  pool.for_each_index(slope.size(), [&](size_t i) {
    if (shifted.contains(i)) slope[i] = Fr::one();
  });
  Domain(log_n, pool).differentiate(slope);
  return slope;
}

Bytes32 prepare_in(PrepareWork& work, const KeyFile& key, const KeyIdentity& identity,
                   const std::filesystem::path& path, ThreadPool& pool) {
  const Circuit& circuit = key.circuit();
  const uint32_t log_n = circuit.log_domain();
  const Bitmap shifted = boolean_rows(circuit);
  const PointFile h = work.vector("h");
  const PointFile for_b = work.vector("b");
  const PointFile for_c = work.vector("c");

  const auto published_h = [&](size_t first, std::span<G1Affine> run) {
    // H is one point short of the domain.
    const size_t count = std::min(run.size(), key.count(KeyVector::kH) - first);
    key.read_points(KeyVector::kH, first, run.first(count));
    if (count < run.size()) run.back() = {};
  };
  const auto shifted_h = [&](size_t first, std::span<G1Affine> run) {
    h.read(first, run);
    for (size_t i = 0; i < run.size(); ++i) {
      if (!shifted.contains(first + i)) run[i] = {};
    }
  };
  const auto half_done_b = [&](size_t first, std::span<G1Affine> run) { for_b.read(first, run); };

  const Fr root = root_of_unity(log_n);
  const Fr back = root.inverse();
  const Fr over_n = Fr::from(circuit.domain()).inverse();
  {
    const PointFile scratch = work.vector("scratch");
    transform_points(work, {log_n, back, over_n.squared(), false}, published_h, scratch, h, pool);
    transform_points(work, {log_n, back, -over_n.squared(), true}, published_h, scratch, for_c,
                     pool);
    transform_points(work, {log_n, root, Fr::one(), false}, shifted_h, scratch, for_b, pool);
    transform_points(work, {log_n, back, over_n, true}, half_done_b, scratch, for_b, pool);
    std::filesystem::remove(scratch.file().path());
  }

  // The output is written inside the work folder, so that a killed run leaves nothing outside it.
  const PointFile out = work.vector("prepared");
  const Buffer<Fr> slope = slope_of(shifted, log_n, pool);
  write_prepared_points(work, key, {h, for_b, for_c, slope}, out.file(), pool);
  const Bytes32 checksum = seal_prepared_file(out.file(), PreparedLayout(circuit), identity, pool);
  out.file().flush();
  std::filesystem::rename(out.file().path(), path);
  return checksum;
}

}  // namespace

Bytes32 prepare_key(const KeyFile& key, const VerifyingKey& vk, const std::filesystem::path& path,
                    Backend& backend, ThreadPool& pool, const PrepareOptions& options) {
  require(!key.is_prepared(), ErrorCode::kInternal, "the key is prepared already");
  require(!exists(path), ErrorCode::kIo, "cannot create ", path.string(), ": it exists");
  const Circuit& circuit = key.circuit();
  const KeyIdentity identity = KeyIdentity::of(circuit, vk, pool);
  const std::filesystem::path folder = path.string() + ".work";
  const uint64_t steps = 4 * transform_steps(circuit.log_domain(), options.chunk) +
                         placement_groups(circuit, options.chunk).size();
  PrepareWork work(folder, identity, steps, backend, options);
  std::filesystem::remove(folder / "prepared");
  const Bytes32 checksum = prepare_in(work, key, identity, path, pool);
  std::filesystem::remove_all(folder);
  return checksum;
}

}  // namespace cuzk
