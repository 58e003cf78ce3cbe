#include "frontends/damocles/line_reader.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace cuzk::damocles {

std::optional<LineReader::Line> LineReader::next() {
  if (unread_.empty() && !refill()) return std::nullopt;
  Line line;
  do {
    const size_t end = std::min(unread_.find('\n'), unread_.size());
    const size_t room = longest_ - line.text.size();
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
