// The requests of failed jobs, each in a file that only the daemon's user can read.
#pragma once

#include <filesystem>
#include <functional>

#include "engine/jobs/submission.h"

namespace cuzk {

class FailedRequests {
 public:
  static constexpr size_t kMostFiles = 50;
  static constexpr uint64_t kMostBytes = 1 << 30;
  // The Lotus worker's calls share the disk, and matter more than these files.
  static constexpr uint64_t kLeastFreeBytes = uint64_t{1} << 30;

  // Writes a request to a descriptor, and returns false if it could not.
  using Writer = std::function<bool(int descriptor)>;

  FailedRequests(const std::filesystem::path& folder, uint64_t least_free_bytes)
      : folder_(absolute(folder)), least_free_bytes_(least_free_bytes) {}

  // Equal requests have the same path. It hashes the request, and does not touch the disk.
  std::filesystem::path path_for(const Request& request) const;
  // Returns how much the disk has free beyond the least that it must keep.
  uint64_t spare_bytes() const;
  // Removes the oldest files to make room for about `bytes`. The file gets its name only once it is
  // whole, and one that is there already only becomes the newest. Throws if it cannot be written.
  void keep(const std::filesystem::path& path, uint64_t bytes, const Writer& write) const;

 private:
  std::filesystem::path folder_;
  uint64_t least_free_bytes_;
};

}  // namespace cuzk
