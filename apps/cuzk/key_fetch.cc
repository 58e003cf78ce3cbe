#include "cuzk/key_fetch.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <thread>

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

void require_room(std::span<const WantedKey> keys, const fs::path& folder) {
  uint64_t needed = 0;
  for (const WantedKey& key : keys) {
    for (const WantedFile* file : {&key.vk, &key.params}) {
      const fs::path path = folder / file->name;
      if (exists(path)) continue;
      const uint64_t had = exists(fetching_path(path)) ? file_size(fetching_path(path)) : 0;
      needed += file->bytes - std::min(had, file->bytes);
    }
  }
  const uint64_t available = fs::space(folder).available;
  require(needed <= available, ErrorCode::kIo, "these keys need ", format_bytes(needed),
          " more, but ", folder.string(), " has only ", format_bytes(available), " free");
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
        partial_(File::open_or_create(fetching_path(path_))) {
    require(partial_.try_lock(), ErrorCode::kBusy, "another `cuzk keys fetch` is downloading it");
    // Without a known start, the bytes of an earlier run could be an error page.
    if (start_.empty()) resize_file(partial_.path(), 0);
  }

  // A daemon's jobs wait while the partial file exists, so a failure leaves it only if a later run
  // can resume it.
  void run() try {
    if (partial_.size() < wanted_.bytes || check_digest().has_value()) {
      transfer_patiently();
      if (const auto fault = check_digest()) discard(*fault);
    }
    partial_.flush();
    // Neither call replaces a file that Curio or Lotus has begun meanwhile. NFS lacks the first.
    const char* partial = partial_.path().c_str();
    if (renameat2(AT_FDCWD, partial, AT_FDCWD, path_.c_str(), RENAME_NOREPLACE) != 0 &&
        link(partial, path_.c_str()) != 0) {
      const std::string cause = std::strerror(errno);
      fail(ErrorCode::kIo, partial, " is whole, but cannot be given its name: ", cause);
    }
    unlink(partial);
  } catch (...) {
    if (start_.empty() || partial_.size() == 0) unlink(partial_.path().c_str());
    throw;
  }

 private:
  // Reading a large key takes minutes. Touching the file meanwhile tells a daemon that the download
  // has not stalled.
  std::optional<std::string> check_digest() const {
    ProgressBar bar;
    if (!start_.empty()) std::cerr << "Checking the digest.\n";
    return digest_fault(partial_.path(), wanted_.digest, [&](uint64_t done, uint64_t total) {
      last_write_time(partial_.path(), fs::file_time_type::clock::now());
      if (!start_.empty() && total > 0) bar(done, total);
    });
  }

  [[noreturn]] void discard(const std::string& why) const {
    resize_file(partial_.path(), 0);
    fail(ErrorCode::kKey, "the download is not the published file, and was deleted: ", why);
  }

  void transfer_patiently() {
    const std::string url = concat(options_.url, options_.url.ends_with('/') ? "" : "/",
                                   options_.is_by_name ? wanted_.name : wanted_.cid);
    uint64_t furthest = partial_.size();
    for (int fruitless = 0;; std::this_thread::sleep_for(options_.retry_pause * fruitless)) {
      TransferEnd end = transfer(url, partial_.size());
      if (end == TransferEnd::kRangeIgnored) end = transfer(url, 0);
      if (end == TransferEnd::kComplete && partial_.size() >= wanted_.bytes) return;
      if (end == TransferEnd::kComplete && start_.empty()) {
        discard(concat("it has only ", partial_.size(), " bytes, which start with ",
                       quote(read_file(partial_.path()))));
      }
      fruitless = partial_.size() > furthest ? 0 : fruitless + 1;
      furthest = std::max(furthest, partial_.size());
      if (fruitless < kMostFruitlessTries) continue;
      fail(ErrorCode::kIo, url, " gave only ", furthest, " of ", wanted_.bytes,
           " bytes; run this again", start_.empty() ? "" : " to go on from there");
    }
  }

  TransferEnd transfer(const std::string& url, uint64_t offset) const {
    ProgressBar bar;
    return run_curl(url, offset, [&](ByteView piece) {
      const std::string_view known =
          std::string_view(start_).substr(std::min<uint64_t>(offset, start_.size()), piece.size());
      // What was received before is kept, so that one error page does not undo hours of work.
      if (!as_text(piece).starts_with(known)) {
        fail(ErrorCode::kKey, url, " is not the published file: it sent ", quote(as_text(piece)));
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
    if (const auto fault = digest_fault(path, wanted.digest)) {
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
  require(options.url.starts_with("http://") || options.url.starts_with("https://"),
          ErrorCode::kInvalidInput, quote(options.url), " must start with http:// or https://");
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
      ++missing;
      out << key.label << ": FAILED: " << error.what() << std::endl;
    }
  }
  require(missing == 0, ErrorCode::kKey, missing, " of ", keys.size(), " keys are not in place");
}

}  // namespace cuzk
