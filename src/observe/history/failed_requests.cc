#include "observe/history/failed_requests.h"

#include <fcntl.h>
#include <unistd.h>

#include <map>

#include "base/hash.h"

namespace cuzk {

std::filesystem::path FailedRequests::path_for(const Request& request) const {
  // Naming every field makes a new one fail to compile here.
  const auto& [kind, size, type, phase1, envelope, elements, sector, miner, randomness, partition,
               comm_r_old, comm_r_new, comm_d_new] = request;
  std::string summary =
      concat(size, ' ', type, ' ', sector, ' ', miner, ' ', partition, ' ', envelope != nullptr);
  // The log waits for this, and SHA-256 of a whole request would take longer than its upload.
  const auto add = [&](const std::string& bytes) {
    summary += concat(' ', std::hash<std::string>()(bytes));
  };
  for (const std::string* bytes : {&phase1, &randomness, &comm_r_old, &comm_r_new, &comm_d_new})
    add(*bytes);
  for (const std::string& element : elements) add(element);
  const Bytes32 digest = sha256({as_bytes(summary)});
  return folder_ / concat(name_of(kind), '-', to_hex({digest.data(), 12}), ".pb");
}

uint64_t FailedRequests::spare_bytes() const {
  std::error_code error;
  std::filesystem::space_info disk = space(folder_, error);
  if (error) disk = space(folder_.parent_path(), error);  // The first request creates the folder.
  return error ? 0 : disk.available - std::min<uint64_t>(disk.available, least_free_bytes_);
}

void FailedRequests::keep(const std::filesystem::path& path, uint64_t bytes,
                          const Writer& write) const {
  using std::filesystem::file_time_type;
  // A file's own time may be too coarse to order the requests.
  const auto make_newest = [&] { last_write_time(path, file_time_type::clock::now()); };
  if (exists(path)) return make_newest();
  create_directories(folder_);
  permissions(folder_, std::filesystem::perms::owner_all);
  const std::filesystem::path draft = folder_ / "draft";
  remove(draft);
  std::multimap<file_time_type, std::filesystem::path, std::greater<>> newest_first;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    std::error_code unknown;
    if (entry.path().extension() != ".pb" || !entry.is_regular_file(unknown)) continue;
    newest_first.emplace(entry.last_write_time(), entry.path());
  }
  size_t files = 1;
  uint64_t total = bytes;
  for (const auto& [time, old] : newest_first) {
    total += file_size(old);
    if (++files > kMostFiles || total > kMostBytes) remove(old);
  }
  require(bytes < spare_bytes(), ErrorCode::kIo, "its disk would have less than ",
          format_bytes(least_free_bytes_), " free");

  const int descriptor = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  const bool is_written = descriptor >= 0 && write(descriptor);
  const std::string why = std::generic_category().message(errno);
  if (descriptor >= 0) close(descriptor);
  is_written ? rename(draft, path) : static_cast<void>(remove(draft));
  require(is_written, ErrorCode::kIo, why);
  make_newest();
}

}  // namespace cuzk
