// Which keys could be used, judged from their files alone. It never waits for a key to load, and it
// reads no more of a key than its verifying key and five counts.
#pragma once

#include <atomic>
#include <mutex>

#include "base/clock.h"
#include "engine/health.h"
#include "engine/keys/open_key.h"

namespace cuzk {

struct FileStamp {
  bool exists = false;
  uint64_t size = 0;
  std::filesystem::file_time_type modified{};
  // A copy may keep the time of its contents, but not this one, which is that of its inode.
  std::pair<int64_t, int64_t> changed{};

  friend bool operator==(const FileStamp&, const FileStamp&) = default;
};

// These are the stamps of a key's `.vk` and `.params`.
using KeyStamp = std::array<FileStamp, 2>;

struct KeyFiles {
  KeyState state = KeyState::kAbsent;  // It is never kLoading, which the files cannot show.
  std::string reason;
  // The files cannot be reached, and `reason` says more about that than opening them would.
  bool is_unreachable = false;
  bool is_away = false;         // That is because their disk or their server gave an error.
  bool is_growing = false;      // It is not whole yet, and was written to a moment ago.
  bool has_stalled = false;     // It is a download that nothing writes to.
  bool has_old_marker = false;  // It looks whole, but a forgotten `.aria2` file lies beside it.
  KeyStamp stamp;
  FileStamp prepared;
  bool prepared_is_settled = false;  // The prepared file is not being written.
};

// Any thread may call it.
class KeyFolder {
 public:
  // A key with an `.aria2` file is tried once nothing has been written for this long.
  static constexpr std::chrono::seconds kMarkerPatience{60};
  // A short key without one counts as damaged once it has not changed for this long.
  static constexpr std::chrono::seconds kGrowthPatience{10};
  static constexpr std::chrono::minutes kFaultMemory{10};

  KeyFolder(KeyOptions options, const Clock& clock) : options_(std::move(options)), clock_(clock) {}

  const KeyOptions& options() const { return options_; }
  // At first, the required keys are those of the options.
  bool is_required(CircuitId id) const;
  void set_required(std::vector<CircuitId> ids);

  // Examines the key's files. It reads the disk, so it may block.
  KeyFiles look(CircuitId id);
  // Returns what the last look found. It does not touch the disk.
  KeyFiles last_look(CircuitId id) const;

  // Records a fault that loading or proving has shown and that `look` cannot see. The key counts as
  // damaged until its files differ from `stamp`, but for at most kFaultMemory, since its disk may
  // only have been unavailable.
  void note_fault(CircuitId id, const KeyStamp& stamp, const std::string& why);
  void forget_fault(CircuitId id);

 private:
  struct Fault {
    std::string why;
    bool is_short = false;     // A file is missing or ends early, as while it is being written.
    bool has_changed = false;  // A file changed while it was checked, so nothing is known yet.
  };
  struct Record {
    KeyFiles files;
    uint64_t turn = 0;  // A look that began before this turn is too old to replace `files`.
    std::optional<KeyStamp> sound;  // These files have passed `check`.
    std::optional<std::filesystem::file_time_type> newest;
    Milliseconds quiet_since{};
    std::string noted_why;
    KeyStamp noted_stamp;
    Milliseconds noted_until = Milliseconds::min();
  };

  std::optional<Fault> check(CircuitId id) const;
  // Returns how long ago the key's files were last written to. `newest` is the latest modification
  // time.
  Milliseconds quiet_time(CircuitId id, const KeyStamp& stamp,
                          std::filesystem::file_time_type newest);
  std::optional<Fault> fault_of(CircuitId id, const KeyStamp& stamp);
  void judge(CircuitId id, KeyFiles& files);

  const KeyOptions options_;
  const Clock& clock_;
  std::atomic<uint64_t> turns_ = 0;  // Counts the looks and the noted faults.
  mutable std::mutex mutex_;         // It is not held while the disk is read.
  std::map<CircuitId, Record> records_;
  std::vector<CircuitId> required_ = options_.required;
};

// Returns why this process cannot reach a file or folder that seems to be there: a link on the way
// leads nowhere, permission is denied, or its storage gives an error. Returns nothing if it can, or
// if there simply is no such file.
struct Unreachable {
  std::string why;
  bool may_pass = false;
};
std::optional<Unreachable> why_unreachable(const std::filesystem::path& path);

}  // namespace cuzk
