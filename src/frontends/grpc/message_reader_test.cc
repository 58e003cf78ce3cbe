#include "frontends/grpc/message_reader.h"

#include <random>

#include "frontends/grpc/messages.h"
#include "support/raw_client.h"
#include "support/testing.h"

namespace cuzk {
namespace {

// Fields of every wire type, with known and unknown numbers, whose types may or may not match.
std::string random_fields(std::mt19937& random, int depth) {
  constexpr std::array<uint8_t, 8> kNumbers = {1, 1, 2, 3, 5, 10, 11, 15};
  std::string bytes;
  for (size_t count = random() % 6; count > 0; --count) {
    const uint32_t number = kNumbers[random() % kNumbers.size()];
    const auto tag = [&](int type) {
      return std::string(1, static_cast<char>(number << 3 | type));
    };
    switch (random() % (depth < 3 ? 8 : 5)) {
      case 0:
        bytes += tag(0) + std::string(random() % 10, '\x81') + static_cast<char>(random() % 128);
        break;
      case 1:
        bytes += random() % 2 == 0 ? tag(1) + "12345678" : tag(5) + "1234";
        break;
      case 2:
        bytes += sized_field(22, std::string(random() % 200, static_cast<char>(random())));
        break;
      case 3:
      case 4:
        bytes += sized_field(number, random() % 2 == 0 ? "" : "0\x01");
        break;
      case 5:
        bytes += tag(3) + random_fields(random, depth + 1) + tag(4);
        break;
      default:
        bytes += sized_field(number, random_fields(random, depth + 1));
    }
  }
  return bytes;
}

// The message's own encoding, or nothing if the bytes are refused.
template <class Message>
std::optional<std::string> read_in_pieces(std::string_view bytes, std::mt19937& random) try {
  Message message;
  MessageReader reader(message, random() % 2 == 0 ? std::optional(bytes.size()) : std::nullopt);
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, random() % 40);
    reader.read(piece);
    bytes.remove_prefix(piece.size());
  }
  reader.finish();
  message.DiscardUnknownFields();
  return message.SerializeAsString();
} catch (const Error&) {
  return std::nullopt;
}

template <class Message>
std::optional<std::string> read_by_protobuf(const std::string& bytes) {
  Message message;
  if (!message.ParseFromString(bytes)) return std::nullopt;
  message.DiscardUnknownFields();
  return message.SerializeAsString();
}

TEST(MessageReader, AgreesWithProtobufOnSoundAndDamagedEncodings) {
  google::protobuf::SetLogHandler(nullptr);
  size_t refused = 0;
  constexpr uint32_t kSeeds = 5000;
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    std::mt19937 random(seed);
    std::string bytes = random_fields(random, 0);
    if (seed % 4 == 1 && !bytes.empty())
      bytes[random() % bytes.size()] = static_cast<char>(random());
    if (seed % 4 == 2) bytes.resize(random() % (bytes.size() + 1));
    const auto expected = read_by_protobuf<v1::ProveRequest>(bytes);
    ASSERT_EQ(read_in_pieces<v1::ProveRequest>(bytes, random), expected) << "seed " << seed;
    ASSERT_EQ(read_in_pieces<v1::SubmitProofRequest>(bytes, random),
              read_by_protobuf<v1::SubmitProofRequest>(bytes))
        << "seed " << seed;
    refused += expected ? 0 : 1;
  }
  EXPECT_GT(refused, kSeeds / 10);
  EXPECT_LT(refused, kSeeds * 3 / 4);
}

TEST(MessageReader, TakesAFullWindowPoStAndRefusesAnOverlongId) {
  std::string bytes = sized_field(1, std::string(MessageReader::kLongestText, 'a'));
  for (int sector = 0; sector < 2349; ++sector) bytes += sized_field(11, "proof");
  v1::SubmitProofRequest request;
  MessageReader reader(request, std::nullopt);
  reader.read(bytes);
  EXPECT_EQ(request.vanilla_proofs_size(), 2349);
  EXPECT_THAT([&] { reader.read("\x0a\x81\x80\x04"); },
              FailsWith(ErrorCode::kInvalidInput, "request_id has 65537 bytes"));
}

}  // namespace
}  // namespace cuzk
