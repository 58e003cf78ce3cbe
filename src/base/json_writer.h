// Writes indented JSON from nested calls, so that the code has the shape of its output.
#pragma once

#include <rapidjson/prettywriter.h>
#include <rapidjson/stringbuffer.h>

#include <optional>
#include <string>

namespace cuzk {

// A value is a number, a bool, text, an optional one of those, or a function that writes one.
class JsonWriter {
 public:
  explicit JsonWriter(unsigned indent) {
    writer_.SetIndent(' ', indent);
    writer_.SetMaxDecimalPlaces(3);
  }

  // Takes a name, its value, the next name, and so on.
  template <class... Fields>
  void object(const Fields&... fields) {
    writer_.StartObject();
    (value(fields), ...);
    writer_.EndObject();
  }
  // `array` and `map` return a function, to be passed as a value, that calls write(item) for each
  // item. In a map, `write` must write a name and then a value.
  template <class List, class Write>
  auto array(const List& items, Write write) {
    return [this, &items, write] {
      writer_.StartArray();
      for (const auto& item : items) write(item);
      writer_.EndArray();
    };
  }
  template <class List, class Write>
  auto map(const List& items, Write write) {
    return [this, &items, write] {
      object([&] {
        for (const auto& item : items) write(item);
      });
    };
  }
  // A map of a list of (name, value) pairs.
  template <class Pairs>
  auto map(const Pairs& pairs) {
    return map(pairs, [this](const auto& pair) { this->field(pair.first, pair.second); });
  }

  template <class T>
  void field(std::string_view name, const T& its_value) {
    value(name);
    value(its_value);
  }

  template <class T>
  void value(const T& item) {
    if constexpr (std::is_invocable_v<T>) {
      item();
    } else if constexpr (std::is_same_v<T, bool>) {
      writer_.Bool(item);
    } else if constexpr (std::is_integral_v<T>) {
      writer_.Uint64(item);
    } else if constexpr (std::is_floating_point_v<T>) {
      writer_.Double(item);
    } else {
      const std::string_view text = item;
      writer_.String(text.empty() ? "" : text.data(), text.size());
    }
  }
  template <class T>
  void value(const std::optional<T>& item) {
    item ? value(*item) : static_cast<void>(writer_.Null());
  }

  std::string text() const { return std::string(buffer_.GetString()) + '\n'; }

 private:
  rapidjson::StringBuffer buffer_;
  rapidjson::PrettyWriter<rapidjson::StringBuffer> writer_{buffer_};
};

}  // namespace cuzk
