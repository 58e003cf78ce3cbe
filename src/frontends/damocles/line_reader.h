// Reads lines of bounded length from a pipe.
#pragma once

#include <optional>
#include <string>

namespace cuzk::damocles {

class LineReader {
 public:
  struct Line {
    std::string text;     // It does not include the newline.
    bool is_cut = false;  // The line was too long, and `text` is only its start.
  };

  LineReader(int descriptor, size_t longest);

  // Waits for the next line. Returns nothing once the input has ended or cannot be read.
  std::optional<Line> next();

 private:
  bool refill();

  int descriptor_;
  size_t longest_;
  std::string buffer_ = std::string(size_t{1} << 16, '\0');
  std::string_view unread_;  // This is a part of buffer_.
  bool has_ended_ = false;
};

}  // namespace cuzk::damocles
