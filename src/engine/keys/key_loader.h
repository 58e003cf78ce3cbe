// Carries out the KeyStore's actions: it opens key files, has the devices load and free them, and
// answers those who wait for a preload or an eviction.
#pragma once

#include "engine/hub.h"
#include "engine/keys/key_checker.h"
#include "engine/status.h"
#include "prover/proof_run.h"

namespace cuzk {

class KeyLoader {
 public:
  // Two openings of a key read the same bytes if these are equal.
  struct Version {
    KeyStamp files;
    std::optional<FileStamp> prepared;  // It is set if a prepared file is in use.

    friend bool operator==(const Version&, const Version&) = default;
  };

  KeyLoader(Hub& hub, KeyFolder& folder) : hub_(hub), folder_(folder) {}

  // These two implement Engine's functions of the same names. Unless it `waits_for_download`, a
  // preload of a key that is downloading fails with kBusy. Do not call these first five during an
  // update.
  void preload(CircuitId id, const std::stop_token& stop, Reply<bool> reply,
               bool waits_for_download);
  void evict(CircuitId id, const std::stop_token& stop, Reply<std::optional<uint64_t>> reply);
  // Looks at the files of every key, reports new faults, and takes up prepared keys that have come.
  void scan_folder();
  // Reads the keys that are due for a check of their contents, which can take minutes. One thread
  // at a time may call it.
  void check_contents(const std::stop_token& stop);
  // Answers all who wait with kStopping, and waits for the keys that are being opened.
  void close();

  // Call the others during an update or a peek.

  void perform(const action::OpenKey& action);
  void perform(const action::CloseKey& action);
  void perform(const action::LoadKey& action);
  void perform(const action::FreeKey& action);
  void perform(const action::KeyIsReady& action);
  void perform(const action::KeyFailed& action);
  // Answers the preloads and evictions that are done. Returns whether there were any.
  bool answer_waiters();

  // Checks of contents pause while a key is being loaded or a PoSt is being proved. Call it often.
  void note_whether_disk_is_wanted();

  // Has an idle device give its memory back, except the room for a proof that has a deadline.
  void rest(size_t device);

  // Unloads a key that a job has found faulty, or whose file has changed. The next job loads it
  // afresh.
  void discard(CircuitId id, const std::optional<std::string>& fault);
  size_t times_discarded(CircuitId id) { return records_[id].discards; }
  void note_use(CircuitId id) { records_[id].last_use = hub_.clock.now(); }
  void set_preload_failed(CircuitId id, bool is_so) { records_[id].preload_failed = is_so; }

  // These four need the key to be open. The time is since the engine started.
  std::shared_ptr<const ProvingKey> key_of(CircuitId id) const { return records_.at(id).open.key; }
  bool prefers_outline(CircuitId id) const { return records_.at(id).open.prefers_outline; }
  Version version_of(CircuitId id) const;
  Milliseconds ready_at(CircuitId id) const { return records_.at(id).ready_at; }

  std::vector<KeyStatus> status() const;
  CircuitHealth health_of(CircuitId id) const;

 private:
  template <class T>
  using Waiters = std::map<const void*, std::shared_ptr<Waiter<T>>>;

  struct Opened {
    KeyFiles files;
    std::shared_ptr<const ProvingKey> key;  // It is null while the key is downloading.
    bool is_published = false;
    bool prefers_outline = false;
  };

  struct Record {
    Opened open;
    // The next opening leaves out the prepared file, since a device found it damaged.
    bool skips_prepared = false;
    std::optional<Stopwatch> loading;
    Milliseconds ready_at{};
    Milliseconds last_use{};
    size_t discards = 0;
    bool fits_no_device = false;
    bool preload_failed = false;
    std::string last_note;
    Waiters<bool> preloads;
    std::set<const void*> impatient;  // These preloads do not wait for a download.
    Waiters<std::optional<uint64_t>> evictions;
    uint64_t evicted_bytes = 0;
  };

  // These two run on an opener's thread.
  void open(CircuitId id, bool skips_prepared, Opened& opened);
  std::shared_ptr<const Circuit> circuit_of(CircuitId id);
  void report_opened(CircuitId id);
  void end_preload(CircuitId id, const void* waiter, Outcome<bool> outcome);
  void end_preloads(CircuitId id, const Outcome<bool>& outcome);
  Residence residence_of(CircuitId id) const;

  Hub& hub_;
  KeyFolder& folder_;
  KeyChecker checker_{folder_, hub_.clock};
  std::atomic<bool> disk_is_wanted_ = false;
  const std::stop_source closing_;
  std::map<CircuitId, Record> records_;
  std::set<CircuitId> awaited_;  // These circuits may have preloads or evictions waiting.
  std::mutex circuits_mutex_;
  std::map<CircuitId, std::shared_ptr<const Circuit>> circuits_;  // Each is recorded once and kept.
  Crew openers_{kProofKinds.size() * kSectorSizes.size()};
};

}  // namespace cuzk
