// Reads one HTTP/1 message piece by piece, so that a caller can judge its head before its body
// arrives and need not hold the body whole. Its users need not include Boost's headers.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace cuzk {

struct HttpHead {
  std::string method;              // Only a request has this.
  std::string target;              // Only a request has this.
  unsigned status = 0;             // Only a response has this.
  std::string authorization;       // It is empty if there is no Authorization field.
  std::optional<uint64_t> length;  // It comes from the Content-Length field.
};

// A message that is malformed, too long or cut short fails with kIo.
class HttpReader {
 public:
  static constexpr size_t kLongestHead = size_t{16} << 10;

  enum class Side : uint8_t { kRequest, kResponse };
  // Fills the start of its argument and returns how many bytes it wrote, or 0 if there are no more.
  using Source = std::function<size_t(std::span<char>)>;

  HttpReader(Side side, Source source);
  ~HttpReader();

  // The first call reads the head from the source.
  const HttpHead& head();
  // Returns the next piece of the body, which lasts until the next call. It is empty at the body's
  // end.
  std::string_view next();
  // Returns the rest of the body, which may have at most `most_bytes`.
  std::string rest(size_t most_bytes);

 private:
  class Parser;
  template <bool kIsRequest>
  class BeastParser;

  void advance();

  Source source_;
  std::unique_ptr<Parser> parser_;
  std::string buffer_;
  size_t begin_ = 0;  // The bytes of buffer_ from begin_ to end_ have not been parsed.
  size_t end_ = 0;
};

}  // namespace cuzk
