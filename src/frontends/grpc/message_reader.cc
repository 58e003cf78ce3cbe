#include "frontends/grpc/message_reader.h"

#include "base/host_memory.h"
#include "frontends/grpc/messages.h"

namespace cuzk {
namespace {

using google::protobuf::FieldDescriptor;

enum WireType : uint8_t { kVarint, kFixed64, kSized, kGroupStart, kGroupEnd, kFixed32 };

// These are protobuf's own limits.
constexpr size_t kLongestTag = 5;
constexpr size_t kLongestSize = 5;
constexpr size_t kLongestVarint = 10;
constexpr size_t kDeepestNesting = 100;

// A field gets all its memory only once it has outgrown this, so a call that is held back after its
// first bytes has reserved next to nothing.
constexpr uint64_t kFirstReservation = 64 << 10;

// Returns nothing if the text ends before the varint does.
std::optional<uint64_t> take_varint(std::string_view& text) {
  uint64_t value = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<uint8_t>(text[i]);
    value |= static_cast<uint64_t>(byte & 0x7f) << (7 * i);
    if (byte < 0x80) {
      text.remove_prefix(i + 1);
      return value;
    }
  }
  return std::nullopt;
}

}  // namespace

struct MessageReader::Head {
  uint32_t number;
  uint32_t type;
  uint64_t length = 0;  // The body that follows has this many bytes.
};

MessageTooLong::MessageTooLong(const std::string& length)
    : Error(ErrorCode::kInvalidInput,
            concat("Received message larger than max (", length, " vs. ", kMaxMessageBytes, ')')) {}

MessageReader::MessageReader(google::protobuf::Message& message, std::optional<uint64_t> length)
    : knows_length_(length), levels_{{&message, length.value_or(kMaxMessageBytes)}} {}

void MessageReader::read(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t count = body_left_ > 0 ? std::min<uint64_t>(body_left_, bytes.size()) : 1;
    position_ += count;
    check_reaches(position_);
    if (body_left_ > 0) {
      read_body(bytes.substr(0, count));
    } else {
      read_head_byte(bytes[0]);
    }
    bytes.remove_prefix(count);
    if (head_.empty()) leave_ended_messages();
  }
}

void MessageReader::finish() const { check(head_.empty() && levels_.size() == 1); }

void MessageReader::read_head_byte(char byte) {
  head_ += byte;
  std::string_view rest = head_;
  const std::optional<uint64_t> long_tag = take_varint(rest);
  if (!long_tag) return check(rest.size() < kLongestTag);
  const auto tag = static_cast<uint32_t>(*long_tag);
  Head head{.number = tag >> 3, .type = tag & 7};
  check(head.number != 0 && head.type <= kFixed32);
  if (head.type == kVarint || head.type == kSized) {
    const std::optional<uint64_t> value = take_varint(rest);
    if (!value) return check(rest.size() < (head.type == kSized ? kLongestSize : kLongestVarint));
    if (head.type == kSized) head.length = *value;
  }
  if ((head.type == kFixed64 && rest.size() < 8) || (head.type == kFixed32 && rest.size() < 4)) {
    return;
  }
  begin_field(head);
}

void MessageReader::begin_field(const Head& head) {
  require(++fields_ <= kMostFields, ErrorCode::kInvalidInput, "the request has more than ",
          kMostFields, " fields, counting each element of a list");
  const Level level = levels_.back();
  const FieldDescriptor* field =
      level.message == nullptr
          ? nullptr
          : level.message->GetDescriptor()->FindFieldByNumber(static_cast<int>(head.number));
  if (head.type == kSized) {
    check_reaches(position_ + head.length);
    return begin_body(field, head.length);
  }
  if (head.type == kGroupStart) {
    check(levels_.size() <= kDeepestNesting);
    levels_.push_back({nullptr, level.end, head.number});
  } else if (head.type == kGroupEnd) {
    check(level.group_number == head.number);
    levels_.pop_back();
  } else if (field != nullptr) {
    check(level.message->MergeFromString(head_));
  }
  head_.clear();
}

// No request has a list of messages or of numbers. A number that comes with a length is an unknown
// field to protobuf, and so is skipped here.
void MessageReader::begin_body(const FieldDescriptor* field, uint64_t length) {
  if (field != nullptr && field->type() == FieldDescriptor::TYPE_MESSAGE) {
    google::protobuf::Message& outer = *levels_.back().message;
    levels_.push_back({outer.GetReflection()->MutableMessage(&outer, field), position_ + length});
    return head_.clear();
  }
  const bool is_kept = field != nullptr && field->cpp_type() == FieldDescriptor::CPPTYPE_STRING;
  field_ = is_kept ? field : nullptr;
  body_left_ = length;
  if (is_kept) {
    require(field->type() == FieldDescriptor::TYPE_BYTES || length <= kLongestText,
            ErrorCode::kInvalidInput, field->name(), " has ", length,
            " bytes, but may have at most ", kLongestText);
    body_.reserve(std::min(length, kFirstReservation));
  }
  if (length == 0) end_body();
}

void MessageReader::read_body(std::string_view bytes) {
  if (field_ != nullptr) {
    if (body_.size() + bytes.size() > body_.capacity()) {
      body_.reserve(body_.size() + body_left_);
      prefer_huge_pages(body_.data(), body_.capacity());
    }
    body_ += bytes;
  }
  body_left_ -= bytes.size();
  if (body_left_ == 0) end_body();
}

void MessageReader::end_body() {
  if (field_ != nullptr) {
    google::protobuf::Message& message = *levels_.back().message;
    std::string body = std::exchange(body_, {});
    if (field_->type() == FieldDescriptor::TYPE_STRING) {
      check(message.MergeFromString(head_ + body));  // It checks the UTF-8.
    } else if (field_->is_repeated()) {
      message.GetReflection()->AddString(&message, field_, std::move(body));
    } else {
      message.GetReflection()->SetString(&message, field_, std::move(body));
    }
  }
  head_.clear();
}

void MessageReader::leave_ended_messages() {
  while (levels_.size() > 1 && levels_.back().message != nullptr &&
         levels_.back().end == position_) {
    levels_.pop_back();
  }
}

void MessageReader::check_reaches(uint64_t position) const {
  if (!knows_length_ && position > levels_[0].end)
    throw MessageTooLong(concat("at least ", position));
  check(position <= levels_.back().end);
}

void MessageReader::check(bool is_valid) const {
  if (is_valid) return;
  fail(ErrorCode::kInvalidInput, "the request is not a valid ", levels_[0].message->GetTypeName());
}

}  // namespace cuzk
