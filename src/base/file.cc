#include "base/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <utility>

#include "base/range.h"
#include "base/system_failure.h"

namespace cuzk {
namespace {

[[noreturn]] void fail_on(std::string_view verb, const std::filesystem::path& path) {
  const int number = errno;
  const std::string reason = std::generic_category().message(number);
  throw SystemFailure(concat("cannot ", verb, " ", path.string(), ": ", reason), number, path);
}

struct stat status_of(int descriptor, const std::filesystem::path& path) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0) fail_on("examine", path);
  return status;
}

std::chrono::nanoseconds modified_at(const struct stat& status) {
  return std::chrono::seconds(status.st_mtim.tv_sec) +
         std::chrono::nanoseconds(status.st_mtim.tv_nsec);
}

}  // namespace

File::File(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0644)) {
  // Another process holds a lease, as a file server does. Only a regular file can have one, and
  // the kernel takes it away in the end, so it is safe to wait.
  if (descriptor_ < 0 && errno == EWOULDBLOCK) {
    descriptor_ = ::open(path_.c_str(), (flags & ~O_NONBLOCK) | O_CLOEXEC, 0644);
  }
  if (descriptor_ < 0) fail_on((flags & O_CREAT) != 0 ? "create" : "open", path_);
}

File File::open(const std::filesystem::path& path) {
  File file(path, O_RDONLY | O_NONBLOCK);
  const struct stat status = status_of(file.descriptor_, path);
  require(S_ISREG(status.st_mode), ErrorCode::kIo, "cannot read ", path.string(),
          ": it is not a regular file");
  file.modified_ = modified_at(status);
  return file;
}

File File::create(const std::filesystem::path& path) { return {path, O_RDWR | O_CREAT | O_EXCL}; }

File File::open_or_create(const std::filesystem::path& path) { return {path, O_RDWR | O_CREAT}; }

File::File(File&& other) noexcept
    : path_(std::move(other.path_)),
      descriptor_(std::exchange(other.descriptor_, -1)),
      modified_(other.modified_) {}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

uint64_t File::size() const { return status_of(descriptor_, path_).st_size; }

bool File::is_altered() const { return modified_at(status_of(descriptor_, path_)) != modified_; }

void File::read(uint64_t offset, std::span<uint8_t> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_on("read", path_);
    require(count > 0, ErrorCode::kIo, "cannot read ", path_.string(), ": it ends before byte ",
            offset + bytes.size());
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::read(uint64_t offset, std::span<uint8_t> bytes, Stores stores) const {
  if (stores == Stores::kCached) return read(offset, bytes);
  // The kernel's stores are always cached, so it is given a buffer that stays in this core's cache.
  alignas(64) std::array<uint8_t, size_t{256} << 10> buffer;
  for (const Range range : split({0, bytes.size()}, buffer.size())) {
    const std::span piece = std::span(buffer).first(range.size());
    read(offset + range.begin, piece);
    copy_bytes(&bytes[range.begin], piece, stores);
  }
}

void File::write(uint64_t offset, ByteView bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_on("write", path_);
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::start_flush(uint64_t offset, uint64_t count) const {
  // This call is only a hint to the kernel, so its result is ignored. flush() reports any failure.
  sync_file_range(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(count),
                  SYNC_FILE_RANGE_WRITE);
}

void File::flush() const {
  if (fdatasync(descriptor_) != 0) fail_on("write", path_);
}

bool File::try_lock() const {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) fail_on("lock", path_);
  return false;
}

NewFile::NewFile(const std::filesystem::path& path)
    : path_(path), file_(File::create(concat(path.string(), ".partial-", getpid()))) {
  if (access(path.c_str(), F_OK) != 0) return;
  unlink(file_.path().c_str());
  fail(ErrorCode::kIo, "cannot create ", path.string(), ": it exists");
}

NewFile::~NewFile() { unlink(file_.path().c_str()); }

void NewFile::commit() {
  file_.flush();
  const char* partial = file_.path().c_str();
  if (renameat2(AT_FDCWD, partial, AT_FDCWD, path_.c_str(), RENAME_NOREPLACE) == 0) return;
  // NFS and some other file systems lack RENAME_NOREPLACE. There the file gets its name by a hard
  // link, which cannot replace an existing file either.
  if (errno != EINVAL || link(partial, path_.c_str()) != 0) fail_on("create", path_);
}

std::string read_file(const std::filesystem::path& path) {
  const File file = File::open(path);
  std::string contents(file.size(), '\0');
  file.read(0, {reinterpret_cast<uint8_t*>(contents.data()), contents.size()});
  return contents;
}

void write_file(const std::filesystem::path& path, std::string_view contents) {
  std::ofstream out(path, std::ios::binary);
  out << contents << std::flush;
  if (!out) fail_on("write", path);
}

}  // namespace cuzk
