#include "cuzk/program.h"

#include "cpu/cpu_backend.h"
#include "cuda/cuda_backend.h"
#include "cuzk/version.h"

namespace cuzk {
namespace {

// Takes the place of a card that the driver no longer finds. The engine retires it at its start.
class MissingCard : public Backend {
 public:
  explicit MissingCard(std::string why) : why_(std::move(why)) {}

  std::string name() const override { return "a missing card"; }
  void start() override { refuse(); }
  Residence forecast(const KeyFile&, KeyUse) const override { refuse(); }
  KeyOrNoRoom try_load(std::shared_ptr<const KeyFile>, const std::stop_token&, KeyUse) override {
    refuse();
  }
  G1 quotient(const LoadedKey&, const Witness&, TaskContext&) override { refuse(); }
  std::vector<Sums> sums(const LoadedKey&, std::span<const Witness* const>, Range,
                         TaskContext&) override {
    refuse();
  }
  GeneratorMultiplier<Fp> g1_multiplier(size_t) override { refuse(); }
  GeneratorMultiplier<Fp2> g2_multiplier(size_t) override { refuse(); }

 private:
  [[noreturn]] void refuse() const { fail(ErrorCode::kDevice, why_); }

  std::string why_;
};

}  // namespace

Facts build_facts() {
  Facts facts;
  std::istringstream lines(kBuildDescription);
  for (std::string name, value; lines >> name >> std::ws && std::getline(lines, value);) {
    facts.emplace_back(name == "cuzk" ? "version" : name.substr(0, name.size() - 1), value);
  }
  return facts;
}

Backends make_backends(const Config& config, ThreadPool& pool) {
  Backends backends;
  if (config.backend == BackendKind::kCpu) {
    backends.all.push_back(make_cpu_backend(pool));
    backends.kinds.emplace_back();
    return backends;
  }
  const CudaCards cards = find_cuda_cards();
  require(!cards.names.empty(), ErrorCode::kDevice, "gpus.backend is \"cuda\", but no card can be ",
          "used: ", cards.why_none, ". To prove on the CPU, set gpus.backend = \"cpu\"");
  std::vector<int> ordinals = config.devices;
  for (const int ordinal : ordinals) {
    require(ordinal < std::ssize(cards.names), ErrorCode::kInvalidInput, "gpus.devices names card ",
            ordinal, ", but the last is ", cards.names.size() - 1);
  }
  for (int i = 0; config.devices.empty() && i < std::ssize(cards.names); ++i) ordinals.push_back(i);
  CudaOptions options{.ordinals = ordinals,
                      .pinned_limit = pinned_limit_of(config),
                      .min_idle = config.eviction_min_idle,
                      .tunes = config.tunes,
                      .link_limit = config.link_limit};
  std::map<int, CardConfig> settings = settings_of_cards(config, cards.uuids);
  for (const int ordinal : ordinals) {
    const CardConfig& card = settings[ordinal];
    options.limits_of_card[ordinal] = {card.memory_limit.value_or(config.memory_limit),
                                       card.reserve.value_or(config.reserve),
                                       card.idle_release.value_or(config.idle_release)};
    backends.kinds.push_back(card.kinds);
    backends.uuids.push_back(cards.uuids.at(ordinal));
  }
  backends.all = make_cuda_backends(options);
  return backends;
}

Backends make_daemon_backends(const Config& config, ThreadPool& pool) {
  if (config.backend == BackendKind::kCpu || !config.cpu_fallback)
    return make_backends(config, pool);
  const CudaCards cards = find_cuda_cards();
  if (!cards.has_driver()) return make_backends(config, pool);
  Config present = config;
  const std::vector<std::string> missing =
      cards.names.empty() ? std::vector{cards.why_none} : drop_missing_cards(present, cards.uuids);
  Backends backends;
  // An empty gpus.devices would mean all cards, and the others may be meant for other programs.
  if (!cards.names.empty() && present.devices.empty() == config.devices.empty()) {
    backends = make_backends(present, pool);
  }
  for (const std::string& why : missing) {
    backends.all.push_back(std::make_unique<MissingCard>(why));
    backends.kinds.emplace_back();
  }
  backends.fallback = make_cpu_backend(
      pool, {.memory = host_budget_of(config), .machine_memory = host_memory(), .is_timed = true});
  return backends;
}

}  // namespace cuzk
