// How the value of a setting is read from TOML, and how it is shown. config.cc says which setting
// takes which kind of value.
#pragma once

// toml++ is slow to compile, so this takes only its declarations, and config.cc compiles its body.
#define TOML_HEADER_ONLY 0
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "daemon/config.h"

namespace cuzk::config_values {

using Node = toml::node;

// A smaller size is almost certainly a number of GiB that lacks its unit.
constexpr uint64_t kLeastLikelySize = uint64_t{1} << 20;

// Each reader fails with kInvalidInput. Its message leaves it to the caller to name the setting.
std::string text_of(const Node& node);
bool flag_of(const Node& node);
int count_from(int least, const Node& node);
int count_of(const Node& node);
uint64_t size_of(const Node& node);
std::optional<uint64_t> budget_of(const Node& node);  // It is empty for "auto".
uint64_t link_limit_of(const Node& node);
Milliseconds time_of(const Node& node);
// The result is empty for "auto", and Milliseconds::max() for "never".
std::optional<Milliseconds> idle_release_of(const Node& node);
bool tunes_of(const Node& node);
std::string path_of(const Node& node);
Address address_of(const Node& node);
std::optional<Address> address_if_any(const Node& node);
Address tcp_address_of(const Node& node);
std::string origin_of(const Node& node);
AddressRange range_of(const Node& node);
CircuitId circuit_of(const Node& node);
CardConfig card_of(const Node& node);
lotus::Role role_of(const Node& node);

template <class T>
std::vector<T> list_of(const Node& node, T (*read_element)(const Node&)) {
  require(node.is_array(), ErrorCode::kInvalidInput, "must be a list");
  std::vector<T> list;
  for (const Node& element : *node.as_array()) list.push_back(read_element(element));
  return list;
}

// This reads a value that may hold a path after a prefix, such as "unix://~/cuzk.sock".
std::string with_home_after(const std::string& prefix, const std::string& text);

std::string show_time(Milliseconds time);
std::string show_circuits(const std::vector<CircuitId>& ids);
std::string show_limit(uint64_t bytes);
std::string show_reserve(std::optional<uint64_t> bytes);
std::string show_idle_release(std::optional<Milliseconds> time);
std::string show_card_id(const CardConfig& card);
std::string show_card(const CardConfig& card);

template <class List, class Show>
std::string show_list(const List& list, const Show& show) {
  std::string text;
  for (const auto& element : list) text += concat(text.empty() ? "" : ", ", show(element));
  return "[" + text + "]";
}

// A miner's token may have been pasted into any setting of [lotus]. So this returns what `read`
// does, but if that fails, says only what was `wanted`.
template <class Read>
auto without_quoting(const char* wanted, const Read& read) try {
  return read();
} catch (const Error&) {
  fail(ErrorCode::kInvalidInput, "must be ", wanted);
}

}  // namespace cuzk::config_values
