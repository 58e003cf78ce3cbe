// Reads partitions in a made-up world, where time passes only from one event to the next.
#include "sectors/partition_reading.h"

#include <random>

#include "support/testing.h"

namespace cuzk {
namespace {

using namespace std::chrono_literals;

constexpr Milliseconds kForEver = 1000h;
constexpr ReadLimits kAsLotus{
    .per_sector = 1min, .in_all = 10min, .patience = kForEver, .asks_again = true};

struct Host {
  Milliseconds answer_time = 10ms;
  Milliseconds away_until{};  // It refuses connections until then.
};

struct CopyOnHost {
  enum class Health : uint8_t { kSound, kDamaged, kHung };
  size_t host;
  Health health = Health::kSound;
};

struct World {
  ReadLimits limits = kAsLotus;
  std::vector<Host> hosts;
  std::vector<std::vector<CopyOnHost>> sectors;
  // Between these times every ask fails through our own trouble.
  Milliseconds short_from{};
  Milliseconds short_until{};
};

class History {
 public:
  explicit History(World world)
      : world_(std::move(world)), reading_(world_.sectors.size(), {}, world_.limits, now) {
    while (true) {
      const PartitionReading::Step step = reading_.advance(now);
      for (const size_t id : step.dropped) open_.erase(id);
      if (reading_.is_done()) break;
      for (const PartitionReading::Ask& ask : step.asks) start(ask);
      most_open = std::max(most_open, open_.size());
      require(step.wake_at > now, ErrorCode::kInternal, "it would spin");
      now = step.wake_at;
      for (const auto& entry : open_) now = std::min(now, entry.second.ends_at);
      std::erase_if(open_, [&](const auto& entry) {
        if (entry.second.ends_at <= now) end(entry.second);
        return entry.second.ends_at <= now;
      });
    }
    require(open_.empty(), ErrorCode::kInternal, "an ask was forgotten");
    try {
      for (const auto& entry : reading_.failures()) listed.insert(entry.first);
    } catch (const Error&) {
      has_failed = true;
    }
  }

  Milliseconds now{};
  std::set<size_t> asked;
  std::set<size_t> read;
  std::set<size_t> listed;
  bool has_failed = false;
  size_t most_open = 0;

 private:
  struct Open {
    PartitionReading::Ask ask;
    Milliseconds ends_at;
    std::optional<Verdict> verdict;
  };

  void start(const PartitionReading::Ask& ask) {
    Open open{ask, now + 1ms};
    if (now >= world_.short_from && now < world_.short_until) {
      open.verdict = Verdict::kOurs;
    } else if (ask.copy) {
      asked.insert(ask.sector);
      const CopyOnHost& copy = world_.sectors[ask.sector].at(*ask.copy);
      const Host& host = world_.hosts[copy.host];
      if (now < host.away_until) {
        open.verdict = Verdict::kTheirsForNow;
      } else {
        open.ends_at =
            now + (copy.health == CopyOnHost::Health::kHung ? kForEver : host.answer_time);
        if (copy.health == CopyOnHost::Health::kDamaged) open.verdict = Verdict::kEvidence;
      }
    }
    if (open.ends_at > now + ask.time_limit) {
      open = {ask, now + ask.time_limit, ask.copy ? Verdict::kTheirsForNow : Verdict::kOurs};
    }
    require(open_.emplace(ask.id, open).second, ErrorCode::kInternal, "a copy was asked twice");
  }

  void end(const Open& open) {
    const PartitionReading::Ask& ask = open.ask;
    if (open.verdict) return reading_.failed(ask.id, {*open.verdict, "a cause"}, now);
    if (ask.copy) {
      reading_.arrived(ask.id, now);
      if (reading_.passed(ask.id)) read.insert(ask.sector);
      return;
    }
    std::vector<std::string> places;
    for (const CopyOnHost& copy : world_.sectors[ask.sector]) {
      places.push_back(std::to_string(copy.host));
    }
    reading_.located(ask.id, places, now);
  }

  const World world_;
  PartitionReading reading_;
  std::map<size_t, Open> open_;
};

// Each host has one run of adjacent sectors.
World spread(size_t sectors, size_t hosts) {
  World world{.hosts = std::vector<Host>(hosts)};
  for (size_t i = 0; i < sectors; ++i) world.sectors.push_back({{i * hosts / sectors}});
  return world;
}

std::set<size_t> run_of(size_t first, size_t count) {
  std::set<size_t> run;
  for (size_t i = 0; i < count; ++i) run.insert(first + i);
  return run;
}

void hang(World& world, const std::set<size_t>& sectors) {
  for (const size_t i : sectors) world.sectors[i][0].health = CopyOnHost::Health::kHung;
}

TEST(ReadingAPartition, OutlastsAnOutageThatEndsWithinTheLimit) {
  for (const Milliseconds outage : {200ms, 5000ms, 59'900ms}) {
    World world = spread(100, 2);
    world.hosts[0].away_until = outage;
    const History history(world);
    EXPECT_EQ(history.read.size(), 100U);
    EXPECT_LT(history.now, outage + 5s);
  }
}

TEST(ReadingAPartition, ListsTheSectorsOfAHostThatStaysAwayOnceTheirTimeIsUp) {
  World world = spread(600, 2);
  world.hosts[1].away_until = kForEver;
  const History history(world);
  EXPECT_EQ(history.listed, run_of(300, 300));
  EXPECT_GE(history.now, 1min);
  EXPECT_LT(history.now, 125s);
}

TEST(ReadingAPartition, GivesUpAPathThatHangsAsAWholeWithoutFloodingIt) {
  World world = spread(2349, 1);
  hang(world, run_of(0, 2349));
  const History history(world);
  EXPECT_EQ(history.listed.size(), 2349U);
  EXPECT_LT(history.now, 125s);
  EXPECT_LE(history.most_open, 4 * world.limits.at_once);
  EXPECT_GT(*history.asked.rbegin() - *history.asked.begin(), 2200U);
}

TEST(ReadingAPartition, ListsOnlyTheAdjacentSectorsThatHang) {
  World world = spread(640, 16);
  hang(world, run_of(0, 4));
  EXPECT_EQ(History(world).listed, run_of(0, 4));
}

TEST(ReadingAPartition, ReadsTheSoundHalfOfAPathWhoseOtherHalfHangs) {
  World world = spread(1000, 1);
  hang(world, run_of(0, 500));
  const History history(world);
  EXPECT_EQ(history.listed, run_of(0, 500));
  EXPECT_EQ(history.asked.size(), 1000U);
}

TEST(ReadingAPartition, FindsTheFewSoundSectorsOfAPathThatMostlyHangs) {
  World world = spread(1000, 1);
  hang(world, run_of(0, 970));
  EXPECT_EQ(History(world).listed, run_of(0, 970));
}

TEST(ReadingAPartition, AsksTheHealthyCopyWithinTwoSeconds) {
  using enum CopyOnHost::Health;
  const History history({.limits = {15s, 15s, 32, kForEver, true},
                         .hosts = std::vector<Host>(3),
                         .sectors = {{{0, kHung}, {1, kHung}, {2, kSound}}}});
  EXPECT_EQ(history.read.size(), 1U);
  EXPECT_LT(history.now, 2s);
}

TEST(ReadingAPartition, AddsNoReadsToAHostThatIsMerelySlow) {
  World world = spread(300, 1);
  world.hosts[0].answer_time = 20s;
  const History history(world);
  EXPECT_EQ(history.read.size(), 300U);
  EXPECT_LE(history.most_open, world.limits.at_once * 3 / 2);
}

// One host shares its speed among its open reads, shows no progress, and stalls once.
size_t sectors_lost_to_a_stall(Milliseconds stall, double sectors_a_second) {
  constexpr Milliseconds kStep = 50ms;
  constexpr Milliseconds kStallBegins = 10s;
  struct Read {
    Milliseconds deadline;
    double done = 0;
  };
  PartitionReading reading(1000, std::vector<std::string>(1000, "host"), kAsLotus, {});
  std::map<size_t, Read> open;
  for (Milliseconds now{}; !reading.is_done(); now += kStep) {
    const bool is_stalled = now >= kStallBegins && now < kStallBegins + stall;
    const double share = sectors_a_second * (kStep / 1s) / std::max<size_t>(open.size(), 1);
    for (auto& [id, read] : open) read.done += is_stalled ? 0 : share;
    std::erase_if(open, [&](const auto& entry) {
      const auto& [id, read] = entry;
      if (read.done >= 1) {
        reading.arrived(id, now);
        return reading.passed(id);
      }
      if (now >= read.deadline) reading.failed(id, {Verdict::kTheirsForNow, "silent"}, now);
      return now >= read.deadline;
    });
    const PartitionReading::Step step = reading.advance(now);
    for (const size_t id : step.dropped) open.erase(id);
    for (const PartitionReading::Ask& ask : step.asks) open[ask.id] = {now + ask.time_limit};
  }
  return reading.failures().size();
}

TEST(ReadingAPartition, PilesNoReadsOnAStalledHostThatWouldThenAnswerThemAllTooLate) {
  for (const double speed : {5, 10, 30}) {
    // The reads that were open when the stall began can still end in time after this one.
    const Milliseconds longest = kAsLotus.per_sector - 1s * kAsLotus.at_once / speed - 2s;
    EXPECT_EQ(sectors_lost_to_a_stall(longest, speed), 0U) << speed;
    EXPECT_EQ(sectors_lost_to_a_stall(longest / 2, speed), 0U) << speed;
  }
}

TEST(ReadingAPartition, BoundsItsReadsEvenIfEachSectorHasAPlaceOfItsOwn) {
  World world = spread(300, 300);
  for (Host& host : world.hosts) host.answer_time = 1s;
  const History history(world);
  EXPECT_EQ(history.read.size(), 300U);
  EXPECT_LE(history.most_open, 4 * world.limits.at_once);
}

TEST(ReadingAPartition, ChargesOurOwnTroubleToNoSector) {
  World world = spread(40, 2);
  world.short_from = 2ms;
  world.short_until = 8min;
  EXPECT_EQ(History(world).read.size(), 40U);
  world.short_from = 0ms;
  world.short_until = kForEver;
  const History history(world);
  EXPECT_TRUE(history.has_failed);
  EXPECT_LE(history.now, 10min + 1ms);
}

// An error would lose the sectors that were read too.
TEST(ReadingAPartition, ListsTheRestIfOurTroubleBeginsAfterSomeWereRead) {
  World world = spread(100, 1);
  world.short_from = 15ms;
  world.short_until = kForEver;
  const History history(world);
  EXPECT_FALSE(history.has_failed);
  EXPECT_FALSE(history.read.empty());
  EXPECT_FALSE(history.listed.empty());
}

// Each outage ends within a sector's time or never, each host answers within a quarter of that
// time, and there are so few sectors that all of them fit into the partition's time. Fewer copies
// hang on a host than would make it count as dead, unless all of them do.
World random_world(uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto below = [&](size_t count) { return static_cast<size_t>(random() % count); };
  const auto up_to = [&](Milliseconds most) { return most * below(1000) / 1000; };
  World world;
  world.limits.at_once = 4 + below(3);
  world.hosts.resize(1 + below(4));
  std::vector<size_t> hangs_left;
  for (Host& host : world.hosts) {
    if (below(4) == 0) host.answer_time += up_to(14s);
    if (below(3) == 0) host.away_until = below(4) == 0 ? kForEver : up_to(59s);
    hangs_left.push_back(below(8) == 0 ? 1000 : below(4));
  }
  world.sectors.resize(1 + below(14));
  for (std::vector<CopyOnHost>& copies : world.sectors) {
    const size_t first = below(world.hosts.size());
    for (size_t i = 0; i < world.hosts.size() && (i == 0 || below(3) == 0); ++i) {
      CopyOnHost& copy = copies.emplace_back(CopyOnHost{(first + i) % world.hosts.size()});
      if (size_t& left = hangs_left[copy.host]; left > 100 || (left > 0 && below(4) == 0)) {
        --left;
        copy.health = CopyOnHost::Health::kHung;
      } else if (below(8) == 0) {
        copy.health = CopyOnHost::Health::kDamaged;
      }
    }
  }
  if (below(3) == 0) {
    world.short_from = below(2) == 0 ? 0ms : up_to(30s);
    world.short_until = below(16) == 0 ? kForEver : world.short_from + up_to(2min);
  }
  return world;
}

TEST(ReadingAPartition, ListsExactlyTheUnreadableSectorsInSeededHistories) {
  size_t failed_calls = 0;
  size_t lists = 0;
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    const World world = random_world(seed);
    const History history(world);
    failed_calls += history.has_failed ? 1 : 0;
    lists += history.listed.empty() ? 0 : 1;
    ASSERT_LE(history.now, world.limits.in_all + 1ms) << seed;
    const bool stays_short = world.short_until == kForEver;
    if (history.has_failed) {
      ASSERT_TRUE(stays_short && history.read.empty()) << seed;
      continue;
    }
    ASSERT_FALSE(stays_short && world.short_from == 0ms) << seed;
    for (size_t i = 0; i < world.sectors.size(); ++i) {
      const bool is_readable = std::ranges::any_of(world.sectors[i], [&](const CopyOnHost& copy) {
        return copy.health == CopyOnHost::Health::kSound &&
               world.hosts[copy.host].away_until < kForEver;
      });
      ASSERT_NE(history.listed.contains(i), history.read.contains(i)) << seed;
      if (is_readable && stays_short && !history.read.empty()) continue;
      ASSERT_EQ(history.listed.contains(i), !is_readable) << "seed " << seed << ", sector " << i;
    }
  }
  EXPECT_GT(failed_calls, 10U);
  EXPECT_GT(lists, 1000U);
}

}  // namespace
}  // namespace cuzk
