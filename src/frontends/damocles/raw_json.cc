#include "frontends/damocles/raw_json.h"

#include <algorithm>
#include <charconv>

#include "base/quote.h"
#include "filecoin/formats/refuse.h"

namespace cuzk::damocles {
namespace {

class Cursor {
 public:
  Cursor(std::string_view text, std::string_view name) : text_(text), name_(name) {}

  // Takes `symbol` if it is the next thing after any white space.
  bool take(char symbol) {
    skip_spaces();
    if (at_ == text_.size() || text_[at_] != symbol) return false;
    ++at_;
    return true;
  }
  void expect(char symbol) {
    if (!take(symbol)) refuse_here(concat('\'', symbol, '\''));
  }
  void expect_end() {
    skip_spaces();
    if (at_ != text_.size()) refuse_here("nothing more");
  }

  std::string_view key() {
    expect('"');
    const size_t start = at_;
    skip_rest_of_string();
    return text_.substr(start, at_ - 1 - start);
  }

  std::string_view value() {
    skip_spaces();
    const size_t start = at_;
    if (take('"')) {
      skip_rest_of_string();
    } else if (take('[') || take('{')) {
      skip_rest_of_container();
    } else {
      // A number that runs to the end of the text may have been cut short.
      at_ = std::min(text_.find_first_of(",]} \t\r\n", at_), text_.size());
      if (at_ == start || at_ == text_.size()) refuse_here("a value");
    }
    return text_.substr(start, at_ - start);
  }

  char byte() {
    skip_spaces();
    uint8_t number = 0;
    const auto [end, error] =
        std::from_chars(text_.data() + at_, text_.data() + text_.size(), number);
    if (error != std::errc()) refuse_here("a number from 0 to 255");
    at_ = end - text_.data();
    return static_cast<char>(number);
  }

 private:
  static bool is_space(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

  void skip_spaces() {
    while (at_ < text_.size() && is_space(text_[at_])) ++at_;
  }

  void skip_rest_of_string() {
    while (at_ < text_.size() && text_[at_] != '"') at_ += text_[at_] == '\\' ? 2 : 1;
    if (at_ >= text_.size()) refuse(name_, ": ends inside a string");
    ++at_;
  }

  void skip_rest_of_container() {
    // Nearly all of a task is digits and commas, whose codes lie between '"' and '['.
    const auto may_matter = [](char c) { return c == '"' || c >= '['; };
    for (size_t depth = 1; depth > 0;) {
      at_ = std::find_if(text_.begin() + at_, text_.end(), may_matter) - text_.begin();
      if (at_ == text_.size()) refuse(name_, ": ends inside an array or an object");
      const char symbol = text_[at_++];
      if (symbol == '"') skip_rest_of_string();
      if (symbol == '[' || symbol == '{') ++depth;
      if (symbol == ']' || symbol == '}') --depth;
    }
  }

  [[noreturn]] void refuse_here(std::string_view expected) const {
    refuse(name_, ": should have ", expected, " at offset ", at_, ", but ",
           at_ == text_.size() ? "ends there" : "has " + quote(text_.substr(at_, 16)));
  }

  std::string_view text_;
  std::string_view name_;
  size_t at_ = 0;
};

// Calls `item` for each item between `open` and `close`. Returns false as soon as `item` does.
template <class Item>
bool for_each_item(Cursor& cursor, char open, char close, const Item& item) {
  cursor.expect(open);
  if (cursor.take(close)) return true;
  do {
    if (!item()) return false;
  } while (cursor.take(','));
  cursor.expect(close);
  return true;
}

}  // namespace

void for_each_member(
    std::string_view object, std::string_view name,
    const std::function<bool(std::string_view key, std::string_view value)>& visit) {
  Cursor cursor(object, name);
  const bool reached_end = for_each_item(cursor, '{', '}', [&] {
    const std::string_view key = cursor.key();
    cursor.expect(':');
    return visit(key, cursor.value());
  });
  if (reached_end) cursor.expect_end();
}

std::vector<std::string> read_byte_arrays(std::string_view text, std::string_view name,
                                          size_t most_items) {
  Cursor cursor(text, name);
  std::vector<std::string> arrays;
  for_each_item(cursor, '[', ']', [&] {
    if (arrays.size() == most_items) refuse(name, ": has more than ", most_items, " items");
    std::string& bytes = arrays.emplace_back();
    return for_each_item(cursor, '[', ']', [&] {
      bytes += cursor.byte();
      return true;
    });
  });
  cursor.expect_end();
  return arrays;
}

}  // namespace cuzk::damocles
