#include "frontends/lotus/checkup.h"

#include <algorithm>

#include "frontends/lotus/miner_link.h"

namespace cuzk::lotus {
namespace {

void examine_storage(const MinerClient& miner, std::vector<Finding>& findings) {
  std::vector<Storage> paths;
  try {
    paths = miner.list_storage(/*only_its_own=*/false, {});
  } catch (const Error& error) {
    // That list names every sector, so a very large miner's is more than we read.
    paths = miner.list_storage(/*only_its_own=*/true, {});
    findings.push_back({false, concat("only the miner's own storage is tried: ", error.what())});
  }
  std::vector<Finding> verdicts(paths.size());
  ThreadPool(16).for_each(paths.size(), [&](size_t i) {
    const std::optional<std::string> why = why_unreachable(miner, paths[i], {});
    verdicts[i] = {why.has_value(), why.value_or("storage " + paths[i].id + " can be reached")};
  });
  findings.insert(findings.end(), verdicts.begin(), verdicts.end());
}

}  // namespace

std::vector<Finding> examine_miner(const MinerAddress& address, const std::vector<Role>& roles,
                                   const std::function<bool(CircuitId)>& has_key) {
  std::vector<Finding> findings;
  try {
    EventLoop loop;
    HttpClient http(loop);
    const MinerClient miner(address, http);
    const MinerIdentity identity = miner.identify({});
    findings.push_back(
        {false, concat("it is ", identity.actor, ", with ", name_of(identity.sector_size),
                       " sectors, on Lotus ", identity.version,
                       " (API 1.5), and the token is an admin's")});
    for (const Role role : roles) {
      for (const ProofKind kind : kinds_of(role)) {
        const CircuitId id{kind, identity.sector_size};
        const bool lacks_it = !has_key(id);
        findings.push_back({lacks_it, concat("the ", role_name(role), " worker ",
                                             lacks_it ? "lacks" : "has", " the key ", name_of(id),
                                             lacks_it ? ", so it will not offer that task" : "")});
      }
    }
    if (std::ranges::any_of(roles, [](Role role) { return role != Role::kSealing; })) {
      examine_storage(miner, findings);
    }
  } catch (const Error& error) {
    findings.push_back({true, error.what()});
  }
  return findings;
}

}  // namespace cuzk::lotus
