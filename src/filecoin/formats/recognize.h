// Recognizes what people send by mistake in the place of a vanilla proof, so that an error can say
// what arrived and not merely where parsing stopped.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cuzk {

// Whether the bytes start as a JSON object, array or string does, after any byte order mark and
// white space.
bool starts_like_json(std::string_view bytes);

// Describes text or a compressed file in words that can follow "it is", such as "compressed with
// gzip; decompress it first". Returns nothing for other binary data and for no bytes at all.
// It judges by the first few bytes, so ask only about input that is known to be malformed.
std::optional<std::string> describe_text_or_archive(std::string_view bytes);

}  // namespace cuzk
