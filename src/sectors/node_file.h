// Reads a sector's files, which are arrays of 32-byte nodes, in a way that another thread can
// watch.
#pragma once

#include <list>
#include <mutex>

#include "base/clock.h"
#include "base/file.h"
#include "base/timer.h"
#include "math/field.h"

namespace cuzk {

// Shows how the reading of one sector is getting on. Any thread may call it.
class ReadWatch {
 public:
  // Marks one call to the file system, which may never return.
  class Call {
   public:
    Call(ReadWatch& watch, const std::filesystem::path& file);
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call();

   private:
    ReadWatch& watch_;
    std::list<std::string>::iterator entry_;
  };

  explicit ReadWatch(const Clock& clock = Clock::real()) : clock_(clock) {}

  // The time at which a call last returned, or that of the start if none has.
  Milliseconds heard_at() const;
  // The file of the oldest call in progress or, between calls, of the last one.
  std::string current_file() const;

 private:
  const Clock& clock_;
  mutable std::mutex mutex_;
  std::list<std::string> files_in_use_;
  std::string last_file_;
  Milliseconds heard_at_ = clock_.now();
};

// Consecutive nodes as they were read from a file. They have not been checked.
struct StoredNodes {
  uint64_t first = 0;  // The position of the first one in the file.
  std::vector<Bytes32> nodes;

  // Fails with a message that names `file` if one of them is not a scalar.
  std::vector<Fr> scalars(const std::filesystem::path& file) const;
  // Fails with the message that `file` is damaged here, as these nodes do not hash to `parent`.
  [[noreturn]] void fail_to_match(const std::filesystem::path& file, std::string_view parent) const;
};

// Every failure is an Error with code kIo that names the file.
class NodeFile {
 public:
  NodeFile(const std::filesystem::path& path, ReadWatch& watch);

  uint64_t bytes() const { return bytes_; }
  void require_nodes(uint64_t count) const;
  StoredNodes read(uint64_t first, size_t count) const;

 private:
  ReadWatch& watch_;
  std::optional<File> file_;
  uint64_t bytes_ = 0;
};

}  // namespace cuzk
