#include "base/input_file.h"

#include <fstream>

#include "base/error.h"

namespace cuzk {

std::string read_input_file(const std::string& path) {
  std::ifstream file(path == "-" ? "/dev/stdin" : path, std::ios::binary);
  std::string contents;
  std::string piece(size_t{1} << 16, '\0');
  while (file) {
    file.read(piece.data(), static_cast<std::streamsize>(piece.size()));
    contents.append(piece, 0, file.gcount());
  }
  if (!file.eof()) {
    const std::string reason = std::generic_category().message(errno);
    fail(ErrorCode::kIo, "cannot ", file.is_open() ? "read " : "open ", path, ": ", reason);
  }
  return contents;
}

}  // namespace cuzk
