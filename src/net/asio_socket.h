// What the HTTP client and the HTTP server share. Only their sources include this, since Boost is
// slow to compile.
#pragma once

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>

#include "net/descriptor.h"

namespace cuzk {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;

inline constexpr size_t kLongestHttpHead = size_t{16} << 10;
// This bounds the bytes that are read and not yet parsed, and so also the line before a chunk.
inline constexpr size_t kHttpBufferBytes = size_t{64} << 10;

class AsioSocket : public asio::basic_stream_socket<asio::generic::stream_protocol,
                                                    asio::io_context::executor_type> {
 public:
  // With one type for all handlers, each of Beast's operations is compiled once.
  using Handler = std::function<void(error_code, size_t)>;

  explicit AsioSocket(asio::io_context& context) : basic_stream_socket(context) {}

  error_code adopt(Descriptor descriptor) {
    error_code error;
    std::ignore = assign({AF_UNSPEC, 0}, descriptor.get(), error);
    if (!error) descriptor.release();
    return error;
  }

  // Waiting handlers are called with an error.
  void close_quietly() {
    error_code ignored;
    std::ignore = close(ignored);
  }
};

}  // namespace cuzk
