#include "cuda/memory/decode.h"
#include "cuda/residues/stored.h"
#include "cuda/runtime/launch.h"
#include "math/point_encoding.h"

namespace cuzk::gpu {
namespace {

constexpr uint32_t kAllGood = ~0U;

struct DecodeG2 {
  static constexpr uint32_t kBlocks = 2;

  G2Affine* points;
  uint32_t first_number;
  bool allow_identity;
  uint32_t* first_bad;

  CUZK_HD void operator()(uint32_t i) const {
    G2Affine point = points[i];
    if (!decode_in_place(point, allow_identity)) lower_to(first_bad, first_number + i);
    points[i] = point;
  }
};

// The Hessian form divides by x, so each thread takes several points and inverts the product of
// their x. The form is a ratio, so the coordinates need not be brought into Montgomery form first:
// taken as they are, they stand for x / R and y / R. A point costs 8 products and a share of the
// inversion.
struct DecodeG1 {
  static constexpr uint32_t kBlocks = 4;
  static constexpr uint32_t kPointsAThread = 16;

  HessianAffine* points;
  uint32_t first_number;
  uint32_t count;
  uint32_t threads;
  bool allow_identity;
  uint32_t* first_bad;

  CUZK_HD void operator()(uint32_t thread) const {
    std::array<Fp, kPointsAThread> products_before;
    const Fp two_s{twice_root_of_minus_3().to_integer()};  // Likewise 2 S / R.
    Fp product = Fp::one();
    uint32_t taken = 0;
    CUZK_NO_UNROLL
    for (uint32_t i = thread; i < count; i += threads) {
      products_before[taken++] = product;
      if (const Fp x = read(i).x; !x.is_zero()) product *= x;
    }
    Fp inverse = product.inverse();
    CUZK_NO_UNROLL
    while (taken-- > 0) {
      const uint32_t i = thread + taken * threads;
      const G1Affine plain = read(i);
      HessianAffine point{};
      if (!plain.x.is_zero()) {
        const Fp over_x = inverse * products_before[taken];
        inverse *= plain.x;
        point = {(two_s + plain.y) * over_x, (two_s - plain.y) * over_x};
      }
      if (!point.is_on_curve() && !(allow_identity && is_identity(i)))
        lower_to(first_bad, first_number + i);
      points[i] = point;
    }
  }

 private:
  // The coordinates as integers, or zeros if either is not reduced, as with any flag. The two
  // points of the curve with x = 0 are not in G1, and are refused too.
  CUZK_HD G1Affine read(uint32_t i) const {
    const HessianAffine raw = points[i];
    const G1Affine plain{{encoding::reverse_bytes(raw.y.montgomery)},
                         {encoding::reverse_bytes(raw.z.montgomery)}};
    return Fp::is_reduced(plain.x.montgomery) && Fp::is_reduced(plain.y.montgomery) ? plain
                                                                                    : G1Affine{};
  }

  CUZK_HD bool is_identity(uint32_t i) const {
    return points[i].y == Fp{{encoding::kIdentityFlag}} && points[i].z.is_zero();
  }
};

}  // namespace

Decoder::Decoder(const Stream& stream, uint32_t* word, bool allow_identity, Arithmetic arithmetic)
    : stream_(stream), word_(word), allow_identity_(allow_identity), arithmetic_(arithmetic) {
  stream.fill_bytes(word, 0xff, sizeof(uint32_t));
}

void Decoder::decode(HessianAffine* at, Range numbers) const {
  const auto count = static_cast<uint32_t>(numbers.size());
  const auto threads = static_cast<uint32_t>(divide_up(count, DecodeG1::kPointsAThread));
  launch(
      stream_, threads,
      DecodeG1{at, static_cast<uint32_t>(numbers.begin), count, threads, allow_identity_, word_});
  store_for(arithmetic_, stream_, at, numbers.size());
}

void Decoder::decode(G2Affine* at, Range numbers) const {
  launch(stream_, numbers.size(),
         DecodeG2{at, static_cast<uint32_t>(numbers.begin), allow_identity_, word_});
  store_for(arithmetic_, stream_, at, numbers.size());
}

std::optional<size_t> Decoder::first_bad() const {
  const uint32_t bad = stream_.fetch(word_);
  return bad == kAllGood ? std::nullopt : std::optional<size_t>(bad);
}

}  // namespace cuzk::gpu
