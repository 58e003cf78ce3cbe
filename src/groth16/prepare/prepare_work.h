// The work folder of a key that is being prepared: vectors of points, and how far the work has got.
#pragma once

#include "groth16/keys/prepared_file.h"
#include "groth16/prepare/prepare.h"

namespace cuzk {

// A vector of points in a file. They are stored as they lie in memory, not encoded as in a key.
class PointFile {
 public:
  explicit PointFile(const std::filesystem::path& path) : file_(File::open_or_create(path)) {}

  void read(size_t first, std::span<G1Affine> points) const;
  void write(size_t first, std::span<G1Affine> points) const;
  const File& file() const { return file_; }

 private:
  File file_;
};

// Preparing a key is a fixed sequence of steps. No step overwrites what it reads, so an interrupted
// step can be run again.
class PrepareWork {
 public:
  // The steps write to these vectors. A missing one would read as points at infinity.
  static constexpr std::array kVectors = {"h", "a", "b", "c", "scratch"};

  // Resumes the work in `folder`. It starts afresh if that was for another key or circuit, other
  // shifts or another chunk size, or if one of kVectors has been deleted.
  PrepareWork(const std::filesystem::path& folder, const KeyIdentity& identity,
              const RowShifts& shifts, uint64_t steps, Backend& backend,
              const PrepareOptions& options);

  PointFile vector(const char* name) const { return PointFile(folder_ / name); }
  size_t chunk() const { return options_.chunk; }

  // Both call step(worker, i) for the next `count` steps. Two steps run at a time, so that the file
  // I/O and copies of one overlap the arithmetic of the other.
  using Step = std::function<void(PointWorker&, size_t)>;
  // This skips the steps that are done already. They must write to `target`, which is flushed
  // before a step is recorded as done.
  void run(size_t count, const PointFile& target, const Step& step);
  // The final steps are not recorded, so they are repeated after a stop. finish(i) is called for
  // each in order, once it has ended.
  void run_final(size_t count, const Step& step, const std::function<void(size_t)>& finish);

 private:
  void run_from(uint64_t start, size_t count, const Step& step,
                const std::function<void(size_t)>& finish);
  void record(uint64_t done);

  std::filesystem::path folder_;
  const PrepareOptions& options_;
  File progress_file_;
  Bytes32 purpose_;
  uint64_t steps_;
  uint64_t done_ = 0;
  uint64_t next_ = 0;
  std::array<std::unique_ptr<PointWorker>, 2> workers_;
};

}  // namespace cuzk
