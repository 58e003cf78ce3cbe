// A token or a password.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace cuzk {

// It cannot be written to a stream, joined into a message or converted to a string by accident.
class Secret {
 public:
  Secret() = default;
  explicit Secret(std::string text) : text_(std::move(text)) {}

  bool empty() const { return text_.empty(); }
  // Call this only to send the secret to the party that asks for it.
  const std::string& reveal() const { return text_; }

  // Returns another program's text with `mask` in place of the secret. That program may have cut or
  // wrapped the secret, so every run of at least eight of its characters is replaced.
  std::string hidden_in(std::string_view text, std::string_view mask) const {
    if (empty()) return std::string(text);
    const size_t run = std::min<size_t>(8, text_.size());
    std::string shown;
    size_t hidden_until = 0;
    for (size_t at = 0; at < text.size(); ++at) {
      if (at + run <= text.size() && text_.find(text.substr(at, run)) != std::string::npos) {
        if (at >= hidden_until) shown += mask;
        hidden_until = at + run;
      }
      if (at >= hidden_until) shown += text[at];
    }
    return shown;
  }

  friend bool operator==(const Secret&, const Secret&) = default;

 private:
  std::string text_;
};

}  // namespace cuzk
