#include "groth16/prepare/prepare_work.h"

#include <algorithm>
#include <deque>
#include <future>
#include <utility>

#include "base/error.h"
#include "base/hash.h"
#include "math/point_encoding.h"

namespace cuzk {
namespace {

File open_progress(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  require(!error, ErrorCode::kIo, "cannot create ", folder.string(), ": ", error.message());
  File file = File::open_or_create(folder / "progress");
  require(file.try_lock(), ErrorCode::kIo, "another process is working in ", folder.string());
  return file;
}

}  // namespace

void PointFile::read(size_t first, std::span<G1Affine> points) const {
  file_.read(first * sizeof(G1Affine), bytes_of(points));
}

void PointFile::write(size_t first, std::span<G1Affine> points) const {
  file_.write(first * sizeof(G1Affine), bytes_of(points));
}

PrepareWork::PrepareWork(const std::filesystem::path& folder, const KeyIdentity& identity,
                         const RowShifts& shifts, uint64_t steps, Backend& backend,
                         const PrepareOptions& options)
    : folder_(folder),
      options_(options),
      progress_file_(open_progress(folder)),
      purpose_(sha256({little_endian(PreparedLayout::kVersion), identity.key, identity.circuit,
                       little_endian<uint64_t>(options.chunk), shifts.serialize()})),
      steps_(steps),
      workers_{backend.point_worker(), backend.point_worker()} {
  require(workers_[0] != nullptr, ErrorCode::kDevice, backend.name(), " cannot prepare keys");
  // The progress file holds `purpose_`, a digest of what the work is for, and then the count of
  // steps done. It is short enough for one write to change it atomically.
  const std::string saved = read_file(progress_file_.path());
  if (saved.size() == purpose_.size() + sizeof(done_) && saved.starts_with(as_text(purpose_)) &&
      std::ranges::all_of(kVectors, [&](const char* name) { return exists(folder / name); })) {
    done_ = load_little_endian<uint64_t>(&as_bytes(saved)[purpose_.size()]);
  }
  record(done_);
  for (const char* name : kVectors) vector(name);
}

void PrepareWork::record(uint64_t done) {
  done_ = done;
  progress_file_.write(0, as_bytes(concat(as_text(purpose_), as_text(little_endian(done)))));
  progress_file_.flush();
}

void PrepareWork::run(size_t count, const PointFile& target, const Step& step) {
  run_from(done_, count, step, [&](size_t /*step*/) {
    target.file().flush();
    record(done_ + 1);
  });
}

void PrepareWork::run_final(size_t count, const Step& step,
                            const std::function<void(size_t)>& finish) {
  run_from(next_, count, step, finish);
}

void PrepareWork::run_from(uint64_t start, size_t count, const Step& step,
                           const std::function<void(size_t)>& finish) {
  const uint64_t first = std::exchange(next_, next_ + count);
  std::deque<std::future<void>> running;
  for (uint64_t started = start, ended = start; ended < next_; ++ended) {
    throw_if_stopped(options_.stop);
    for (; started < next_ && running.size() < workers_.size(); ++started) {
      running.push_back(std::async(std::launch::async, step,
                                   std::ref(*workers_[started % workers_.size()]),
                                   started - first));
    }
    running.front().get();
    running.pop_front();
    finish(ended - first);
    throw_if_stopped(options_.stop);
    if (options_.progress) options_.progress(ended + 1, steps_);
  }
}

}  // namespace cuzk
