#include "frontends/lotus/incoming_call.h"

#include <utility>

#include "base/timer.h"

namespace cuzk::lotus {

IncomingCall::IncomingCall(const CallStore& store, const SealingStart& start, std::string miner_url)
    : store_(store),
      call_{.id = {start.kind, start.sector, random_uuid()},
            .miner_url = std::move(miner_url),
            .seal_type = start.seal_type,
            .received_ms = whole_ms(std::chrono::system_clock::now().time_since_epoch())} {}

IncomingCall::~IncomingCall() {
  if (!is_committed_) store_.remove(call_.id);
}

void IncomingCall::append(std::string_view piece) {
  if (!input_) input_.emplace(store_.create_input(call_.id));
  if (size_ + piece.size() <= kMostBytes && !piece.empty()) {
    input_->write(size_, as_bytes(piece));
    // The disk works while the rest arrives, which shortens the flush before the answer.
    input_->start_flush(size_, piece.size());
    checksum_.add(piece);
  }
  size_ += piece.size();
}

StoredCall IncomingCall::commit() {
  call_.input_bytes = size_;
  call_.input_checksum = checksum_.text();
  if (size_ > kMostBytes) {
    call_.result = failed_call(CallError::kUnknown,
                               concat("the call has ", format_bytes(size_),
                                      ", and cuzk takes at most ", format_bytes(kMostBytes)));
  }
  // A disk too full for the record has no room for a second copy of the input either.
  if (!call_.result && !is_flushed_) flush_input();
  is_flushed_ = true;
  store_.save(call_);
  is_committed_ = true;
  return call_;
}

// After a flush has failed, the kernel takes the pages for written, so a second flush would succeed
// and mean nothing. The input is written anew instead, if it can still be read whole.
void IncomingCall::flush_input() {
  if (!std::exchange(has_tried_to_flush_, true)) return input_->flush();
  if (const std::optional<std::string> input = store_.read_input(call_)) {
    store_.replace_input(call_.id, *input);
  } else {
    call_.result = lost_input();
  }
}

}  // namespace cuzk::lotus
