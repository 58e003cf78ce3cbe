#include "frontends/damocles/line_reader.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace cuzk::damocles {

LineReader::LineReader(int descriptor, size_t longest)
    : descriptor_(descriptor), longest_(longest) {
  // With a larger pipe, the writer of a long line waits less often. If this fails, it just waits.
  fcntl(descriptor_, F_SETPIPE_SZ, 1 << 20);
}

std::optional<LineReader::Line> LineReader::next() {
  if (unread_.empty() && !refill()) return std::nullopt;
  Line line;
  do {
    const size_t end = std::min(unread_.find('\n'), unread_.size());
    const size_t room = longest_ - line.text.size();
    // A long line is then never copied to make room. Pages that it does not reach take no memory.
    if (line.text.size() >= buffer_.size()) line.text.reserve(longest_);
    line.text += unread_.substr(0, std::min(end, room));
    line.is_cut = line.is_cut || end > room;
    if (end < unread_.size()) {
      unread_.remove_prefix(end + 1);
      break;
    }
  } while (refill());
  return line;
}

bool LineReader::refill() {
  unread_ = {};
  while (!has_ended_ && unread_.empty()) {
    const ssize_t count = read(descriptor_, buffer_.data(), buffer_.size());
    if (count > 0) unread_ = {buffer_.data(), static_cast<size_t>(count)};
    has_ended_ = count == 0 || (count < 0 && errno != EINTR);
  }
  return !has_ended_;
}

}  // namespace cuzk::damocles
