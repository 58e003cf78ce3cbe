// Cuts a JSON text into the texts of its values, without parsing what is inside them.
//
// A task's large values do not suit JsonDocument: `c1out` is passed on as text, and the SnapDeals
// proofs are nine million numbers. Whoever takes a value's text must still parse it, since only
// its brackets and quotes have been looked at. Every failure is an Error with code kInvalidInput
// that starts with `name`.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace cuzk::damocles {

// Calls `visit` for each member of an object in order, until it returns false. Keys are given as
// they are written, without their quotes. The members before a fault in the text are still visited.
void for_each_member(
    std::string_view object, std::string_view name,
    const std::function<bool(std::string_view key, std::string_view value)>& visit);

// Reads an array of at most `most_items` arrays of numbers from 0 to 255.
std::vector<std::string> read_byte_arrays(std::string_view text, std::string_view name,
                                          size_t most_items);

}  // namespace cuzk::damocles
