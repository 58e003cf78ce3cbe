#include "daemon/config.h"

#include "base/file.h"
#include "base/host_memory.h"
#include "support/testing.h"

namespace cuzk {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

TEST(Config, AnEmptyFileMeansTheDefaults) {
  const Config config = parse_config("", "f");
  EXPECT_EQ(config.listen.text(), "unix:///run/curio/cuzk.sock");
  EXPECT_EQ(config.param_cache, "/data/zk/params");
  EXPECT_FALSE(config.allow_test_keys);
  EXPECT_EQ(config.backend, BackendKind::kCuda);
}

TEST(Config, ReadsEveryKey) {
  const Config config = parse_config(R"(
    [daemon]
    listen = "127.0.0.1:9820"
    [srs]
    param_cache = "/keys"
    allow_test_keys = true
    preload = ["winning-32g", "wpost-2k"]
    [gpus]
    backend = "cpu"
    devices = [2]
    memory_limit = "10GiB"
    [synthesis]
    threads = 3
    [logging]
    level = "debug")",
                                     "f");
  EXPECT_EQ(config.listen.text(), "127.0.0.1:9820");
  EXPECT_EQ(config.param_cache, "/keys");
  EXPECT_TRUE(config.allow_test_keys);
  EXPECT_THAT(config.preload, ElementsAre(CircuitId{ProofKind::kWinning, SectorSize::k32GiB},
                                          CircuitId{ProofKind::kWindow, SectorSize::k2KiB}));
  EXPECT_EQ(config.backend, BackendKind::kCpu);
  EXPECT_THAT(config.devices, ElementsAre(2));
  EXPECT_EQ(config.memory_limit, uint64_t{10} << 30);
  EXPECT_EQ(config.threads, 3);
  EXPECT_EQ(config.log_level, LogLevel::kDebug);
  EXPECT_TRUE(config.warnings.empty());
  EXPECT_TRUE(config.unknown_keys.empty());
}

TEST(Config, TuningAndTheLinksLimitAreReadAsPeopleTypeThem) {
  EXPECT_TRUE(parse_config("", "f").tunes);
  for (const std::string off : {"'off'", "'OFF'", "false"}) {
    EXPECT_FALSE(parse_config("gpus.tuning = " + off, "f").tunes) << off;
  }
  for (const std::string rate : {"'12GB/s'", "'12 GB'", "12_000_000_000"}) {
    EXPECT_EQ(parse_config("gpus.link_limit = " + rate, "f").link_limit, 12'000'000'000) << rate;
  }
  EXPECT_THAT([] { parse_config("gpus.tuning = 'fast'", "f"); },
              FailsWith(ErrorCode::kInvalidInput, "neither \"on\" nor \"off\""));
  EXPECT_THAT([] { parse_config("gpus.link_limit = 12", "f"); },
              FailsWith(ErrorCode::kInvalidInput, "needs its unit"));
}

TEST(Config, ACardIsNamedByItsOrdinalOrTheStartOfItsUuid) {
  const std::vector<std::string> uuids = {"GPU-aa11", "GPU-aa22", "GPU-bb33"};
  const Config config = parse_config(R"(
    srs.require = ["wpost-32g"]
    [gpus]
    idle_release = "Never"
    [[gpus.card]]
    id = "gpu-AA2"
    reserve = "auto"
    kinds = ["winning", "window"]
    [[gpus.card]]
    id = 2
    memory_limit = "8GiB"
    idle_release = "30s")",
                                     "f");
  EXPECT_THAT(config.required, ElementsAre(CircuitId{ProofKind::kWindow, SectorSize::k32GiB}));
  EXPECT_EQ(config.idle_release, Milliseconds::max());
  const std::map<int, CardConfig> cards = settings_of_cards(config, uuids);
  ASSERT_THAT(cards, ElementsAre(testing::Key(1), testing::Key(2)));
  EXPECT_THAT(cards.at(1).kinds, ElementsAre(ProofKind::kWindow, ProofKind::kWinning));
  EXPECT_THAT(describe(config), testing::Contains(testing::Pair(
                                    "gpus.card",
                                    "[{id = gpu-AA2, reserve = auto, kinds = [window, winning]}, "
                                    "{id = 2, memory_limit = 8.0 GiB, idle_release = 30 s}]")));

  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"{id = 3}", "3 names no card; from ordinal 0 on, this machine has [GPU-aa11, "},
      {"{id = 'GPU-aa'}", "names several cards"},
      {"{id = '2'}, {id = 'bb33'}", "two entries name card 2"},
      {"{reserve = '0'}", "needs an id"},
      {"{id = 0, limit = '1GiB'}", "f:1: gpus.card: limit: is unknown"},
      {"{id = 0, kinds = []}", "is empty"},
      {"{id = 0, idle_release = '0'}", "write \"never\""}};
  for (const auto& one : mistakes) {
    const auto read = [&] {
      settings_of_cards(parse_config("gpus.card = [" + one.first + "]", "f"), uuids);
    };
    EXPECT_THAT(read, FailsWith(ErrorCode::kInvalidInput, one.second));
  }
}

TEST(Config, ReadsTheLotusSectionAndShowsNoToken) {
  EXPECT_FALSE(parse_config("daemon.state_dir = '/state'", "f").lotus);
  const Config config = parse_config(R"(
    daemon.state_dir = "/state"
    [lotus]
    miners = ["secret:/ip4/10.0.0.1/tcp/2345/http", "secret:http://other:2345"]
    roles = ["winning", "WindowPoSt", "winning_post"]
    advertise = "10.0.0.2:3456"
    read_timeout = "2m")",
                                     "f");
  std::string shown;
  for (const auto& [key, value] : describe(config)) shown += concat(key, " = ", value, '\n');
  EXPECT_THAT(shown, testing::EndsWith("lotus.miners = [http://10.0.0.1:2345, http://other:2345]\n"
                                       "lotus.listen = 0.0.0.0:3456\n"
                                       "lotus.roles = [window, winning]\n"
                                       "lotus.advertise = 10.0.0.2:3456\n"
                                       "lotus.read_timeout = 120 s\n"));
  setenv("MINER_API_INFO", "secret:/ip4/10.0.0.1/tcp/2345/http", 1);
  EXPECT_EQ(parse_config("daemon.state_dir = 's'\n[lotus]", "f").lotus->miners.at(0).token.reveal(),
            "secret");
  unsetenv("MINER_API_INFO");
}

TEST(Config, NamesAMistakeInTheLotusSectionButNoToken) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"miners = ['secret:http://a']", "[lotus] needs daemon.state_dir"},
      {"[daemon]\nstate_dir = 's'", "MINER_API_INFO is not set"},
      {"miners = ['secret:http://a', 'secret']", "f:2: lotus.miners: entry 2: it is not TOKEN:"},
      {"miners = ['secret:http://a', 'secret:ws://a']", "listed twice"},
      {"miners = 'secret:http://a/,secret:http://a/'", "http://a:80 is listed twice"},
      {"miners = ['file:secret:/ip4/10.0.0.1/tcp/2345/http']", "entry 1: cannot read the file"},
      {"advertise = 'MINER_API_INFO=secret:/ip4/10.0.0.1/tcp/2345/http'", "must be host:port"},
      {"advertise = 'secret:host:2345'", "must be host:port"},
      {"read_timeout = 'secret:http://a'", "must be a time"},
      {"roles = ['secret:http://a']", "not a role"},
      {"miners = [secret:http://a]", "f:2: "},
      {"miners = []", "is empty"},
      {"roles = ['c2']", "use sealing, window or winning"},
      {"listen = 'unix:///a'", "must be host:port"},
      {"advertise = '0.0.0.0:3456'", "the miner can call"},
      {"read_timeout = '0s'", "at least 1 s"}};
  for (const auto& one : cases) {
    EXPECT_THAT([&] { parse_config("[lotus]\n" + one.first, "f"); },
                testing::ThrowsMessage<Error>(testing::AllOf(
                    testing::HasSubstr(one.second), testing::Not(testing::HasSubstr("secret")))))
        << one.first;
  }
}

TEST(Config, SaysWhichKeysHaveNoEffect) {
  const Config config =
      parse_config("listen = 1\n[pipeline]\nenabled = true\n[srs]\nparams_cahce = ''", "f");
  EXPECT_THAT(config.notices, ElementsAre(testing::StartsWith("pipeline.enabled has no effect")));
  EXPECT_THAT(config.unknown_keys,
              UnorderedElementsAre(testing::EndsWith("\"listen\"; the nearest is daemon.listen"),
                                   testing::EndsWith("the nearest is srs.param_cache")));
}

TEST(Config, TheBudgetFitsTheMachine) {
  const auto budget = [](const char* toml) { return host_budget_of(parse_config(toml, "f")); };
  EXPECT_EQ(budget("memory = {total_budget = 'Auto', safety_margin = '1MB'}"),
            host_memory() - 1'000'000);
  EXPECT_EQ(budget("memory.safety_margin = '999TiB'"), host_memory() - host_memory() / 2);
  EXPECT_EQ(budget("memory.total_budget = '999TiB'"), host_memory());
  EXPECT_THAT(describe(parse_config("memory.total_budget = '3MiB'", "f")),
              testing::Contains(testing::Pair("memory.total_budget", "3.0 MiB")));
}

TEST(Config, CardsThatAreGoneCanBeLeftOut) {
  Config config =
      parse_config("gpus.devices = [0, 1]\ngpus.card = [{id = 'GPU-bbbb'}, {id = 0}]", "f");
  EXPECT_THAT(drop_missing_cards(config, {"GPU-aaaa", "GPU-bbbb"}), testing::IsEmpty());
  EXPECT_THAT(drop_missing_cards(config, {"GPU-aaaa"}),
              testing::ElementsAre(testing::StartsWith("gpus.devices names card 1,"),
                                   testing::HasSubstr("GPU-bbbb")));
  EXPECT_THAT(config.devices, testing::ElementsAre(0));
  EXPECT_EQ(settings_of_cards(config, {"GPU-aaaa"}).size(), 1);
}

TEST(Config, PinnedPointsLeaveJobsEnoughOfTheBudget) {
  for (const uint64_t gib : {1, 4, 6, 16, 64}) {
    Config config{.total_budget = gib << 30};
    const uint64_t budget = host_budget_of(config);
    EXPECT_GE(budget - pinned_limit_of(config), std::min(budget, uint64_t{4} << 30));
    EXPECT_EQ(pinned_limit_of(config) > 0, budget > uint64_t{4} << 30);
    config.backend = BackendKind::kCpu;
    EXPECT_EQ(pinned_limit_of(config), 0);
  }
}

TEST(Config, ALevelMayBeARustFilter) {
  EXPECT_EQ(parse_log_level("WARN"), LogLevel::kWarn);
  EXPECT_EQ(parse_log_level("h2=trace, error"), LogLevel::kError);
  EXPECT_EQ(parse_log_level("cuzk_core::engine=debug,cuzk=warn,info"), LogLevel::kDebug);
  EXPECT_EQ(parse_log_level("cuzk_daemon,info"), LogLevel::kTrace);
  EXPECT_EQ(parse_log_level("h2=trace"), LogLevel::kInfo);
  EXPECT_EQ(parse_log_level("warning,h2"), LogLevel::kWarn);
  EXPECT_EQ(parse_log_level("4"), LogLevel::kDebug);
}

TEST(Config, ABudgetThatLacksItsUnitIsRefused) {
  EXPECT_THAT([] { parse_config("memory.total_budget = '400'", "f"); },
              FailsWith(ErrorCode::kInvalidInput, "memory.total_budget: 400 B holds no proof"));
}

TEST(Config, WarnsOfValuesThatItCannotHonour) {
  EXPECT_THAT(
      parse_config("logging.format = 'pretty'\nmemory.total_budget = '999TiB'", "f").warnings,
      ElementsAre(testing::HasSubstr("using text"), testing::HasSubstr("is more than")));
}

TEST(Config, WarnsOfASizeThatLacksItsUnitAndKeepsIt) {
  for (const char* value : {"'8'", "8"}) {
    const Config config = parse_config(concat("gpus.reserve = ", value), "f");
    EXPECT_EQ(config.reserve, 8);
    EXPECT_THAT(config.warnings, ElementsAre(testing::StartsWith("gpus.reserve is only 8 bytes")));
  }
  EXPECT_THAT(parse_config("gpus.memory_limit = 16\nmemory.safety_margin = '5'", "f").warnings,
              testing::SizeIs(2));
  EXPECT_THAT(parse_config("[[gpus.card]]\nid = 1\nmemory_limit = 16\nreserve = '8'", "f").warnings,
              ElementsAre(testing::StartsWith("memory_limit of card 1 is only 16 bytes"),
                          testing::StartsWith("reserve of card 1 is only 8 bytes")));
  EXPECT_THAT(parse_config("gpus.reserve = 0", "f").warnings, testing::IsEmpty());
}

TEST(Config, AValueAsPeopleTypeItEqualsItsCleanForm) {
  const std::string real_home = std::getenv("HOME") == nullptr ? "" : std::getenv("HOME");
  const TempDir home;
  setenv("HOME", home.path().c_str(), 1);
  write_file(home / "miner", "secret:http://a:1");
  const std::string in_home = home.path().string();
  const std::vector<std::array<std::string, 3>> cases = {
      {"srs.param_cache", "'~/keys'", "'" + in_home + "/keys'"},
      {"srs.prepared_cache", "'~'", "'" + in_home + "'"},
      {"daemon.listen", "'unix://~/a'", "'unix://" + in_home + "/a'"},
      {"daemon.status_listen", "'unix:~/a'", "'unix://" + in_home + "/a'"},
      {"daemon.state_dir = 's'\nlotus.miners", "['file:~/miner']", "['secret:http://a:1']"},
      {"gpus.backend", "'CPU'", "'cpu'"},
      {"gpus.memory_limit", "'16G'", "'16GiB'"},
      {"gpus.reserve", "' 512 Mi '", "'512MiB'"},
      {"memory.total_budget", "1073741824", "'1GiB'"},
      {"daemon.shutdown_grace", "'1m30s'", "'90s'"},
      {"daemon.shutdown_delay", "4", "'4s'"},
      {"memory.eviction_min_idle", "0.5", "'500ms'"},
      {"gpus.stall_limit", "'1 h 5 min'", "'65m'"}};
  for (const auto& [key, typed, clean] : cases) {
    EXPECT_EQ(describe(parse_config(concat(key, " = ", typed), "f")),
              describe(parse_config(concat(key, " = ", clean), "f")))
        << key;
  }
  EXPECT_EQ(parse_config("srs.param_cache = '~keys/~/a'", "f").param_cache, "~keys/~/a");
  unsetenv("HOME");
  EXPECT_TRUE(parse_config("srs.param_cache = '~/keys'", "f").param_cache.is_absolute());
  setenv("HOME", real_home.c_str(), 1);
}

TEST(Config, ReadsAFileSavedOnWindows) {
  EXPECT_TRUE(parse_config("\xef\xbb\xbf[srs]\r\nallow_test_keys = true\r\n", "f").allow_test_keys);
}

TEST(Config, ABadValueIsAnErrorThatNamesTheKey) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"daemon.listen = 1", "daemon.listen: must be a string"},
      {"daemon.listen = 'nowhere'", "daemon.listen: \"nowhere\" is neither"},
      {"srs.allow_test_keys = 1", "srs.allow_test_keys: must be true or false"},
      {"srs.preload = 'porep-32g'", "srs.preload: must be a list"},
      {"srs.preload = ['porep']", "srs.preload: unknown circuit id"},
      {"gpus.backend = 'opencl'", "gpus.backend: \"opencl\" is not a backend"},
      {"gpus.devices = [-1]", "gpus.devices: must be from 0"},
      {"gpus.memory_limit = 'lots'", "gpus.memory_limit: \"lots\" is not a size"},
      {"synthesis.threads = 1.5", "synthesis.threads: must be an integer"},
      {"logging.level = 'loud'", "logging.level: \"loud\" is not a log level"},
      {"pipeline.enabled = 'yes'", "pipeline.enabled: must be of the type boolean"},
      {"daemon.allow = ['10.0.0.0/40']", "daemon.allow: \"10.0.0.0/40\" is neither"},
      {"memory = 3", "memory: must be a section"},
      {"[unclosed", ""}};
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { parse_config("\n" + bad.first, "f"); },
                FailsWith(ErrorCode::kInvalidInput, "f:2: " + bad.second));
  }
}

TEST(Duration, MeansWhatItSays) {
  const Config config =
      parse_config("daemon.shutdown_grace = '1.5 H'\ngpus.stall_limit = '2m'", "");
  EXPECT_EQ(config.shutdown_grace.count(), 5'400'000);
  EXPECT_EQ(config.stall_limit.value_or(Milliseconds()).count(), 120'000);
  EXPECT_EQ(parse_duration("250ms").count(), 250);
  EXPECT_EQ(parse_duration("300").count(), 300'000);
  for (const char* text :
       {"", "s", "-1s", "nans", "infs", "9999h", "1h30", "1s1m", "1m1m", "1m-1s", "1 2", "1m,"}) {
    EXPECT_THAT([&] { parse_duration(text); }, FailsWith(ErrorCode::kInvalidInput, "is not a time"))
        << text;
  }
}

TEST(Size, MeansWhatItSays) {
  EXPECT_EQ(parse_size("123"), 123);
  EXPECT_EQ(parse_size("2MB"), 2'000'000);
  EXPECT_EQ(parse_size("1.5GiB"), uint64_t{3} << 29);
  EXPECT_EQ(parse_size("64 gib"), uint64_t{64} << 30);
  EXPECT_EQ(parse_size("1TiB"), uint64_t{1} << 40);
  for (const char* text :
       {"", "GiB", "-1GiB", "1G1M", "1,5G", "1GiBs", "nan", "inf", "1e3", "9999999TiB"}) {
    EXPECT_THAT([&] { parse_size(text); }, FailsWith(ErrorCode::kInvalidInput, "is not a size"))
        << text;
  }
}

}  // namespace
}  // namespace cuzk
