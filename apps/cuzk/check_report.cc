#include "cuzk/check_report.h"

#include "base/json_writer.h"
#include "base/log.h"

namespace cuzk {
namespace {

struct StateWords {
  ReplicaState state;
  const char* key;
  const char* heading;
};

// The worst comes first. A sound sector whose update is under way counts as sound.
constexpr std::array<StateWords, 4> kStates = {{
    {ReplicaState::kFaulty, "faulty", "Faulty"},
    {ReplicaState::kUnchecked, "unchecked", "Not checked"},
    {ReplicaState::kSound, "sound", nullptr},
    {ReplicaState::kSealing, "sealing", "Still sealing"},
}};

size_t rank_of(ReplicaState state) {
  return std::ranges::find(kStates, state, &StateWords::state) - kStates.begin();
}

std::string line_about(const CheckedReplica& replica) {
  const std::string name = replica.miner ? SectorName{*replica.miner, replica.number}.text()
                                         : concat("sector ", replica.number);
  return printable(concat(name, replica.is_update ? " (update): " : ": ",
                          replica.cause.empty() ? replica.files.cache.string() : replica.cause));
}

std::optional<std::string> unless_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(printable(text));
}

}  // namespace

size_t CheckReport::count(ReplicaState state) const {
  std::map<std::pair<std::optional<uint64_t>, uint64_t>, size_t> worst;
  for (const CheckedReplica& replica : replicas) {
    size_t& rank =
        worst.emplace(std::pair(replica.miner, replica.number), kStates.size()).first->second;
    rank = std::min(rank, rank_of(replica.state));
  }
  return std::ranges::count_if(worst,
                               [&](const auto& each) { return each.second == rank_of(state); });
}

std::string CheckReport::text() const {
  std::string out;
  for (const StateWords& words : kStates) {
    std::string lines;
    for (const CheckedReplica& replica : replicas) {
      if (words.heading && replica.state == words.state) lines += "  " + line_about(replica) + '\n';
    }
    if (!lines.empty()) out += concat(words.heading, ":\n", lines);
  }
  if (!strays.empty()) out += "Of no sector:\n";
  for (const std::filesystem::path& path : strays) out += "  " + printable(path.string()) + '\n';
  out += concat("Sectors: ", count(ReplicaState::kSound), " sound, ", count(ReplicaState::kFaulty),
                " faulty, ", count(ReplicaState::kUnchecked), " not checked, ",
                count(ReplicaState::kSealing), " still sealing.\n");
  if (is_full) return out + "Every node of each sound replica and of its tree files was checked.\n";
  // Ten challenges miss a share p of the replica with the probability (1 - p)^10.
  return out +
         "Each replica was challenged in ten random places, as in a WindowPoSt. That misses damage "
         "to 1% of a replica\n9 times in 10, and damage to 10% of it 1 time in 3. With --full, "
         "every bit is checked.\n";
}

std::string CheckReport::json() const {
  JsonWriter out(2);
  const auto write_replica = [&](const CheckedReplica& replica) {
    out.object("miner", replica.miner, "sector", replica.number,                          //
               "replica", replica.is_update ? "update" : "sealed",                        //
               "size", unless_empty(replica.size ? concat(name_of(*replica.size)) : ""),  //
               "file", unless_empty(replica.files.sealed),                                //
               "cache", unless_empty(replica.files.cache),                                //
               "state", kStates.at(rank_of(replica.state)).key,                           //
               "cause", unless_empty(replica.cause));
  };
  const auto write_count = [&](const StateWords& words) {
    out.field(words.key, count(words.state));
  };
  const auto write_stray = [&](const auto& path) { out.value(printable(path.string())); };
  out.object("full", is_full, "sectors", out.map(kStates, write_count),  //
             "replicas", out.array(replicas, write_replica),             //
             "strays", out.array(strays, write_stray));
  return out.text();
}

}  // namespace cuzk
