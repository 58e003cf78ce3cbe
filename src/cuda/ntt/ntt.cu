// A transform is up to three passes over memory. A pass takes up to nine bits of the index: a team
// loads a tile, transforms it along those bits (tile.h), and stores it. The inverse's passes go
// from the high bits down, and the forward's from the low bits up.
//
// A block's number has all the bits above its step, and the lowest pass would need twiddles for
// 2^24 blocks. So that pass leaves the highest pass's bits out of the number. What it thus omits is
// one factor for each column of the middle pass, which puts it into the twiddles of its top step.
#include <vector>

#include "cuda/ntt/ntt.h"
#include "cuda/ntt/tile.h"

namespace cuzk::gpu {
namespace {

// A table of powers has a factor for these low bits of a position, then one for the rest. The
// second is the same for a whole tile of the middle pass, so it too goes into that pass's twiddles.
constexpr uint32_t kLowPowerBits = 2 * kPassBits;

// Where the elements of a pass's tiles lie in the vector. A tile has the pass's bits of the
// position above some others, its columns. Teams that run together have the same twiddles.
struct Tiling {
  // A team moves its tile in rounds. Two neighbouring threads share an element, so that each
  // request to memory has whole sectors.
  static constexpr uint32_t kEachRound = kTileThreads / 2;
  static constexpr uint32_t kRounds = (1U << kTileBits) / kEachRound;

  Tiling(uint32_t its_low, uint32_t its_log_size)
      : log_size(its_log_size),
        low(its_low),
        high(std::min(low + kPassBits, log_size)),
        columns(kTileBits - (high - low)) {
    if (low != 0) {
      team_bits = low - columns;
      team_shifts = {columns, high};
    } else if (log_size > 2 * kPassBits) {
      column_shift = 2 * kPassBits;
      team_bits = log_size - column_shift - 1;
      team_shifts = {column_shift + 1, high};
    } else {
      column_shift = high;
    }
    for (uint32_t i = 0; i < kRounds; ++i) round_offsets.at(i) = offset_of(i * kEachRound);
  }

  // The position of a tile's element is the sum of its tile's and its offset. A vector that is
  // shorter than a tile fills it several times over.
  CUZK_HD uint32_t position_of(uint32_t team) const {
    return low_bits(team, team_bits) << team_shifts[0] | team >> team_bits << team_shifts[1];
  }
  CUZK_HD uint32_t offset_of(uint32_t index) const {
    return low_bits(index >> columns << low | low_bits(index, columns) << column_shift, log_size);
  }

  bool has_own_twiddles() const { return low == kPassBits && high < log_size; }

  uint32_t log_size;
  uint32_t low;  // The pass has the bits from `low` to below `high`.
  uint32_t high;
  uint32_t columns;  // Their number of bits.
  uint32_t column_shift = 0;
  // So many low bits of a team's number go to the first shift, and the others to the second.
  uint32_t team_bits = 0;
  std::array<uint32_t, 2> team_shifts = {0, kTileBits};
  std::array<uint32_t, kRounds> round_offsets{};
};

// One transform's share of a pass.
struct Leg {
  Leg(const Tiling& its_tiling, bool forward, const Finish& its_finish)
      : tiling(its_tiling),
        is_forward(forward),
        is_last(is_forward ? tiling.high == tiling.log_size : tiling.low == 0),
        has_own_twiddles(tiling.has_own_twiddles()),
        step_count(divide_up(tiling.high - tiling.low, 3)),
        finish(its_finish) {
    for (uint32_t i = 0; i < step_count; ++i) {
      const uint32_t shift = tiling.columns + 3 * i;
      auto twiddled = TileStep::Twiddled::kByBlock;
      if (i + 1 == step_count && has_own_twiddles) twiddled = TileStep::Twiddled::kByOwn;
      if (i + 1 == step_count && tiling.high == tiling.log_size)
        twiddled = TileStep::Twiddled::kNot;
      steps.at(is_forward ? i : step_count - 1 - i) = {shift, std::min(kTileBits - shift, 3U),
                                                       is_forward, twiddled};
    }
  }

  Tiling tiling;
  bool is_forward;
  bool is_last;  // Of its transform, so that `finish` applies.
  bool has_own_twiddles;
  uint32_t step_count;
  std::array<TileStep, kPassBits / 3> steps;
  Finish finish;
};

template <class Source>
struct Pass {
  using Shared = Tile;
  static constexpr uint32_t kThreads = kTileThreads;
  static constexpr uint32_t kBlocks = 4;

  Source source;  // It is `data`, or else the rows.
  Fr* data;
  TileTransform transform;
  uint32_t leg_count;
  std::array<Leg, 2> legs;

  CUZK_HD void operator()(uint32_t team, Tile& tile) const {
    const uint32_t origin = tiling().position_of(team);
    const auto each_thread = [&](const auto& body) {
      team_step<kThreads>(
          [&](uint32_t thread) { body(thread, origin + tiling().offset_of(thread)); });
    };
    PerThread<Fr, kThreads> own_rows;
    const bool has_own = std::is_pointer_v<Source> && legs[0].has_own_twiddles;
    each_thread([&](uint32_t thread, uint32_t at) {
      load(tile, origin, thread);
      if (has_own && thread < kOwnRows) own_rows[thread] = own_row_at(at);
    });
    if (has_own) {
      each_thread([&](uint32_t thread, uint32_t at) {
        if (thread < kOwnRows) data[at] = own_rows[thread];
      });
    }
    CUZK_NO_UNROLL
    for (uint32_t i = 0; i < leg_count; ++i) {
      const Leg& leg = legs[i];
      CUZK_NO_UNROLL
      for (uint32_t k = 0; k < leg.step_count; ++k) {
        each_thread([&](uint32_t thread, uint32_t at) {
          transform(tile, thread, leg.steps[k], leg.is_forward,
                    low_bits(at >> tiling().high, kPassBits), own_twiddles(at));
        });
      }
      if (!leg.is_last) break;
      each_thread([&](uint32_t thread, uint32_t at) { finish(tile, thread, at, leg.finish); });
    }
    team_step<kThreads>([&](uint32_t thread) { store(tile, origin, thread); });
  }

 private:
  static constexpr uint32_t kOwnRows = 2 * 8 * BlockTwiddles::kRows;

  CUZK_HD const Tiling& tiling() const { return legs[0].tiling; }

  // A tile's own part of the vector is free while the tile is in shared memory, so each of its two
  // columns keeps its twiddles there.
  CUZK_HD BlockTwiddles own_twiddles(uint32_t at) const {
    constexpr uint32_t kColumn = ~(((1U << kPassBits) - 1) << kPassBits);
    return {data + (at & kColumn) + BlockTwiddles::kRows * BlockTwiddles::kRowStep};
  }

  CUZK_HD Fr own_row_at(uint32_t at) const {
    const uint32_t in_column = low_bits(at >> kPassBits, kPassBits);
    const uint32_t part = in_column / BlockTwiddles::kRows;
    const uint32_t exponent = reverse_bits(at >> 2 * kPassBits, kPassBits) *
                              (part << TwiddleView::kBlockBits | low_bits(at, kPassBits));
    const Fr row = transform.twiddles.row_of_power(legs[0].is_forward ? exponent : 0 - exponent,
                                                   in_column % BlockTwiddles::kRows);
    const Finish& finish = legs[0].finish;
    if (finish.scale != Finish::Scale::kPowers) return row;
    return row * Fr{finish.powers[(1U << kLowPowerBits) + (at >> kLowPowerBits)]};
  }

  // The half of an element that a thread moves in a round.
  CUZK_HD static HalfElement& in_tile(Tile& tile, uint32_t thread, uint32_t round) {
    return tile.half(thread % 2,
                     Tile::place(thread / 2) + round * Tiling::kEachRound * sizeof(HalfElement));
  }
  CUZK_HD HalfElement& in_vector(uint32_t origin, uint32_t thread, uint32_t round) const {
    const uint32_t first = 2 * (origin + tiling().offset_of(thread / 2)) + thread % 2;
    return (reinterpret_cast<HalfElement*>(data) + first)[2 * tiling().round_offsets[round]];
  }

  // All sixteen at once would hold up the other teams' requests.
  CUZK_HD void store(Tile& tile, uint32_t origin, uint32_t thread) const {
    CUZK_NO_UNROLL
    for (uint32_t round = 0; round < Tiling::kRounds; round += 2) {
      const std::array halves = {in_tile(tile, thread, round), in_tile(tile, thread, round + 1)};
      in_vector(origin, thread, round) = halves[0];
      in_vector(origin, thread, round + 1) = halves[1];
    }
  }

  CUZK_HD void load(Tile& tile, uint32_t origin, uint32_t thread) const {
    if constexpr (std::is_pointer_v<Source>) {
      CUZK_UNROLL
      for (uint32_t round = 0; round < Tiling::kRounds; ++round) {
        in_tile(tile, thread, round) = in_vector(origin, thread, round);
      }
    } else {
      CUZK_NO_UNROLL
      for (uint32_t index = thread; index < 1U << kTileBits; index += kThreads) {
        tile.set(Tile::place(index), source[origin + tiling().offset_of(index)].montgomery);
      }
    }
  }

  CUZK_HD void finish(Tile& tile, uint32_t thread, uint32_t first, const Finish& finish) const {
    CUZK_NO_UNROLL
    for (uint32_t k = 0; k < 8; ++k) {
      const uint32_t at = first + tiling().round_offsets[2 * k];
      const uint32_t place = Tile::place(thread) + k * kThreads * sizeof(HalfElement);
      Fr::Words value = tile.get(place);
      if (finish.scale == Finish::Scale::kPowers) {
        const Fr factor = finish.powers[low_bits(at, kLowPowerBits)];
        value = FrArithmetic::multiply(factor.montgomery, value);
      } else if (finish.scale == Finish::Scale::kDegree) {
        value = FrArithmetic::multiply_by_word(value, reverse_bits(at, tiling().log_size));
      } else {
        value = FrArithmetic::reduce_once(value);
      }
      Fr result{value};
      if (finish.combine == Finish::Combine::kTimes) result *= Fr{finish.other[at]};
      if (finish.combine == Finish::Combine::kSubtractFrom) result = Fr{finish.other[at]} - result;
      tile.set(place, result.montgomery);
    }
  }
};

}  // namespace

template <class Source>
void Ntt::transform(const Source& source, Fr* data, uint32_t log_size, bool is_forward,
                    Chain chain) const {
  require(log_size >= kSmallestLog && log_size <= kLargestLog, ErrorCode::kInternal,
          "the GPU has no transform of size 2^", log_size);
  const uint32_t passes = divide_up(log_size, kPassBits);
  std::vector<Leg> legs;
  for (const Finish& finish : chain) {
    for (uint32_t done = 0; done < passes; ++done) {
      const uint32_t pass = is_forward ? done : passes - 1 - done;
      legs.emplace_back(Tiling(pass * kPassBits, log_size), is_forward, finish);
    }
    is_forward = !is_forward;
  }
  static const EighthRoots eighth_roots = EighthRoots::make();
  // Runs the legs from number i on that share a pass, and returns the number of the next.
  const auto run = [&]<class From>(size_t i, const From& from) {
    const uint32_t count = i + 1 < legs.size() && legs[i].is_last ? 2 : 1;
    launch_teams(stream_, divide_up(size_t{1} << log_size, size_t{1} << kTileBits),
                 Pass<From>{from, data, TileTransform{eighth_roots, twiddles_}, count,
                            std::array{legs[i], legs[i + count - 1]}});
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
  const size_t low = size_t{1} << std::min(log_size, kLowPowerBits);
  const size_t high = (size_t{1} << log_size) / low;
  Fr* table = workspace.take<Fr>(low + high);
  fill_powers(stream_, {table, low}, first, ratio, log_size);
  fill_powers(stream_, {table + low, high}, Fr::one(), ratio, log_size, kLowPowerBits);
  return {.scale = Finish::Scale::kPowers, .powers = table};
}

}  // namespace cuzk::gpu
