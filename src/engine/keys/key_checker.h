// Reads the whole of each required key and each PoSt's key, so that damage shows before a proof
// needs the key. A published key is judged by its digest, and a test key by whether its points are
// on their curves. The verdict changes only the engine's health: jobs neither wait for it nor fail
// by it, since every proof is verified.
#pragma once

#include "engine/keys/key_folder.h"

namespace cuzk {

// Says what is wrong with the contents of a `.params` file. If a digest is given the file must have
// it, and otherwise its points are checked. The page cache is neither used nor filled.
// `before_reading` is called before each few megabytes, and may block or throw. Fails with kIo if
// the file cannot be read.
std::optional<std::string> fault_in_contents(const std::filesystem::path& params,
                                             std::optional<std::string_view> digest,
                                             const std::function<void()>& before_reading);

class KeyChecker {
 public:
  // A file that could not be read is tried again after this long, or after twenty times as long as
  // the failed try took if that is more.
  static constexpr std::chrono::minutes kPauseAfterFailure{1};

  KeyChecker(KeyFolder& folder, const Clock& clock) : folder_(folder), clock_(clock) {}

  // Checks the key if it is of interest, looks whole, and has changed since its last check. Returns
  // what to log: the fault that it finds, or why the file cannot be read, unless the last try had
  // the same cause. One thread at a time may call it.
  std::optional<std::string> check_if_due(CircuitId id,
                                          const std::function<void()>& before_reading);
  // Returns the fault that was found in these very files. Any thread may call it.
  std::optional<std::string> fault_of(CircuitId id, const KeyStamp& stamp) const;

 private:
  struct Verdict {
    KeyStamp stamp;
    std::optional<std::string> fault;
    Milliseconds holds_until = Milliseconds::max();
    std::string why_unread{};
  };

  bool is_due(CircuitId id, const KeyFiles& files) const;

  KeyFolder& folder_;
  const Clock& clock_;
  mutable std::mutex mutex_;  // It is not held while the disk is read.
  std::map<CircuitId, Verdict> verdicts_;
};

}  // namespace cuzk
