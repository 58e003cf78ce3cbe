// Files. Every failure is an Error with code kIo that names the path.
#pragma once

#include <chrono>
#include <filesystem>

#include "base/bytes.h"

namespace cuzk {

// An open file. Any number of threads may read and write it at once.
class File {
 public:
  // Only regular files open, so that a pipe in a file's place cannot block the caller.
  static File open(const std::filesystem::path& path);
  // Fails if the path exists.
  static File create(const std::filesystem::path& path);
  // To read and write; creates the file if need be.
  static File open_or_create(const std::filesystem::path& path);

  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  const std::filesystem::path& path() const { return path_; }
  uint64_t size() const;
  // Whether it has been written to since `open`. Deleting or renaming it is no change.
  bool is_altered() const;
  // Both move all the bytes or fail.
  void read(uint64_t offset, std::span<uint8_t> bytes) const;
  void write(uint64_t offset, ByteView bytes) const;
  // Starts writing a range to the disk, without waiting.
  void start_flush(uint64_t offset, uint64_t count) const;
  void flush() const;
  // False if another open File holds the lock. It ends when the file is closed.
  bool try_lock() const;

 private:
  File(std::filesystem::path path, int flags);

  std::filesystem::path path_;
  int descriptor_;
  std::chrono::nanoseconds modified_{};
};

// A file that gets its name only once it is whole, and never replaces another. Until then it is
// `<path>.partial-<pid>`, which the destructor removes.
class NewFile {
 public:
  explicit NewFile(const std::filesystem::path& path);
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile();

  const File& file() const { return file_; }
  void commit();

 private:
  std::filesystem::path path_;
  File file_;
};

std::string read_file(const std::filesystem::path& path);
// Replaces what is there.
void write_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace cuzk
