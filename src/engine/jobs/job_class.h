// How the engine treats each kind of proof. No other code in the engine tests a ProofKind.
#pragma once

#include <algorithm>
#include <array>

#include "base/timer.h"
#include "filecoin/catalog.h"

namespace cuzk {

enum class Priority : uint8_t { kLow, kNormal, kHigh, kCritical };
inline constexpr std::array kPriorityNames = {"low", "normal", "high", "critical"};

// A device runs one task at a time in each of its lanes. If it has no urgent lane, urgent tasks use
// its main lane. Urgent jobs also have host threads of their own. No class names the side lane: a
// task of sums goes there in place of the main lane if the device has one for its key.
enum class Lane : uint8_t { kMain, kUrgent, kSide };
inline constexpr std::array kLanes = {Lane::kMain, Lane::kUrgent, Lane::kSide};
// These two lanes share one arena, so they never run tasks of different circuits.
inline constexpr std::array kSharedLanes = {Lane::kMain, Lane::kSide};

// Jobs wait for host threads and for their witnesses' memory in one of these lines. One job of each
// line may always go ahead, even past the budget, so a full line never blocks another.
enum class JobLine : uint8_t { kSealing, kWindow, kWinning };
inline constexpr size_t kJobLines = 3;

// What happens to a key when a device has no room for every key that is wanted.
enum class KeyStanding : uint8_t {
  kYields,     // It is unloaded when it is idle, and between jobs for a key that displaces it.
  kDisplaces,  // It is unloaded when it is idle. It takes the room of keys that yield.
  kResident,   // It is loaded at the start and never unloaded for room. It displaces too.
};

struct JobClass {
  ProofKind kind;
  Priority priority;  // It applies unless the caller names another.
  Lane lane;
  JobLine line;
  // The chain wants the proof by a deadline. Such jobs are still taken while the daemon stops. The
  // other classes leave them a part of the host budget. Their tasks interrupt those of classes that
  // have no deadline.
  bool has_deadline;
  // Its requests may always hold this much host memory, whatever other classes hold.
  uint64_t reserved_bytes;
  // A task that has run for this long moves once to another device. Zero means that it never does.
  Milliseconds patience;
  // After trouble of our own that may pass, a job is tried again for this long. Zero means never.
  std::chrono::seconds retries_for;
  // If no card is left, the CPU takes a job that it expects to finish in this time. Zero means
  // never.
  std::chrono::seconds cpu_limit;
  KeyStanding key;
  bool gains_from_prepared_key;

  // How much of a host budget of `total` bytes may be in use after a job of this class took some.
  constexpr uint64_t host_limit(uint64_t total) const {
    return has_deadline ? total : total - std::min(uint64_t{1} << 30, total / 4);
  }
  // The same for requests alone. Waiting requests must leave room for the witnesses of the jobs
  // ahead of them, or the devices would idle between jobs.
  constexpr uint64_t request_limit(uint64_t total) const { return total / (has_deadline ? 2 : 4); }
};

using namespace std::chrono_literals;

// clang-format off
inline constexpr std::array<JobClass, kProofKinds.size()> kJobClasses = {{
  // kind               priority             lane           line                  deadline reserved  patience            retries_for  cpu_limit  key                      prepared
  {ProofKind::kPorep,   Priority::kNormal,   Lane::kMain,   JobLine::kSealing, false,   0,        {},                 {},          {},        KeyStanding::kYields,    true},
  {ProofKind::kSnap,    Priority::kNormal,   Lane::kMain,   JobLine::kSealing, false,   0,        {},                 {},          {},        KeyStanding::kYields,    true},
  {ProofKind::kWindow,  Priority::kHigh,     Lane::kMain,   JobLine::kWindow,  true,    0,        {},                 5min,        20min,     KeyStanding::kDisplaces, false},
  {ProofKind::kWinning, Priority::kCritical, Lane::kUrgent, JobLine::kWinning, true,    16 << 20, Milliseconds(2000), 20s,         20s,       KeyStanding::kResident,  false},
}};
// clang-format on

// The kind's row in kJobClasses.
constexpr size_t class_index(ProofKind kind) { return static_cast<size_t>(kind) - 1; }
constexpr const JobClass& class_of(ProofKind kind) { return kJobClasses.at(class_index(kind)); }

static_assert(std::ranges::all_of(kProofKinds, [](ProofKind k) { return class_of(k).kind == k; }));

}  // namespace cuzk
