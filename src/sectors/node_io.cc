#include "sectors/node_io.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <tuple>

#include "base/error.h"

namespace cuzk {
namespace {

namespace fs = std::filesystem;

// Opens `path` for one system call. Returns the errno of the step that failed, or 0.
template <class Call>
int call_on(const fs::path& path, int flags, const Call& call) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0644);
  if (descriptor < 0) return errno;
  const int error = call(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  return error;
}

struct Shortfall {
  dev_t device = 0;
  fs::path where;      // The file, or its folder if it does not exist yet.
  uint64_t bytes = 0;  // How much more of the disk it will take.
};

Shortfall shortfall_of(const PlannedFile& file) {
  const uint64_t bytes = file.nodes * kNodeBytes;
  struct stat status {};
  if (stat(file.path.c_str(), &status) == 0) {
    return {status.st_dev, file.path, bytes - std::min<uint64_t>(bytes, status.st_blocks * 512)};
  }
  const fs::path folder = fs::absolute(file.path).parent_path();
  stat(folder.c_str(), &status);
  return {status.st_dev, folder, bytes};
}

void flush_folder_of(const fs::path& path) {
  const int error = call_on(fs::absolute(path).parent_path(), O_RDONLY, fsync);
  require(error == 0 || error == EINVAL, ErrorCode::kIo, "cannot write ", path.string(), ": ",
          std::generic_category().message(error));
}

// Only root may give a file away, and some file systems have no owners. Neither is an error.
void copy_access(const fs::path& model, const fs::path& path) {
  struct stat status {};
  if (stat(model.c_str(), &status) != 0) return;
  std::ignore = chown(path.c_str(), status.st_uid, status.st_gid);
  chmod(path.c_str(), status.st_mode & DEFFILEMODE);
}

}  // namespace

File open_nodes(const fs::path& path, uint64_t nodes) {
  File file = File::open(path);
  require(file.size() >= nodes * kNodeBytes, ErrorCode::kIo, path.string(),
          " is too short: it has ", file.size(), " bytes, not ", nodes * kNodeBytes);
  return file;
}

void require_room(std::span<const PlannedFile> files) {
  std::map<dev_t, Shortfall> disks;
  for (const PlannedFile& file : files) {
    const Shortfall shortfall = shortfall_of(file);
    const auto [disk, is_new] = disks.emplace(shortfall.device, shortfall);
    if (!is_new) disk->second.bytes += shortfall.bytes;
  }
  for (const auto& [device, need] : disks) {
    const fs::space_info space = fs::space(need.where);
    // A file system without a limit may report no capacity at all.
    require(need.bytes <= space.available || space.capacity == 0, ErrorCode::kIo, "the disk of ",
            need.where.string(), " is too full: the sector needs ", format_bytes(need.bytes),
            " more, and ", format_bytes(space.available), " is free");
  }
}

void reserve_files(std::span<const PlannedFile> files) {
  for (const PlannedFile& file : files) {
    const uint64_t bytes = file.nodes * kNodeBytes;
    if (File::open_or_create(file.path).size() != bytes) fs::resize_file(file.path, bytes);
    if (shortfall_of(file).bytes == 0) continue;
    const int error = call_on(file.path, O_WRONLY, [bytes](int descriptor) {
      return fallocate(descriptor, 0, 0, static_cast<off_t>(bytes));
    });
    require(error == 0 || error == EOPNOTSUPP, ErrorCode::kIo, "cannot make room for ",
            file.path.string(), ": ", std::generic_category().message(error));
  }
}

void replace_file(const fs::path& path, ByteView contents, const fs::path& model) {
  // The name is always the same, so a later run takes over what a killed one has left.
  const fs::path partial = path.string() + ".partial";
  try {
    const File file = File::open_or_create(partial);
    file.write(0, contents);
    fs::resize_file(partial, contents.size());
    if (!model.empty()) copy_access(model, partial);
    file.flush();
    fs::rename(partial, path);
  } catch (...) {
    unlink(partial.c_str());
    throw;
  }
  flush_folder_of(path);
}

void remove_for_good(const fs::path& path) {
  if (fs::remove(path)) flush_folder_of(path);
}

}  // namespace cuzk
