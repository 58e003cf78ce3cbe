// A transform is up to three passes over memory. A pass takes up to nine bits of the index: a team
// loads a tile, does transforms of that size in radix-8 steps, and stores it. Between two passes
// each element is twisted by a root of unity, which the earlier pass does as it stores.
// The inverse goes from the high bits down (decimation in frequency); the forward is its transpose.
#include <vector>

#include "cuda/ntt/ntt.h"
#include "cuda/runtime/launch.h"
#include "math/domain.h"

namespace cuzk::gpu {
namespace {

constexpr uint32_t kPassBits = 9;
constexpr uint32_t kTileBits = 10;

// The table of roots has three parts: all of order 2^9, all of order 2^18, and the first 2^9 powers
// of the one of order 2^27.
constexpr uint32_t kCoarseBits = 18;
constexpr uint32_t kFineBits = Ntt::kLargestLog - kCoarseBits;
constexpr uint32_t kCoarseAt = 1U << kPassBits;
constexpr uint32_t kFineAt = kCoarseAt + (1U << kCoarseBits);

// A table of powers has a factor for these low bits of a position, then one for the rest.
constexpr uint32_t kLowPowerBits = 13;

// Bits [low, low + count) of the index.
struct Bits {
  uint32_t low = 0;
  uint32_t count = 0;
};

CUZK_HD uint32_t low_bits(uint32_t value, uint32_t count) { return value & ((1U << count) - 1); }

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

// Halves of elements lie apart and are shuffled, so that no access has a bank conflict.
struct Tile {
  struct alignas(16) Half {
    std::array<uint32_t, 4> words;
  };

  CUZK_HD static uint32_t place(uint32_t i) { return i ^ (i >> 3 & 7); }
  CUZK_HD Fr get(uint32_t i) const {
    const Half a = low[place(i)];
    const Half b = high[place(i)];
    return {{a.words[0], a.words[1], a.words[2], a.words[3], b.words[0], b.words[1], b.words[2],
             b.words[3]}};
  }
  CUZK_HD void set(uint32_t i, const Fr& value) {
    const Fr::Words& w = value.montgomery;
    low[place(i)] = {{w[0], w[1], w[2], w[3]}};
    high[place(i)] = {{w[4], w[5], w[6], w[7]}};
  }

  std::array<Half, 1U << kTileBits> low;
  std::array<Half, 1U << kTileBits> high;
};

template <bool Forward, class Source>
struct Pass {
  using Shared = Tile;
  static constexpr uint32_t kThreads = 1U << (kTileBits - 3);
  static constexpr uint32_t kBlocks = 5;

  Source source;
  Fr* data;
  const Fr* roots;
  std::array<Fr, 3> eighth;  // The first three powers of the eighth root, in this direction.
  uint32_t log_size;
  Bits bits;
  uint32_t columns;  // The tile has this many of the index's lowest bits, then `bits` and up.
  Bits twist;        // The higher of this pass's and the next one's bits; none after the last.
  Finish finish;

  CUZK_HD void operator()(uint32_t team, Tile& tile) const {
    team_step<kThreads>([&](uint32_t thread) { load(tile, team, thread); });
    const uint32_t steps = (bits.count + 2) / 3;
    const uint32_t lowest = bits.count - 3 * (steps - 1);  // Only that step can be short.
    CUZK_NO_UNROLL
    for (uint32_t done = 0; done < steps; ++done) {
      const uint32_t number = Forward ? done : steps - 1 - done;
      const Bits part = number == 0 ? Bits{0, lowest} : Bits{lowest + 3 * (number - 1), 3};
      team_step<kThreads>([&](uint32_t thread) { step(tile, thread, part); });
    }
    team_step<kThreads>([&](uint32_t thread) { store(tile, team, thread); });
  }

 private:
  CUZK_HD uint32_t position(uint32_t team, uint32_t i) const {
    const uint32_t between = bits.low - columns;
    const uint32_t upper = (team >> between << kTileBits | i) >> columns;
    return upper << bits.low | low_bits(team, between) << columns | low_bits(i, columns);
  }

  CUZK_HD void load(Tile& tile, uint32_t team, uint32_t thread) const {
    const auto load_one = [&](uint32_t i) {
      tile.set(i, source[low_bits(position(team, i), log_size)]);
    };
    if constexpr (std::is_pointer_v<Source>) {
      CUZK_UNROLL
      for (uint32_t k = 0; k < 8; ++k) load_one(thread + k * kThreads);
    } else {
      CUZK_NO_UNROLL
      for (uint32_t k = 0; k < 8; ++k) load_one(thread + k * kThreads);
    }
  }

  CUZK_HD static uint32_t directed(uint32_t exponent, uint32_t order_bits) {
    return Forward ? exponent : negate_index(exponent, order_bits);
  }

  // Eight elements, which differ in the three bits from `part.low` up of the pass's bits.
  CUZK_HD void step(Tile& tile, uint32_t thread, Bits part) const {
    const uint32_t shift = columns + part.low;
    const uint32_t first = thread >> shift << (shift + 3) | low_bits(thread, shift);
    if (Forward) turn(tile, first, part);
    std::array<Fr, 8> x;
    CUZK_UNROLL
    for (uint32_t m = 0; m < 8; ++m) x[m] = tile.get(first | m << shift);
    butterflies(x, part.count);
    CUZK_UNROLL
    for (uint32_t m = 0; m < 8; ++m) tile.set(first | m << shift, x[m]);
    if (!Forward) turn(tile, first, part);
  }

  // Multiplies a step's elements by their roots. Unrolled, it would overflow the instruction cache.
  CUZK_HD void turn(Tile& tile, uint32_t first, Bits part) const {
    if (part.low == 0) return;
    const uint32_t unit = low_bits(first >> columns, part.low) << (kPassBits - 3 - part.low);
    Fr root = roots[directed(unit * reverse_bits(1, 3), kPassBits)];
    CUZK_NO_UNROLL
    for (uint32_t m = 1; m < 8; ++m) {
      const Fr next = roots[directed(unit * reverse_bits((m + 1) % 8, 3), kPassBits)];
      const uint32_t i = first | m << (columns + part.low);
      tile.set(i, tile.get(i) * root);
      root = next;
    }
  }

  // Transforms of size 2^stages, with five products at most.
  CUZK_HD void butterflies(std::array<Fr, 8>& x, uint32_t stages) const {
    CUZK_UNROLL
    for (uint32_t done = 0; done < 3; ++done) {
      const uint32_t stage = Forward ? done : 2 - done;
      if (stage >= stages) continue;
      CUZK_UNROLL
      for (uint32_t m = 0; m < 8; ++m) {
        if ((m >> stage & 1) != 0) continue;
        const uint32_t power = low_bits(m, stage) << (2 - stage);
        Fr& high = x[m | 1U << stage];
        if (Forward && power != 0) high *= eighth[power - 1];
        const Fr difference = x[m] - high;
        x[m] += high;
        high = !Forward && power != 0 ? difference * eighth[power - 1] : difference;
      }
    }
  }

  // Each element's factors are fetched while the one before it is multiplied.
  CUZK_HD void store(const Tile& tile, uint32_t team, uint32_t thread) const {
    const bool has_powers = finish.scale == Finish::Scale::kPowers;
    const bool has_factor = twist.count != 0 || finish.scale != Finish::Scale::kNone;
    const bool has_second = has_powers || twist.low + twist.count > kCoarseBits;
    uint32_t at = position(team, thread);
    Fr factor = has_factor ? factor_at(low_bits(at, log_size)) : Fr{};
    Fr second = has_second ? second_factor_at(low_bits(at, log_size)) : Fr{};
    CUZK_NO_UNROLL
    for (uint32_t i = thread; i < 1U << kTileBits && at >> log_size == 0; i += kThreads) {
      const uint32_t next = position(team, low_bits(i + kThreads, kTileBits));
      Fr value = tile.get(i);
      if (has_second) {
        value *= second;
        second = second_factor_at(low_bits(next, log_size));
      }
      if (has_factor) {
        const Fr next_factor = factor_at(low_bits(next, log_size));
        value *= factor;
        factor = next_factor;
      }
      if (finish.combine == Finish::Combine::kTimes) value *= finish.other[at];
      if (finish.combine == Finish::Combine::kSubtractFrom) value = finish.other[at] - value;
      data[at] = value;
      at = next;
    }
  }

  // Of the root of the largest order.
  CUZK_HD uint32_t twist_exponent(uint32_t at) const {
    const uint32_t order = twist.low + twist.count;
    const uint32_t frequency = reverse_bits(low_bits(at >> twist.low, twist.count), twist.count);
    return directed(frequency * low_bits(at, twist.low), order) << (Ntt::kLargestLog - order);
  }

  CUZK_HD Fr factor_at(uint32_t at) const {
    if (twist.count != 0) return roots[kCoarseAt + (twist_exponent(at) >> kFineBits)];
    if (finish.scale == Finish::Scale::kDegree) return {{reverse_bits(at, log_size)}};
    return finish.powers[low_bits(at, kLowPowerBits)];
  }

  CUZK_HD Fr second_factor_at(uint32_t at) const {
    if (twist.count != 0) return roots[kFineAt + low_bits(twist_exponent(at), kFineBits)];
    return finish.powers[(1U << kLowPowerBits) + (at >> kLowPowerBits)];
  }
};

// From the lowest bits up, as equal as can be.
std::vector<Bits> passes_for(uint32_t log_size) {
  std::vector<Bits> passes(divide_up(log_size, kPassBits));
  uint32_t low = 0;
  for (size_t i = 0; i < passes.size(); ++i) {
    passes[i] = {low, static_cast<uint32_t>(divide_up(log_size - low, passes.size() - i))};
    low += passes[i].count;
  }
  return passes;
}

}  // namespace

Ntt::Ntt(const Stream& stream) : stream_(stream), roots_(kFineAt + (1U << kFineBits)) {
  const auto fill = [&](uint32_t at, uint32_t count_bits, uint32_t order_bits) {
    launch(stream, size_t{1} << count_bits,
           FillPowers{Fr::one(), root_of_unity(order_bits), 0, 0, roots_.data() + at});
  };
  fill(0, kPassBits, kPassBits);
  fill(kCoarseAt, kCoarseBits, kCoarseBits);
  fill(kFineAt, kFineBits, kLargestLog);
}

template <bool Forward, class Source>
void Ntt::transform(const Source& source, Fr* data, uint32_t log_size, const Finish& finish) const {
  require(log_size >= kSmallestLog && log_size <= kLargestLog, ErrorCode::kInternal,
          "the GPU has no transform of size 2^", log_size);
  static const Fr root = Forward ? root_of_unity(3) : root_of_unity(3).inverse();
  std::vector<Bits> passes = passes_for(log_size);
  if (!Forward) std::reverse(passes.begin(), passes.end());
  const auto run = [&]<class From>(size_t i, const From& from) {
    const bool is_last = i + 1 == passes.size();
    const Bits bits = passes[i];
    launch_teams(stream_, divide_up(size_t{1} << log_size, size_t{1} << kTileBits),
                 Pass<Forward, From>{from,
                                     data,
                                     roots_.data(),
                                     {root, root.squared(), root * root.squared()},
                                     log_size,
                                     bits,
                                     std::min(bits.low, kTileBits - bits.count),
                                     is_last ? Bits{} : passes[Forward ? i + 1 : i],
                                     is_last ? finish : Finish{}});
  };
  run(0, source);
  for (size_t i = 1; i < passes.size(); ++i) run(i, data);
}

void Ntt::inverse(Fr* data, uint32_t log_size, const Finish& finish) const {
  transform<false>(data, data, log_size, finish);
}

void Ntt::inverse(const RowReader& rows, Fr* data, uint32_t log_size, const Finish& finish) const {
  transform<false>(rows, data, log_size, finish);
}

void Ntt::forward(Fr* data, uint32_t log_size, const Finish& finish) const {
  transform<true>(data, data, log_size, finish);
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
