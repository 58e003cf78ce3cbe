#include "base/state_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"

namespace cuzk {
namespace {

void flush_names_in(const std::filesystem::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const int number = descriptor >= 0 && fsync(descriptor) == 0 ? 0 : errno;
  if (descriptor >= 0) close(descriptor);
  require(number == 0, ErrorCode::kIo, "cannot write ", folder.string(), ": ",
          std::generic_category().message(number));
}

}  // namespace

std::filesystem::path created_folder(const std::filesystem::path& folder) {
  std::error_code error;
  if (create_directories(folder, error)) flush_names_in(folder / "..");
  require(!error, ErrorCode::kIo, "cannot create ", folder.string(), ": ", error.message());
  return folder;
}

StateFolder::StateFolder(const std::filesystem::path& path)
    : lock_(File::open_or_create(created_folder(path) / "lock")) {
  require(lock_.try_lock(), ErrorCode::kBusy, path.string(),
          " is in use by another daemon; each needs a folder of its own");
}

std::filesystem::path StateFolder::part(const std::string& name) const {
  return created_folder(lock_.path().parent_path() / name);
}

void replace_file_durably(const std::filesystem::path& path, std::string_view contents) {
  const std::filesystem::path draft = path.string() + ".new";
  unlink(draft.c_str());
  const File file = File::create(draft);
  file.write(0, as_bytes(contents));
  file.flush();
  std::error_code error;
  rename(draft, path, error);
  require(!error, ErrorCode::kIo, "cannot write ", path.string(), ": ", error.message());
  flush_names_in(path.parent_path());
}

}  // namespace cuzk
