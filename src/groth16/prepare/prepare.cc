// With a prepared key, a partition takes four transforms in place of six, and about a third of the
// scalars in its largest sum are zero. As usual in Groth16, a, b and c are the rows of the matrices
// A, B and C applied to the witness, h is their quotient polynomial, and H and L are two of the
// key's vectors of points.
//
// Let n be the size of the domain, D the map from the values of f on it to those of X f'(X), and
// D^T its transpose. Applying D to a b - c = h (X^n - 1) gives, in each row of the domain,
//
//     n h = a Db + b Da - Dc
//
// H' is the inverse transform of the published H, divided by n, so the quotient's sum is that of n
// h H' over the rows. Let s and t be any two fixed vectors, which we call the shifts. Then
//
//     n h = (a - s) D(b - t) + (b - t) D(a - s)  +  s D(b - t) + (b - t) Ds  +  t Da + a Dt - Dc
//
// The first two terms are the prover's scalars, and vanish wherever a = s and b = t. The others are
// linear in the witness, so they go into L. With W(s) = D^T (s H') + (Ds) H',
//
//     L' = L + A^T W(t) + B^T W(s) - C^T D^T H'
//
// and the sum of t W(s) over the rows is subtracted from the point of the constant one. That takes
// six transforms over G1: one each for H' and D^T H', and two for each W. If t is zero, four will
// do.
//
// The best shifts are a row's likeliest values. Outside the file's runs, s is 1 in the rows (1 - x)
// x = 0, and both are otherwise zero. A PoRep's runs cover its paths in tree D, which are nearly a
// fifth of its rows, and hold their values in a sector of zeros. Those are the same for every
// challenge. In a sector with data they are about as likely as any others, so it loses nothing.
#include "groth16/prepare/prepare.h"

#include "base/error.h"
#include "groth16/prepare/point_transform.h"
#include "groth16/prepare/prepared_l.h"
#include "math/domain.h"

namespace cuzk {
namespace {

// Returns the values of X s'(X) on the domain, where the polynomial s takes the shifts of one side.
Buffer<Fr> slope_of(std::span<const ShiftCode> codes, Side side, uint32_t log_n, ThreadPool& pool) {
  Buffer<Fr> slope(codes.size());
  pool.for_each_index(slope.size(), [&](size_t i) { slope[i] = shift_of(codes[i], side); });
  Domain(log_n, pool).differentiate(slope);
  return slope;
}

void multiply_by_shift(G1Affine& point, int shift) {
  if (shift == 0) point = {};
  if (shift == -1) point = -point;
  if (shift == 2) point = G1::from(point).doubled().to_affine();
}

Bytes32 prepare_in(PrepareWork& work, const KeyFile& key, const KeyIdentity& identity,
                   const RowShifts& shifts, const std::filesystem::path& path, ThreadPool& pool) {
  const Circuit& circuit = key.circuit();
  const uint32_t log_n = circuit.log_domain();
  const Buffer<ShiftCode> codes = shifts.by_row(circuit, pool);
  const PointFile h = work.vector("h");
  const PointFile for_a = work.vector("a");
  const PointFile for_b = work.vector("b");
  const PointFile for_c = work.vector("c");

  const auto published_h = [&](size_t first, std::span<G1Affine> run) {
    // H is one point short of the domain.
    const size_t count = std::min(run.size(), key.count(KeyVector::kH) - first);
    key.read_points(KeyVector::kH, first, run.first(count));
    if (count < run.size()) run.back() = {};
  };

  const Fr root = root_of_unity(log_n);
  const Fr back = root.inverse();
  const Fr over_n = Fr::from(circuit.domain()).inverse();
  {
    const PointFile scratch = work.vector("scratch");
    transform_points(work, {log_n, back, over_n.squared(), false}, published_h, scratch, h, pool);
    transform_points(work, {log_n, back, -over_n.squared(), true}, published_h, scratch, for_c,
                     pool);
    const auto transform_shifted = [&](Side side, const PointFile& to) {
      const auto shifted_h = [&](size_t first, std::span<G1Affine> run) {
        h.read(first, run);
        for (size_t i = 0; i < run.size(); ++i) {
          multiply_by_shift(run[i], kShiftValues[shift_index(codes[first + i], side)]);
        }
      };
      const auto half_done = [&](size_t first, std::span<G1Affine> run) { to.read(first, run); };
      transform_points(work, {log_n, root, Fr::one(), false}, shifted_h, scratch, to, pool);
      transform_points(work, {log_n, back, over_n, true}, half_done, scratch, to, pool);
    };
    transform_shifted(Side::kA, for_b);
    if (shifts.has_runs()) transform_shifted(Side::kB, for_a);
    std::filesystem::resize_file(scratch.file().path(), 0);
  }

  // The output is written inside the work folder, so that a killed run leaves nothing outside it.
  const PointFile out = work.vector("prepared");
  const Buffer<Fr> slope_for_b = slope_of(codes, Side::kA, log_n, pool);
  const Buffer<Fr> slope_for_a =
      shifts.has_runs() ? slope_of(codes, Side::kB, log_n, pool) : Buffer<Fr>();
  write_prepared_points(work, key, {h, {for_a, slope_for_a}, {for_b, slope_for_b}, for_c, codes},
                        out.file(), pool);
  const Bytes32 checksum =
      seal_prepared_file(out.file(), PreparedLayout(circuit), identity, shifts, pool);
  out.file().flush();
  std::filesystem::rename(out.file().path(), path);
  return checksum;
}

}  // namespace

Bytes32 prepare_key(const KeyFile& key, const VerifyingKey& vk, const RowShifts& shifts,
                    const std::filesystem::path& path, Backend& backend, ThreadPool& pool,
                    const PrepareOptions& options) {
  require(!key.is_prepared(), ErrorCode::kInternal, "the key is prepared already");
  require(!exists(path), ErrorCode::kIo, "cannot create ", path.string(), ": it exists");
  const Circuit& circuit = key.circuit();
  const KeyIdentity identity = KeyIdentity::of(circuit, vk, pool);
  const std::filesystem::path folder = path.string() + ".work";
  const uint64_t steps =
      (shifts.has_runs() ? 6 : 4) * transform_steps(circuit.log_domain(), options.chunk) +
      placement_groups(circuit, options.chunk).size();
  PrepareWork work(folder, identity, shifts, steps, backend, options);
  std::filesystem::remove(folder / "prepared");
  const Bytes32 checksum = prepare_in(work, key, identity, shifts, path, pool);
  std::filesystem::remove_all(folder);
  return checksum;
}

}  // namespace cuzk
