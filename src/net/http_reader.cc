#include "net/http_reader.h"

#include <boost/beast/http/basic_parser.hpp>
#include <cstring>
#include <utility>

#include "base/error.h"

namespace cuzk {

namespace beast = boost::beast;

class HttpReader::Parser {
 public:
  virtual ~Parser() = default;

  // Returns how many of the bytes it used, which is 0 if it needs more of them to go on.
  virtual size_t feed(std::string_view bytes) = 0;
  virtual void feed_end() = 0;
  virtual bool has_head() const = 0;
  virtual bool has_all() const = 0;

  HttpHead head;
  std::string piece;
};

template <bool kIsRequest>
class HttpReader::BeastParser : public Parser, beast::http::basic_parser<kIsRequest> {
 public:
  BeastParser() {
    this->header_limit(kLongestHead);
    this->body_limit(UINT64_MAX);
  }

  size_t feed(std::string_view bytes) override {
    Fault fault;
    const size_t used = this->put(boost::asio::const_buffer(bytes.data(), bytes.size()), fault);
    if (fault != beast::http::error::need_more) check(fault);
    if (has_head() && this->content_length()) head.length = *this->content_length();
    return used;
  }

  void feed_end() override {
    require(this->got_some(), ErrorCode::kIo, "the other end closed the connection");
    Fault fault;
    this->put_eof(fault);
    check(fault);
  }

  bool has_head() const override { return this->is_header_done(); }
  bool has_all() const override { return this->is_done(); }

 private:
  using Fault = beast::error_code;
  using Text = beast::string_view;

  static void check(const Fault& fault) {
    if (fault) fail(ErrorCode::kIo, "the message is not valid HTTP: ", fault.message());
  }

  void on_request_impl(beast::http::verb, Text method, Text target, int, Fault&) override {
    head.method.assign(method.data(), method.size());
    head.target.assign(target.data(), target.size());
  }
  void on_response_impl(int status, Text, int, Fault&) override { head.status = status; }
  void on_field_impl(beast::http::field name, Text, Text value, Fault&) override {
    if (name == beast::http::field::authorization && !has_head()) {
      head.authorization.assign(value.data(), value.size());
    }
  }
  void on_body_init_impl(const boost::optional<uint64_t>&, Fault&) override {}
  void on_header_impl(Fault&) override {}
  size_t on_body_impl(Text bytes, Fault&) override {
    piece.append(bytes.data(), bytes.size());
    return bytes.size();
  }
  void on_chunk_header_impl(uint64_t, Text, Fault&) override {}
  size_t on_chunk_body_impl(uint64_t, Text bytes, Fault& fault) override {
    return on_body_impl(bytes, fault);
  }
  void on_finish_impl(Fault&) override {}
};

HttpReader::HttpReader(Side side, Source source)
    : source_(std::move(source)), buffer_(4 * kLongestHead, '\0') {
  if (side == Side::kRequest) {
    parser_ = std::make_unique<BeastParser<true>>();
  } else {
    parser_ = std::make_unique<BeastParser<false>>();
  }
}

HttpReader::~HttpReader() = default;

void HttpReader::advance() {
  const size_t used = begin_ == end_ ? 0 : parser_->feed({&buffer_[begin_], end_ - begin_});
  begin_ += used;
  if (used > 0 || parser_->has_all()) return;
  std::memmove(buffer_.data(), &buffer_[begin_], end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  require(end_ < buffer_.size(), ErrorCode::kIo,
          "the message is not valid HTTP: a line is too long");
  const size_t count = source_(std::span(buffer_).subspan(end_));
  if (count == 0) parser_->feed_end();
  end_ += count;
}

const HttpHead& HttpReader::head() {
  while (!parser_->has_head()) advance();
  return parser_->head;
}

std::string_view HttpReader::next() {
  head();
  parser_->piece.clear();
  while (parser_->piece.empty() && !parser_->has_all()) advance();
  return parser_->piece;
}

std::string HttpReader::rest(size_t most_bytes) {
  std::string body;
  for (std::string_view piece = next(); !piece.empty(); piece = next()) {
    require(piece.size() <= most_bytes - body.size(), ErrorCode::kIo, "the message is longer than ",
            most_bytes, " bytes");
    body += piece;
  }
  return body;
}

}  // namespace cuzk
