#include "cuzk/key_check.h"

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/thread_pool.h"
#include "engine/crew.h"

namespace cuzk {
namespace {

namespace fs = std::filesystem;

struct Expected {
  std::string label;
  fs::path path;
  std::string_view digest;
};

}  // namespace

std::optional<std::string> digest_fault(const fs::path& path, std::string_view published,
                                        const std::function<void(uint64_t, uint64_t)>& progress) {
  if (is_being_downloaded(path)) return "it is still downloading";
  const File file = File::open(path);
  Bytes buffer(size_t{1} << 22);
  uint64_t offset = 0;
  const auto hash = blake2b512_of_pieces([&, size = file.size()] {
    const auto piece = std::span(buffer).first(std::min<uint64_t>(buffer.size(), size - offset));
    file.read(offset, piece);
    offset += piece.size();
    if (progress) progress(offset, size);
    return ByteView(piece);
  });
  const std::string digest = to_hex(ByteView(hash).first(published.size() / 2));
  if (digest == published) return std::nullopt;
  return concat("its digest is ", digest, ", not ", published);
}

void check_key_folder(const fs::path& folder, std::span<const PublishedKey> keys,
                      std::ostream& out) {
  std::vector<Expected> files;
  for (const PublishedKey& key : keys) {
    for (const auto& [extension, digest] :
         {std::pair(".vk", key.vk_digest), {".params", key.params_digest}}) {
      const fs::path path = folder / (key_stem(key.id) + extension);
      if (exists(symlink_status(path)))
        files.push_back({name_of(key.id) + " " + extension, path, digest});
    }
  }
  require(!files.empty(), ErrorCode::kKey, "there is no key file in ", folder.string());

  std::mutex mutex;
  size_t wrong = 0;
  size_t unread = 0;
  ThreadPool().for_each(files.size(), [&](size_t i) {
    std::optional<std::string> fault;
    const auto failure = failure_of([&] { fault = digest_fault(files[i].path, files[i].digest); });
    const std::lock_guard lock(mutex);
    if (failure) {
      ++unread;
      out << files[i].label << ": NOT READ: " << failure->what() << std::endl;
      return;
    }
    wrong += fault ? 1 : 0;
    out << files[i].label << ": "
        << (fault ? concat("WRONG: ", files[i].path.string(), ": ", *fault) : "ok") << std::endl;
  });
  require(wrong == 0, ErrorCode::kKey, wrong, " of ", files.size(),
          " files are not the published ones");
  require(unread == 0, ErrorCode::kIo, unread, " of ", files.size(), " files could not be read");
}

}  // namespace cuzk
