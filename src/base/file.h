// Files. Every failure is an Error with code kIo that names the path.
#pragma once

#include <chrono>
#include <filesystem>

#include "base/copy.h"

namespace cuzk {

// An open file. Any number of threads may read and write it at once.
class File {
 public:
  // Opens a file for reading. It must be a regular file, so that a pipe in its place cannot block
  // the caller.
  static File open(const std::filesystem::path& path);
  // Creates a file for reading and writing. Fails if the path exists.
  static File create(const std::filesystem::path& path);
  // Opens a file for reading and writing, and creates it if it is missing.
  static File open_or_create(const std::filesystem::path& path);

  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  const std::filesystem::path& path() const { return path_; }
  uint64_t size() const;
  // Whether the file has been written to since `open`. Deleting or renaming it does not count.
  bool is_altered() const;
  // `read` and `write` transfer all the bytes, or fail.
  void read(uint64_t offset, std::span<uint8_t> bytes) const;
  void read(uint64_t offset, std::span<uint8_t> bytes, Stores stores) const;
  void write(uint64_t offset, ByteView bytes) const;
  // Starts writing a range to the disk, without waiting.
  void start_flush(uint64_t offset, uint64_t count) const;
  void flush() const;
  // Takes an exclusive lock, which lasts until the file is closed. Returns false if another open
  // File holds the lock.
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
// Writes a file, replacing the contents of any file that has that path.
void write_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace cuzk
