#include "cuzk/key_fetch.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/file.h"
#include "base/quote.h"
#include "cuzk/curl.h"
#include "cuzk/key_check.h"
#include "cuzk/progress_bar.h"

namespace cuzk {
namespace {

namespace fs = std::filesystem;

// A published file may go on after the key, for example with the ceremony's transcript.
constexpr uint64_t kMostExtraBytes = uint64_t{16} << 20;
// A download is given up when this many transfers in a row get no further than an earlier one.
constexpr int kMostFruitlessTries = 4;

// This is a download that nobody is working on.
fs::path paused_path(const fs::path& file) { return file.string() + ".part"; }

void require_room(std::span<const WantedKey> keys, const fs::path& folder) {
  uint64_t needed = 0;
  for (const WantedKey& key : keys) {
    for (const WantedFile* file : {&key.vk, &key.params}) {
      const fs::path path = folder / file->name;
      if (exists(path)) continue;
      const fs::path partial =
          exists(fetching_path(path)) ? fetching_path(path) : paused_path(path);
      const uint64_t had = exists(partial) ? file_size(partial) : 0;
      needed += file->bytes - std::min(had, file->bytes);
    }
  }
  const uint64_t available = fs::space(folder).available;
  require(needed <= available, ErrorCode::kIo, "these keys need ", format_bytes(needed),
          " more, but ", folder.string(), " has only ", format_bytes(available), " free");
}

// This is a failure that another source may not have.
struct SourceFault : Error {
  template <class... Parts>
  explicit SourceFault(const Parts&... parts) : Error(ErrorCode::kKey, concat(parts...)) {}
};

std::optional<std::string> digest_fault_unless_stopped(
    const fs::path& path, const WantedFile& wanted, const std::stop_token& stop,
    const std::function<void(uint64_t, uint64_t)>& progress = {}) {
  return digest_fault(path, wanted.digest, [&](uint64_t done, uint64_t total) {
    throw_if_stopped(stop);
    if (progress) progress(done, total);
  });
}

File open_partial(const fs::path& path) {
  if (!exists(fetching_path(path)))
    std::ignore = rename(paused_path(path).c_str(), fetching_path(path).c_str());
  return File::open_or_create(fetching_path(path));
}

// Downloads one file. `start` is what a .params file must begin with, so that wrong content shows
// at once and not after hours. It is empty for a .vk file.
class Download {
 public:
  Download(const WantedFile& wanted, std::string start, const FetchOptions& options)
      : wanted_(wanted),
        start_(std::move(start)),
        options_(options),
        path_(options.folder / wanted.name),
        partial_(open_partial(path_)) {
    // A daemon holds the lock for a moment, when it looks whether a download is alive.
    require(partial_.try_lock() || (sleep_for(Milliseconds(200), {}) && partial_.try_lock()),
            ErrorCode::kBusy, "another `cuzk keys fetch` is downloading it");
  }

  // A failure keeps what has arrived only if a later run can resume it.
  void run() try {
    if (partial_.size() < wanted_.bytes || check_digest().has_value()) try_each_source();
    flush_or_forget();
    // Neither call replaces a file that Curio or Lotus has begun meanwhile. NFS lacks the first.
    const char* partial = partial_.path().c_str();
    if (renameat2(AT_FDCWD, partial, AT_FDCWD, path_.c_str(), RENAME_NOREPLACE) != 0 &&
        link(partial, path_.c_str()) != 0) {
      const std::string cause = std::strerror(errno);
      fail(ErrorCode::kIo, path_.string(), " is whole, but cannot be given its name: ", cause);
    }
    unlink(partial);
  } catch (...) {
    std::error_code ignored;
    if (start_.empty() || partial_.size() == 0) {
      remove(partial_.path(), ignored);
    } else {
      rename(partial_.path(), paused_path(path_), ignored);
    }
    throw;
  }

 private:
  // After a failed flush the bytes may be only in memory, where a later run would find them sound.
  void flush_or_forget() const try { partial_.flush(); } catch (const Error&) {
    resize_file(partial_.path(), 0);
    throw;
  }

  // Reading a large key takes minutes. Touching the file meanwhile tells a daemon that the download
  // has not stalled.
  std::optional<std::string> check_digest() const {
    ProgressBar bar;
    if (!start_.empty()) std::cerr << "Checking the digest.\n";
    return digest_fault_unless_stopped(
        partial_.path(), wanted_, options_.stop, [&](uint64_t done, uint64_t total) {
          std::error_code only_a_hint;
          last_write_time(partial_.path(), fs::file_time_type::clock::now(), only_a_hint);
          if (!start_.empty() && total > 0) bar(done, total);
        });
  }

  void try_each_source() {
    std::string faults;
    for (const std::string& source : options_.sources) {
      WebAddress address = WebAddress::parse(source);
      address.url += concat(address.url.ends_with('/') ? "" : "/",
                            options_.is_by_name ? wanted_.name : wanted_.cid);
      try {
        return take_from(address);
      } catch (const SourceFault& fault) {
        const std::string text = concat(address.url, ' ', fault.what());
        if (&source != &options_.sources.back()) std::cerr << text << ". Trying the next source.\n";
        faults += (faults.empty() ? "" : "; ") + text;
      }
    }
    fail(ErrorCode::kKey, faults,
         start_.empty() || partial_.size() == 0 ? "" : "; run this again to go on from there");
  }

  void take_from(const WebAddress& address) {
    // Without a known start, the bytes that are there could be an error page.
    if (start_.empty()) resize_file(partial_.path(), 0);
    // If the digest is wrong, the bytes of an earlier run or source may be at fault.
    for (bool has_others_bytes = partial_.size() > 0;; has_others_bytes = false) {
      transfer_patiently(address);
      const std::optional<std::string> fault = check_digest();
      if (!fault) return;
      if (!has_others_bytes) discard(*fault);
      resize_file(partial_.path(), 0);
    }
  }

  [[noreturn]] void discard(const std::string& why) const {
    resize_file(partial_.path(), 0);
    throw SourceFault("is not the published file, so its download was deleted: ", why);
  }

  void transfer_patiently(const WebAddress& address) {
    using enum TransferEnd::Kind;
    uint64_t furthest = partial_.size();
    for (int fruitless = 0;; sleep_for(options_.retry_pause * fruitless, options_.stop)) {
      TransferEnd end = transfer(address, partial_.size());
      if (end.kind == kRangeIgnored) end = transfer(address, 0);
      if (end.kind == kAbsent)
        throw SourceFault("is absent: that source lacks the file (", end.why, ')');
      if (end.kind == kRefused) throw SourceFault("is refused with ", end.why);
      if (end.kind == kComplete && partial_.size() >= wanted_.bytes) return;
      if (end.kind == kComplete && start_.empty()) {
        discard(concat("it has only ", partial_.size(), " bytes, which start with ",
                       quote(read_file(partial_.path()))));
      }
      fruitless = partial_.size() > furthest ? 0 : fruitless + 1;
      furthest = std::max(furthest, partial_.size());
      if (fruitless < kMostFruitlessTries) continue;
      throw SourceFault("gave only ", furthest, " of ", wanted_.bytes, " bytes",
                        end.why.empty() ? "" : " (" + end.why + ')');
    }
  }

  TransferEnd transfer(const WebAddress& address, uint64_t offset) const {
    throw_if_stopped(options_.stop);
    ProgressBar bar;
    return run_curl(address, offset, options_.stop, [&](ByteView piece) {
      const std::string_view known =
          std::string_view(start_).substr(std::min<uint64_t>(offset, start_.size()), piece.size());
      // What was received before is kept, so that one error page does not undo hours of work.
      if (!as_text(piece).starts_with(known)) {
        throw SourceFault("is not the published file: it sent ", quote(as_text(piece)));
      }
      if (offset + piece.size() > wanted_.bytes + kMostExtraBytes) discard("it is too long");
      partial_.write(offset, piece);
      offset += piece.size();
      if (!start_.empty()) bar(std::min(offset, wanted_.bytes), wanted_.bytes);
    });
  }

  const WantedFile& wanted_;
  const std::string start_;
  const FetchOptions& options_;
  const fs::path path_;
  const File partial_;
};

// An earlier run leaves its partial file behind if another program puts the file in place first.
void remove_abandoned_download(const fs::path& path) {
  unlink(paused_path(path).c_str());
  const fs::path partial = fetching_path(path);
  if (!exists(partial)) return;
  const File file = File::open_or_create(partial);
  if (file.try_lock()) unlink(partial.c_str());
}

void fetch_file(const std::string& label, const WantedFile& wanted, const std::string& start,
                const FetchOptions& options, std::ostream& out) {
  const fs::path path = options.folder / wanted.name;
  require(!is_being_downloaded(path), ErrorCode::kBusy, "Curio is downloading ", path.string(),
          "; if it has stopped, delete that file and the .aria2 file beside it");
  if (exists(symlink_status(path))) {
    out << label << ": checking the file that is there" << std::endl;
    if (const auto fault = digest_fault_unless_stopped(path, wanted, options.stop)) {
      fail(ErrorCode::kKey, path.string(), " is not the published file: ", *fault,
           "; unless Lotus is downloading it, delete it and run this again");
    }
    return remove_abandoned_download(path);
  }
  out << label << ": downloading " << format_bytes(wanted.bytes) << std::endl;
  Download(wanted, start, options).run();
}

}  // namespace

void fetch_keys(std::span<const WantedKey> keys, const FetchOptions& options, std::ostream& out) {
  for (const std::string& source : options.sources) WebAddress::parse(source);
  create_directories(options.folder);
  require_room(keys, options.folder);
  size_t missing = 0;
  for (const WantedKey& key : keys) {
    try {
      fetch_file(key.label + " .vk", key.vk, "", options, out);
      // A .params file starts with its .vk.
      fetch_file(key.label + " .params", key.params, read_file(options.folder / key.vk.name),
                 options, out);
      out << key.label << ": ok" << std::endl;
    } catch (const Error& error) {
      require(error.code() != ErrorCode::kCancelled, ErrorCode::kCancelled,
              "interrupted; run this again to go on");
      ++missing;
      out << key.label << ": FAILED: " << error.what() << std::endl;
    }
  }
  require(missing == 0, ErrorCode::kKey, missing, " of ", keys.size(), " keys are not in place");
}

}  // namespace cuzk
