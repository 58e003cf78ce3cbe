// The folder in which a daemon keeps what must outlive it.
#pragma once

#include "base/file.h"

namespace cuzk {

// Only one of these can exist for a folder at a time, in all processes. Its lock ends with the
// process, however that ends.
class StateFolder {
 public:
  // Creates the folder if need be. Fails with kBusy if it is locked, and otherwise with kIo.
  explicit StateFolder(const std::filesystem::path& path);

  // A folder inside it, which is created if need be. Fails with kIo.
  std::filesystem::path part(const std::string& name) const;

 private:
  File lock_;
};

// Creates the folder if need be, so that it survives a power cut, and returns it. Fails with kIo.
std::filesystem::path created_folder(const std::filesystem::path& folder);

// Writes the file so that it is whole, old or new, after a crash or a power cut. The caller must be
// the only writer. A crash may leave `<path>.new` behind. Fails with kIo.
void replace_file_durably(const std::filesystem::path& path, std::string_view contents);

}  // namespace cuzk
