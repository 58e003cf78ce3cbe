#include "engine/jobs/host_budget.h"

#include <algorithm>

namespace cuzk {
namespace {

constexpr size_t kSealing = 0;
constexpr uint64_t kKeptForPosts = uint64_t{1} << 30;

size_t line_of(ProofKind kind) {
  if (kind == ProofKind::kWindow) return 1;
  return kind == ProofKind::kWinning ? 2 : kSealing;
}

}  // namespace

uint64_t HostBudget::limit_of(size_t line) const {
  return line == kSealing ? total_ - std::min(kKeptForPosts, total_ / 4) : total_;
}

HostBudget::Share::Share(HostBudget& budget, ProofKind kind, Rank rank, uint64_t request_bytes)
    : budget_(budget), line_(line_of(kind)), rank_(rank), request_bytes_(request_bytes) {
  const std::lock_guard lock(budget_.mutex_);
  budget_.used_ += request_bytes_;
}

HostBudget::Share::~Share() {
  drop_witnesses();
  const std::lock_guard lock(budget_.mutex_);
  budget_.used_ -= request_bytes_;
  budget_.changed_.notify_all();
}

void HostBudget::Share::check_room(uint64_t witness_bytes) const {
  const uint64_t bytes = request_bytes_ + witness_bytes;
  require(bytes <= budget_.limit_of(line_), ErrorCode::kOutOfMemory, "this proof needs ",
          format_bytes(bytes), " of host memory, but memory.total_budget leaves its kind ",
          format_bytes(budget_.limit_of(line_)));
}

void HostBudget::Share::add_witnesses(uint64_t bytes, const std::stop_token& stop) {
  std::unique_lock lock(budget_.mutex_);
  Line& line = budget_.lines_.at(line_);
  line.waiting.insert(rank_);
  budget_.changed_.wait(lock, stop, [&] {
    return line.waiting.begin()->job == rank_.job &&
           (line.with_witnesses == 0 || budget_.used_ + bytes <= budget_.limit_of(line_));
  });
  line.waiting.erase(rank_);
  budget_.changed_.notify_all();
  throw_if_stopped(stop);
  witness_bytes_ = bytes;
  ++line.with_witnesses;
  budget_.used_ += bytes;
}

void HostBudget::Share::drop_witnesses() {
  if (!witness_bytes_) return;
  const std::lock_guard lock(budget_.mutex_);
  budget_.used_ -= *witness_bytes_;
  witness_bytes_.reset();
  --budget_.lines_[line_].with_witnesses;
  budget_.changed_.notify_all();
}

}  // namespace cuzk
