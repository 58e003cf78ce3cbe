// A transform is up to three passes over memory. A pass takes up to nine bits of the index: a team
// loads a tile, transforms it along those bits (tile.h), and stores it. The inverse's passes go
// from the high bits down, and the forward's from the low bits up. Between two passes each element
// is twisted by a root of unity, which the earlier pass does as it stores.
#include <vector>

#include "cuda/ntt/ntt.h"
#include "cuda/ntt/tile.h"

namespace cuzk::gpu {
namespace {

// The table of roots has two parts: all of order 2^18, and the first 2^9 powers of the one of order
// 2^27. A twist of an order above 2^18 takes one from each.
constexpr uint32_t kCoarseBits = 18;
constexpr uint32_t kFineBits = Ntt::kLargestLog - kCoarseBits;
constexpr uint32_t kFineAt = 1U << kCoarseBits;

// A table of powers has a factor for these low bits of a position, then one for the rest.
constexpr uint32_t kLowPowerBits = 13;

struct FillPowers {
  Fr first;
  Fr ratio;
  uint32_t shift;
  uint32_t reversed_bits;
  Fr* out;

  CUZK_HD void operator()(uint32_t i) const {
    out[i] = first * ratio.power(reversed_bits == 0 ? i : reverse_bits(i << shift, reversed_bits));
  }
};

// Thread j + 2^rest (k - 1) fills one twiddle of one section.
struct FillTwiddles {
  static constexpr uint32_t kBlocks = 4;

  const Fr* coarse_roots;
  bool is_forward;
  uint32_t rest;
  HalfElement* halves;

  CUZK_HD void operator()(uint32_t i) const {
    const uint32_t k = (i >> rest) + 1;
    const uint32_t j = low_bits(i, rest);
    const uint32_t exponent =
        is_forward ? k * reverse_bits(j, rest) : negate_index((8 - k) * j, rest + 3);
    HalfElement* next = halves + Twiddles::first_half(k) + Twiddles::column(is_forward, rest, j);
    for (const Fr::Words& row :
         table_of<Twiddles::kRows>(coarse_roots[exponent << (kCoarseBits - rest - 3)])) {
      next[0] = {words::part<0, 4>(row)};
      next[Twiddles::kColumns] = {words::part<4, 4>(row)};
      next += 2 * Twiddles::kColumns;
    }
  }
};

// One transform's share of a pass, and what follows it: a twist, or else the transform's finish.
struct Leg {
  // `its_twist` is the higher of this pass's bits and the next pass's, or none.
  Leg(Bits its_bits, bool is_forward, Bits its_twist, const Finish& its_finish)
      : bits(its_bits),
        plan({std::min(bits.low, kTileBits - bits.count), bits.count}, is_forward),
        twist(its_twist),
        twist_step((is_forward ? 1U : ~0U) << (Ntt::kLargestLog - twist.low - twist.count)),
        finish(its_finish) {}

  Bits bits;
  // The tile's index has the lowest plan.bits.low bits of the index, then the pass's and up.
  TilePlan plan;
  Bits twist;
  uint32_t twist_step;  // The twist's root, as a power of the one of order 2^kLargestLog.
  Finish finish;
};

template <class Source>
struct Pass {
  using Shared = Tile;
  static constexpr uint32_t kThreads = kTileThreads;
  static constexpr uint32_t kBlocks = 4;

  Source source;
  Fr* data;
  const Fr* roots;
  uint32_t log_size;
  TileTransform transform;
  uint32_t leg_count;
  std::array<Leg, 2> legs;

  CUZK_HD void operator()(uint32_t team, Tile& tile) const {
    team_step<kThreads>([&](uint32_t thread) { load(tile, team, thread); });
    CUZK_NO_UNROLL
    for (uint32_t i = 0; i < leg_count; ++i) {
      transform(tile, legs[i].plan);
      team_step<kThreads>(
          [&](uint32_t thread) { finish(tile, team, thread, legs[i], i + 1 == leg_count); });
    }
  }

 private:
  // A thread's eight elements are equally far apart, both in the tile and in the vector. A
  // transform that is shorter than a tile fills it several times over.
  CUZK_HD uint32_t first_position(uint32_t team, uint32_t thread) const {
    const uint32_t columns = legs[0].plan.bits.low;
    const uint32_t low = legs[0].bits.low;
    const uint32_t between = low - columns;
    const uint32_t upper = (team >> between << kTileBits | thread) >> columns;
    return low_bits(upper << low | low_bits(team, between) << columns | low_bits(thread, columns),
                    log_size);
  }
  CUZK_HD uint32_t position_after(uint32_t at) const {
    return low_bits(at + (kThreads >> legs[0].plan.bits.low << legs[0].bits.low), log_size);
  }
  static constexpr uint32_t kPlaceStep = kThreads * sizeof(HalfElement);

  CUZK_HD void load(Tile& tile, uint32_t team, uint32_t thread) const {
    uint32_t at = first_position(team, thread);
    const auto load_one = [&](uint32_t k) {
      tile.set(Tile::place(thread) + k * kPlaceStep, Fr{source[at]}.montgomery);
      at = position_after(at);
    };
    if constexpr (std::is_pointer_v<Source>) {
      CUZK_UNROLL
      for (uint32_t k = 0; k < 8; ++k) load_one(k);
    } else {
      CUZK_NO_UNROLL
      for (uint32_t k = 0; k < 8; ++k) load_one(k);
    }
  }

  // Each element's factors are fetched while the one before it is multiplied.
  CUZK_HD void finish(Tile& tile, uint32_t team, uint32_t thread, const Leg& leg,
                      bool stores) const {
    const Finish& finish = leg.finish;
    const bool has_powers = finish.scale == Finish::Scale::kPowers;
    const bool has_factor = has_powers || leg.twist.count != 0;
    const bool has_second = has_powers || leg.twist.low + leg.twist.count > kCoarseBits;
    uint32_t at = first_position(team, thread);
    Fr factor = has_factor ? *factors_at(leg, at)[0] : Fr{};
    Fr second = has_second ? *factors_at(leg, at)[1] : Fr{};
    const uint32_t end =
        (1U << (log_size < kTileBits ? log_size : kTileBits)) * sizeof(HalfElement);
    CUZK_NO_UNROLL
    for (uint32_t place = Tile::place(thread); place < end; place += kPlaceStep) {
      const uint32_t next = position_after(at);
      const auto [next_factor, next_second] = factors_at(leg, next);
      Fr::Words value = tile.get(place);
      if (has_second) {
        value = FrArithmetic::lazy_multiply(second.montgomery, value);
        second = *next_second;
      }
      if (has_factor) {
        const Fr fetched = *next_factor;
        value = FrArithmetic::multiply(factor.montgomery, value);
        factor = fetched;
      } else if (finish.scale == Finish::Scale::kDegree) {
        value = FrArithmetic::multiply_by_word(value, reverse_bits(at, log_size));
      } else {
        value = FrArithmetic::reduce_once(value);
      }
      Fr result{value};
      if (finish.combine == Finish::Combine::kTimes) result *= finish.other[at];
      if (finish.combine == Finish::Combine::kSubtractFrom) result = finish.other[at] - result;
      if (stores) {
        data[at] = result;
      } else {
        tile.set(place, result.montgomery);
      }
      at = next;
    }
  }

  CUZK_HD std::array<const Fr*, 2> factors_at(const Leg& leg, uint32_t at) const {
    if (leg.finish.scale == Finish::Scale::kPowers) {
      return {leg.finish.powers + low_bits(at, kLowPowerBits),
              leg.finish.powers + (1U << kLowPowerBits) + (at >> kLowPowerBits)};
    }
    const Bits twist = leg.twist;
    const uint32_t product = reverse_bits(at >> twist.low, twist.count) * low_bits(at, twist.low);
    const uint32_t exponent = low_bits(product * leg.twist_step, Ntt::kLargestLog);
    return {roots + (exponent >> kFineBits), roots + kFineAt + low_bits(exponent, kFineBits)};
  }
};

// From the lowest bits up. The passes have nearly equal numbers of steps, and only the first may
// have a short one.
std::vector<Bits> passes_for(uint32_t log_size) {
  std::vector<Bits> passes(divide_up(log_size, kPassBits));
  uint32_t high = log_size;
  for (size_t i = passes.size(); i-- > 0;) {
    const auto count = static_cast<uint32_t>(i == 0 ? high : divide_up(high, 3) / (i + 1) * 3);
    high -= count;
    passes[i] = {high, count};
  }
  return passes;
}

}  // namespace

Ntt::Ntt(const Stream& stream)
    : stream_(stream), roots_(kFineAt + (1U << kFineBits)), twiddles_(Twiddles::kElements) {
  launch(stream, kFineAt, FillPowers{Fr::one(), root_of_unity(kCoarseBits), 0, 0, roots_.data()});
  launch(stream, size_t{1} << kFineBits,
         FillPowers{Fr::one(), root_of_unity(kLargestLog), 0, 0, roots_.data() + kFineAt});
  for (uint32_t rest = 1; rest <= Twiddles::kMostRest; ++rest) {
    for (const bool is_forward : {false, true}) {
      launch(stream, size_t{7} << rest,
             FillTwiddles{roots_.data(), is_forward, rest,
                          reinterpret_cast<HalfElement*>(twiddles_.data())});
    }
  }
}

template <class Source>
void Ntt::transform(const Source& source, Fr* data, uint32_t log_size, bool is_forward,
                    Chain chain) const {
  require(log_size >= kSmallestLog && log_size <= kLargestLog, ErrorCode::kInternal,
          "the GPU has no transform of size 2^", log_size);
  const std::vector<Bits> passes = passes_for(log_size);
  std::vector<Leg> legs;
  for (const Finish& finish : chain) {
    for (size_t done = 0; done < passes.size(); ++done) {
      const size_t i = is_forward ? done : passes.size() - 1 - done;
      if (done + 1 == passes.size()) {
        legs.emplace_back(passes[i], is_forward, Bits{}, finish);
      } else {
        legs.emplace_back(passes[i], is_forward, passes[is_forward ? i + 1 : i], Finish{});
      }
    }
    is_forward = !is_forward;
  }
  static const EighthRoots eighth_roots = EighthRoots::make();
  const Twiddles twiddles{reinterpret_cast<const HalfElement*>(twiddles_.data())};
  // Runs the legs from number i on that share a pass, and returns the number of the next.
  const auto run = [&]<class From>(size_t i, const From& from) {
    const uint32_t count = i + 1 < legs.size() && legs[i + 1].bits.low == legs[i].bits.low ? 2 : 1;
    launch_teams(
        stream_, divide_up(size_t{1} << log_size, size_t{1} << kTileBits),
        Pass<From>{from, data, roots_.data(), log_size, TileTransform{eighth_roots, twiddles},
                   count, std::array{legs[i], legs[i + count - 1]}});
    return i + count;
  };
  for (size_t next = run(0, source); next < legs.size();) next = run(next, data);
}

void Ntt::inverse(Fr* data, uint32_t log_size, Chain chain) const {
  transform(data, data, log_size, /*is_forward=*/false, chain);
}

void Ntt::inverse(const RowReader& rows, Fr* data, uint32_t log_size, Chain chain) const {
  transform(rows, data, log_size, /*is_forward=*/false, chain);
}

void Ntt::forward(Fr* data, uint32_t log_size, Chain chain) const {
  transform(data, data, log_size, /*is_forward=*/true, chain);
}

Finish Ntt::powers(Workspace& workspace, uint32_t log_size, const Fr& first,
                   const Fr& ratio) const {
  const size_t low = size_t{1} << kLowPowerBits;
  const size_t high = divide_up(size_t{1} << log_size, low);
  Fr* table = workspace.take<Fr>(low + high);
  launch(stream_, std::min(low, size_t{1} << log_size),
         FillPowers{first, ratio, 0, log_size, table});
  launch(stream_, high, FillPowers{Fr::one(), ratio, kLowPowerBits, log_size, table + low});
  return {.scale = Finish::Scale::kPowers, .powers = table};
}

}  // namespace cuzk::gpu
