#include "cuzk/key_folder.h"

#include "base/error.h"
#include "groth16/key_file.h"

namespace cuzk {
namespace {

namespace fs = std::filesystem;

// Empty for any other file, and for a key that is too damaged to tell.
std::string vk_bytes_in(const fs::path& path) {
  if (path.extension() != ".vk" && path.extension() != ".params") return {};
  try {
    return read_leading_vk_bytes(path);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

void prepare_test_key_folder(const fs::path& stem,
                             const std::function<bool(ByteView)>& is_published) {
  const fs::path folder = stem.parent_path();
  std::error_code error;
  fs::create_directories(folder, error);
  require(!error, ErrorCode::kIo, "cannot create ", folder.string(), ": ", error.message());
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    require(!is_published(as_bytes(vk_bytes_in(entry.path()))), ErrorCode::kInvalidInput,
            entry.path().string(), " is a published key; give test keys a folder of their own");
  }
  for (const char* extension : {".params", ".vk"}) {
    const std::string path = stem.string() + extension;
    require(!exists(fs::symlink_status(path)), ErrorCode::kInvalidInput, path,
            " already exists, and a key is never overwritten");
  }
}

}  // namespace cuzk
