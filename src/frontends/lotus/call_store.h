// The sealing calls that miners are waiting for, on disk. A miner waits for ever, so a call must
// survive any crash from the moment that it is answered until its result has been returned.
//
// A call's files are named <porep|snap>-<miner>-<sector>-<uuid>. The one that ends in ".input" is
// the request as it arrived. The one that ends in ".json" is the record, which is written after the
// input and only ever replaced whole. An empty one that ends in ".running-N" says that if the
// daemon has died, that was the call's Nth crash. call_store.cc describes the record's fields.
#pragma once

#include "base/file.h"
#include "frontends/lotus/messages.h"

namespace cuzk::lotus {

// It starts as 32 zero bytes, and each piece makes it the SHA-256 of itself and that piece.
class InputChecksum {
 public:
  static constexpr size_t kPieceBytes = size_t{1} << 20;

  // All the bytes added before must be whole pieces.
  void add(std::string_view bytes);
  std::string text() const { return to_hex(value_); }

 private:
  Bytes32 value_{};
};

struct StoredCall {
  // A call is given up once it has had this many.
  static constexpr uint64_t kMostCrashes = 2;

  CallId id;
  std::string miner_url;
  std::optional<uint64_t> seal_type;
  uint64_t received_ms = 0;  // It is counted from 1970.
  std::optional<uint64_t> input_bytes;
  std::optional<std::string> input_checksum;  // Version 1 had none.
  // This counts the times that the daemon died while it was working on the input.
  uint64_t crashes = 0;
  std::optional<CallResult> result;
};

// Gives the result of a call whose stored input is gone or damaged.
CallResult lost_input();

// Threads may use it at once for different calls. Every failure has the code kIo.
class CallStore {
 public:
  static constexpr uint64_t kVersion = 2;

  // No other process may use the folder. It is made again whenever it is missing.
  explicit CallStore(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Gives the calls, oldest first, and deletes what a crash left half written. A record that is
  // damaged or cannot be read gives what its name says. One of a later version is left alone.
  std::vector<StoredCall> recover() const;

  // The caller fills and flushes it, and then saves the record.
  File create_input(const CallId& id) const;
  void replace_input(const CallId& id, std::string_view input) const;
  // Gives nothing if the input is gone or damaged, and fails if the disk cannot say.
  std::optional<std::string> read_input(const StoredCall& call) const;
  // A proof's input is kept, so that it can be proved again if the record is damaged.
  void save(const StoredCall& call) const;
  // These never fail. The mark need only outlive the process, so it never waits for the disk.
  void mark_running(const StoredCall& call, bool is_running) const;
  void remove(const CallId& id) const;

  // Marks the folder as in use, and says whether it was marked already: then the last daemon did
  // not end in good order. They never fail.
  bool begin_use() const;
  void end_use() const;

 private:
  std::filesystem::path path_of(const CallId& id, std::string_view extension) const;
  std::filesystem::path running_mark(const CallId& id, uint64_t crash) const;
  std::optional<StoredCall> read_call(const CallId& id) const;
  void restore_folder() const;

  std::filesystem::path folder_;
};

// Fills in the rest of `call` from its record. Returns false if that has a later version, and fails
// with kInvalidInput if it is damaged.
bool read_record(std::string_view text, StoredCall& call);

}  // namespace cuzk::lotus
