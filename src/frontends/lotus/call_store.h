// The sealing calls that miners are waiting for, on disk. A miner waits for ever, so a call must
// survive any crash from the moment that it is answered until its result has been returned.
//
// A call is two files named <porep|snap>-<miner>-<sector>-<uuid>. The one that ends in ".input" is
// the request as it arrived. The one that ends in ".json" is the record, which is written after the
// input and only ever replaced whole. docs/lotus.md describes its fields.
#pragma once

#include "base/file.h"
#include "frontends/lotus/messages.h"

namespace cuzk::lotus {

struct StoredCall {
  CallId id;
  std::string miner_url;
  std::optional<uint64_t> seal_type;
  uint64_t received_ms = 0;  // It is counted from 1970.
  std::optional<uint64_t> input_bytes;
  // This counts the times that the daemon died while it was working on the input.
  uint64_t crashes = 0;
  std::optional<CallResult> result;
};

// Threads may use it at once for different calls. Every failure has the code kIo.
class CallStore {
 public:
  static constexpr uint64_t kVersion = 1;

  // The folder must exist, and no other process may use it.
  explicit CallStore(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Gives the calls, oldest first, and deletes what a crash left half written. A damaged record
  // gives what its name says. Fails if a record has a later version.
  std::vector<StoredCall> recover() const;

  // The caller fills and flushes it, and then saves the record.
  File create_input(const CallId& id) const;
  std::string read_input(const StoredCall& call) const;
  bool has_input(const StoredCall& call) const;
  // Once the record has a result, this deletes the input.
  void save(const StoredCall& call) const;
  // It never fails.
  void remove(const CallId& id) const;

 private:
  std::filesystem::path path_of(const CallId& id, std::string_view extension) const;

  std::filesystem::path folder_;
};

// Fills in the rest of `call` from its record. Fails with kInvalidInput if the record is damaged,
// and with kIo if it has a later version.
void read_record(std::string_view text, StoredCall& call);

}  // namespace cuzk::lotus
