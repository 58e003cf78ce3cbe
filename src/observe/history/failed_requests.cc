#include "observe/history/failed_requests.h"

#include <absl/time/time.h>
#include <fcntl.h>
#include <unistd.h>

#include <map>

namespace cuzk {

std::filesystem::path FailedRequests::path_for(double unix_seconds, JobId job,
                                               ProofKind kind) const {
  const absl::Time time = absl::FromUnixMillis(std::llround(1000 * unix_seconds));
  return folder_ / concat(absl::FormatTime("%Y%m%dT%H%M%E3SZ", time, absl::UTCTimeZone()), '-',
                          name_of(kind), "-job", job, ".pb");
}

uint64_t FailedRequests::spare_bytes() const {
  std::error_code error;
  std::filesystem::space_info disk = space(folder_, error);
  if (error) disk = space(folder_.parent_path(), error);  // The first request creates the folder.
  return error ? 0 : disk.available - std::min<uint64_t>(disk.available, least_free_bytes_);
}

void FailedRequests::keep(const std::filesystem::path& path, uint64_t bytes,
                          const Writer& write) const {
  create_directories(folder_);
  permissions(folder_, std::filesystem::perms::owner_all);
  const std::filesystem::path draft = folder_ / "draft";
  remove(draft);
  std::map<std::filesystem::path, uint64_t, std::greater<>> newest_first;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    if (entry.path().extension() == ".pb") newest_first[entry.path()] = entry.file_size();
  }
  size_t files = 1;
  uint64_t total = bytes;
  for (const auto& [old, size] : newest_first) {
    total += size;
    if (++files > kMostFiles || total > kMostBytes) remove(old);
  }
  require(bytes < spare_bytes(), ErrorCode::kIo, "its disk would have less than ",
          format_bytes(least_free_bytes_), " free");

  const int descriptor = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  const bool is_written = descriptor >= 0 && write(descriptor);
  const std::string why = std::generic_category().message(errno);
  if (descriptor >= 0) close(descriptor);
  if (is_written) return rename(draft, path);
  remove(draft);
  fail(ErrorCode::kIo, why);
}

}  // namespace cuzk
