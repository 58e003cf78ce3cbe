#include "cuzk/key_folder.h"

#include "base/error.h"
#include "groth16/keys/key_file.h"

namespace cuzk {
namespace {

namespace fs = std::filesystem;

// Returns the verifying key with which a `.vk` or `.params` file starts. The result is empty for
// any other file, and for one that is too damaged to read.
std::string vk_bytes_in(const fs::path& path) {
  if (path.extension() != ".vk" && path.extension() != ".params") return {};
  try {
    return read_leading_vk_bytes(path);
  } catch (const Error&) {
    return {};
  }
}

void check_folder(const fs::path& folder, const std::function<bool(ByteView)>& is_published) {
  std::error_code error;
  fs::create_directories(folder, error);
  require(!error, ErrorCode::kIo, "cannot create ", folder.string(), ": ", error.message());
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    require(!is_published(as_bytes(vk_bytes_in(entry.path()))), ErrorCode::kInvalidInput,
            entry.path().string(), " is a published key; give test keys a folder of their own");
  }
}

}  // namespace

void check_test_key_files(const fs::path& folder, const std::vector<fs::path>& files,
                          const std::function<bool(ByteView)>& is_published) {
  check_folder(folder, is_published);
  for (const fs::path& file : files) {
    check_folder(file.parent_path(), is_published);
    require(!exists(fs::symlink_status(file)), ErrorCode::kInvalidInput, file.string(),
            " already exists, and a key is never overwritten");
  }
}

}  // namespace cuzk
