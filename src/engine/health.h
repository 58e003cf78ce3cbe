// Whether the engine can prove, as a value. The health checks, the metrics and the frontends all
// read it, so they cannot disagree.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "filecoin/catalog.h"

namespace cuzk {

enum class KeyState : uint8_t {
  kReady,        // The key is loaded, or is in the folder with no known fault.
  kLoading,      // It is on its way to a device.
  kDownloading,  // Its files are still being written, and its jobs wait.
  kAbsent,
  kDamaged,  // It cannot be used, and its jobs fail.
};
inline constexpr std::array kKeyStateNames = {"ready", "loading", "downloading", "absent",
                                              "damaged"};
constexpr const char* name_of(KeyState state) {
  return kKeyStateNames.at(static_cast<size_t>(state));
}

struct CircuitHealth {
  bool has_usable_key() const { return state == KeyState::kReady || state == KeyState::kLoading; }
  bool has_means() const { return has_device && !lack_of_memory; }
  // Whether the status and the metrics list this circuit. They leave out the absent ones that
  // nobody requires, since most sector sizes are never used.
  bool is_of_interest() const { return is_required || state != KeyState::kAbsent; }

  KeyState state = KeyState::kAbsent;
  std::string reason;  // It says why the key is damaged, or what its download is doing.
  bool is_loaded = false;
  bool has_only_failed_a_check = false;  // It counts as damaged, but has failed no job.
  bool is_required = false;  // The engine is unhealthy while it cannot prove this circuit.
  // Whether a device in service takes this kind and has not turned out to be too small for the
  // circuit.
  bool has_device = false;
  // It is set once the key has been opened, if the host's budget could hold none of its jobs.
  std::optional<std::string> lack_of_memory{};
  bool preload_failed = false;
  bool has_stalled = false;  // It is downloading, but nothing has been written for a minute.
  bool lacks_files = false;  // Its files are absent, though the key may still be loaded.
};

struct Health {
  bool can_prove(CircuitId id) const {
    return circuits.contains(id) && circuits.at(id).has_usable_key() && circuits.at(id).has_means();
  }
  // Whether jobs are worth handing in. Every proof is verified, so a key's check stops none.
  bool would_try(CircuitId id) const {
    return can_prove(id) || (circuits.contains(id) && circuits.at(id).has_only_failed_a_check &&
                             circuits.at(id).has_means());
  }
  // Returns why the engine should not be sent work, or nothing if it should.
  std::optional<std::string> why_unready() const;

  size_t devices_in_service = 0;
  // If the CPU proves PoSts in place of the cards, this says why the last card left service.
  std::optional<std::string> fallback_cause{};
  std::map<CircuitId, CircuitHealth> circuits;  // It has every circuit of the catalog.
};

}  // namespace cuzk
