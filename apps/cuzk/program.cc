#include "cuzk/program.h"

#include "cpu/cpu_backend.h"
#include "cuda/cuda_backend.h"
#include "cuzk/version.h"

namespace cuzk {

Facts build_facts() {
  Facts facts;
  std::istringstream lines(kBuildDescription);
  for (std::string name, value; lines >> name >> std::ws && std::getline(lines, value);) {
    facts.emplace_back(name == "cuzk" ? "version" : name.substr(0, name.size() - 1), value);
  }
  return facts;
}

std::vector<std::unique_ptr<Backend>> make_backends(const Config& config, ThreadPool& pool) {
  std::vector<std::unique_ptr<Backend>> backends;
  if (config.backend == BackendKind::kCpu) {
    backends.push_back(make_cpu_backend(pool));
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
  return make_cuda_backends({ordinals, config.memory_limit, config.reserve, pinned_limit_of(config),
                             config.eviction_min_idle});
}

}  // namespace cuzk
