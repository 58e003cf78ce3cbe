#include "engine/keys/key_folder.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "filecoin/published_keys.h"
#include "groth16/keys/key_errors.h"

namespace cuzk {
namespace {

namespace fs = std::filesystem;

FileStamp stamp_of(const fs::path& path) {
  std::error_code error;
  FileStamp stamp{true, file_size(path, error)};
  if (!error) stamp.modified = last_write_time(path, error);
  struct stat status {};
  if (error || stat(path.c_str(), &status) != 0) return {};
  stamp.changed = {status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
  return stamp;
}

KeyStamp stamps_of(const std::array<fs::path, 2>& paths) {
  return {stamp_of(paths[0]), stamp_of(paths[1])};
}

// `cuzk keys fetch` locks its file, and the lock ends with the process however that dies. A file
// that cannot be examined is taken to be in use.
bool is_locked(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return errno != ENOENT;
  const bool is_free = flock(descriptor, LOCK_SH | LOCK_NB) == 0;
  close(descriptor);
  return !is_free;
}

std::string this_user() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> text{};
  getpwuid_r(geteuid(), &entry, text.data(), text.size(), &found);
  return found != nullptr ? entry.pw_name : std::to_string(geteuid());
}

// A key file is a fixed part and then lists of points, each after its count. Returns whether the
// file ends before its first `lists` lists do.
bool ends_early(const File& file, size_t lists) {
  const uint64_t size = file.size();
  uint64_t end = KeyLayout::kFixedBytes;
  for (size_t list = 0; list < lists; ++list) {
    std::array<uint8_t, KeyLayout::kCountBytes> count{};
    if (size < end + count.size()) return true;
    file.read(end, count);
    const bool is_in_g2 = list == kKeyVectors.size();
    end += count.size() + uint64_t{load_big_endian<uint32_t>(count.data())} *
                              (is_in_g2 ? KeyLayout::kG2Bytes : KeyLayout::kG1Bytes);
  }
  return size < end;
}

}  // namespace

std::optional<Unreachable> why_unreachable(const fs::path& path) {
  if (faccessat(AT_FDCWD, path.c_str(), R_OK, AT_EACCESS) == 0) return std::nullopt;
  const int number = errno;
  const std::string start = concat("cannot read ", path.string(), ": ");
  if (number == EACCES) return Unreachable{start + "Permission denied for the user " + this_user()};
  if (!is_about_the_name(number)) {
    return Unreachable{start + std::generic_category().message(number), /*may_pass=*/true};
  }
  for (fs::path part = path; part.has_relative_path(); part = part.parent_path()) {
    std::error_code error;
    if (exists(part, error)) break;
    const fs::path target = read_symlink(part, error);
    if (error) continue;
    return Unreachable{concat(part.string(), " is a link to ", target.string(),
                              ", which does not exist; is its volume mounted?")};
  }
  return std::nullopt;
}

KeyFiles KeyFolder::look(CircuitId id) {
  const uint64_t turn = ++turns_;
  KeyFiles files;
  for (const fs::path& path : key_files_of(options_, id)) {
    const std::optional<Unreachable> unreachable = why_unreachable(path);
    if (!unreachable) continue;
    std::error_code unknown;
    if (exists(symlink_status(path, unknown))) files.state = KeyState::kDamaged;
    files.reason = unreachable->why;
    files.is_away = unreachable->may_pass;
    files.is_unreachable = true;
  }
  if (!files.is_unreachable) judge(id, files);
  files.prepared = stamp_of(prepared_key_path(options_.folder, options_.prepared_folder, id));
  files.prepared.changed = {};  // A new owner or a new link is no reason to load it again.
  files.prepared_is_settled =
      files.prepared.exists && clock_.date() - files.prepared.modified >= kGrowthPatience;
  const std::lock_guard lock(mutex_);
  Record& record = records_[id];
  if (turn > record.turn) {
    record.turn = turn;
    record.files = files;
  }
  return files;
}

void KeyFolder::judge(CircuitId id, KeyFiles& files) {
  const auto paths = key_files_of(options_, id);
  std::optional<fs::file_time_type> newest;
  bool has_marker = false;
  bool is_being_fetched = false;
  files.stamp = stamps_of(paths);
  for (size_t i = 0; i < paths.size(); ++i) {
    const FileStamp marker = stamp_of(paths[i].string() + ".aria2");
    const fs::path partial = fetching_path(paths[i]);
    FileStamp fetched = files.stamp[i].exists ? FileStamp{} : stamp_of(partial);
    // A recent write counts too, since a file server may not show another machine's locks.
    if (fetched.exists && clock_.date() - fetched.modified >= kGrowthPatience &&
        !is_locked(partial)) {
      fetched = {};
    }
    is_being_fetched = is_being_fetched || fetched.exists;
    has_marker = has_marker || marker.exists || fetched.exists;
    for (const FileStamp& file : {marker, fetched, files.stamp[i]}) {
      if (file.exists) newest = std::max(newest.value_or(file.modified), file.modified);
    }
  }
  if (!newest) return;
  const Milliseconds quiet = quiet_time(id, files.stamp, *newest);
  files.state = KeyState::kDownloading;
  if (has_marker && quiet < kMarkerPatience) {
    files.reason =
        is_being_fetched ? "`cuzk keys fetch` is downloading it" : "an .aria2 file lies beside it";
    return;
  }
  const std::optional<Fault> fault = fault_of(id, files.stamp);
  if (!fault) {
    files.state = KeyState::kReady;
    files.has_old_marker = has_marker;
  } else if (has_marker && !fault->has_changed) {
    files.has_stalled = true;
    files.reason = "its download has stalled, with nothing written for over a minute: " +
                   (is_being_fetched ? "stop `cuzk keys fetch`, and run it again" : fault->why);
  } else if (fault->has_changed || (fault->is_short && quiet < kGrowthPatience)) {
    files.is_growing = true;
    files.reason = "its files are still being written";
  } else {
    files.state = files.stamp[1].exists ? KeyState::kDamaged : KeyState::kAbsent;
    files.reason = fault->why;
  }
}

// Modification times alone would not do, since a file server's clock may differ from ours.
Milliseconds KeyFolder::quiet_time(CircuitId id, const KeyStamp& stamp, fs::file_time_type newest) {
  const std::lock_guard lock(mutex_);
  Record& record = records_[id];
  const FileStamp& before = record.files.stamp[1];
  // The date is read first, so that a pause here cannot make the files seem older than they are.
  const Milliseconds age = std::max<Milliseconds>(clock_.date() - newest, {});
  const Milliseconds now = clock_.now();
  if (record.newest != newest) record.quiet_since = now - age;
  if (before.exists && stamp[1].size > before.size) record.quiet_since = now;
  record.newest = newest;
  return now - record.quiet_since;
}

std::optional<KeyFolder::Fault> KeyFolder::fault_of(CircuitId id, const KeyStamp& stamp) {
  std::unique_lock lock(mutex_);
  Record& record = records_[id];
  if (record.sound != stamp) {
    lock.unlock();
    std::optional<Fault> fault = check(id);
    if (stamps_of(key_files_of(options_, id)) != stamp) return Fault{.has_changed = true};
    if (fault) return fault;
    lock.lock();
    record.sound = stamp;
  }
  if (record.noted_stamp != stamp || record.noted_until <= clock_.now()) return std::nullopt;
  return Fault{record.noted_why};
}

std::optional<KeyFolder::Fault> KeyFolder::check(CircuitId id) const {
  const auto [vk_path, params_path] = key_files_of(options_, id);
  bool is_short = true;
  try {
    // Curio's folder has the `.vk` of every circuit, which is not worth reading without its key.
    const File params = File::open(params_path);
    const File vk = File::open(vk_path);
    require(!ends_early(vk, 1), ErrorCode::kKey, vk_path.string(),
            " is cut short or is no key: it has only ", vk.size(), " bytes");
    is_short = false;
    const std::string vk_bytes = read_vk_bytes(vk_path);
    require_trusted(options_, id, vk_bytes);
    is_short = true;
    require(!ends_early(params, 1 + kKeyVectors.size()), ErrorCode::kKey, params_path.string(),
            " is cut short or is no key: it has only ", params.size(), " bytes");
    is_short = false;
    require(read_leading_vk_bytes(params_path) == vk_bytes, ErrorCode::kKey, params_path.string(),
            " does not start with the contents of its .vk file");
    return std::nullopt;
  } catch (const Error& error) {
    return Fault{error.what(), is_short};
  }
}

bool KeyFolder::is_required(CircuitId id) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::count(required_, id) > 0;
}

void KeyFolder::set_required(std::vector<CircuitId> ids) {
  const std::lock_guard lock(mutex_);
  required_ = std::move(ids);
}

KeyFiles KeyFolder::last_look(CircuitId id) const {
  const std::lock_guard lock(mutex_);
  return records_.contains(id) ? records_.at(id).files : KeyFiles{};
}

void KeyFolder::note_fault(CircuitId id, const KeyStamp& stamp, const std::string& why) {
  const std::lock_guard lock(mutex_);
  Record& record = records_[id];
  record.turn = ++turns_;
  record.noted_why = why;
  record.noted_stamp = stamp;
  record.noted_until = clock_.now() + kFaultMemory;
  if (record.files.state != KeyState::kReady || record.files.stamp != stamp) return;
  record.files.state = record.files.has_old_marker ? KeyState::kDownloading : KeyState::kDamaged;
  record.files.reason = why;
}

void KeyFolder::forget_fault(CircuitId id) {
  const std::lock_guard lock(mutex_);
  records_[id].noted_until = Milliseconds::min();
}

}  // namespace cuzk
