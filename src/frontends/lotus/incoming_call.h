// Writes a sealing call to the disk as it arrives.
#pragma once

#include "frontends/lotus/call_store.h"

namespace cuzk::lotus {

// Both steps block on the disk. One that fails with an Error can be repeated.
class IncomingCall {
 public:
  // A 64 GiB call has about 55 MB.
  static constexpr uint64_t kMostBytes = uint64_t{128} << 20;

  // It touches no file yet. The store must outlive it.
  IncomingCall(const CallStore& store, const SealingStart& start, std::string miner_url);
  IncomingCall(const IncomingCall&) = delete;
  IncomingCall& operator=(const IncomingCall&) = delete;
  // Deletes the call's files unless it was committed.
  ~IncomingCall();

  // Every piece but the last has InputChecksum::kPieceBytes.
  void append(std::string_view piece);
  // Returns once the call would survive a power cut. If its input is too large or was lost on the
  // way to the disk, it has an error as its result.
  StoredCall commit();

 private:
  void flush_input();

  const CallStore& store_;
  StoredCall call_;
  std::optional<File> input_;
  InputChecksum checksum_;
  uint64_t size_ = 0;
  bool has_tried_to_flush_ = false;
  bool is_flushed_ = false;
  bool is_committed_ = false;
};

}  // namespace cuzk::lotus
