// Parses a protobuf message piece by piece, as its bytes arrive.
//
// Protobuf's own parser needs the whole encoding first. That would double a request's memory, stop
// the event loop while 52 MB are copied, and show neither `proof_kind` nor the number of fields
// until the end. This reader only finds where each field begins and ends. A `bytes` field goes
// straight into its final string, an unknown field is skipped, and protobuf parses each of the
// others.
#pragma once

#include <google/protobuf/message.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace cuzk {

// A message has more than kMaxMessageBytes. gRPC has a status of its own for that.
class MessageTooLong : public Error {
 public:
  // `length` is the message's length, or says how long it is at least.
  explicit MessageTooLong(const std::string& length);
};

// A bad encoding is an Error with code kInvalidInput, after which the reader is of no more use.
class MessageReader {
 public:
  // Known and unknown fields count, and so does each element of a list. The longest real list has
  // the 2,349 sectors of a WindowPoSt partition.
  static constexpr size_t kMostFields = 10000;
  // This limits the length of a `string` field, such as an id.
  static constexpr size_t kLongestText = 64 << 10;

  // A field appears in `message` once its last byte has been read. If the encoding's length is not
  // known, reading fails with MessageTooLong as soon as it is bound to pass kMaxMessageBytes.
  MessageReader(google::protobuf::Message& message, std::optional<uint64_t> length);

  void read(std::string_view bytes);
  // Fails if the encoding has ended inside a field.
  void finish() const;

  uint64_t bytes_read() const { return position_; }

 private:
  // A message or a group whose fields are being read.
  struct Level {
    google::protobuf::Message* message;  // It is null for a group, which is always unknown.
    uint64_t end;                        // A group has the end of the message that holds it.
    uint64_t group_number = 0;
  };
  struct Head;

  void read_head_byte(char byte);
  void begin_field(const Head& head);
  void begin_body(const google::protobuf::FieldDescriptor* field, uint64_t length);
  void read_body(std::string_view bytes);
  void end_body();
  void leave_ended_messages();
  void check_reaches(uint64_t position) const;
  void check(bool is_valid) const;

  const bool knows_length_;
  std::vector<Level> levels_;
  uint64_t position_ = 0;
  size_t fields_ = 0;
  std::string head_;  // It holds the current field's tag, and then its number or its length.
  // These describe the body of a field that has a length.
  const google::protobuf::FieldDescriptor* field_ = nullptr;  // It is null if the field is skipped.
  uint64_t body_left_ = 0;
  std::string body_;
};

}  // namespace cuzk
