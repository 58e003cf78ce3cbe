#include "frontends/grpc/envelope.h"

#include "filecoin/formats/base64.h"
#include "filecoin/formats/json.h"

namespace cuzk {
namespace {

constexpr const char* kPhase1Field = "vanilla_proof.Phase1Out";

// The wrapper's document is freed on return, so it never takes memory beside that of its contents.
Buffer<uint8_t> open_curio_envelope(std::string_view text, ThreadPool& pool) {
  const JsonDocument wrapper(text, "vanilla_proof", &pool);
  wrapper.root()["SectorNum"].integer();
  wrapper.root()["SectorSize"].integer();

  const std::string_view encoded = wrapper.root()["Phase1Out"].string();
  if (encoded.empty()) refuse(kPhase1Field, ": is empty");
  Buffer<uint8_t> decoded(base64_size(encoded, kPhase1Field));
  decode_base64(encoded, kPhase1Field, decoded, pool);
  return decoded;
}

}  // namespace

const Envelope kCurioEnvelope{kPhase1Field, open_curio_envelope};

std::string in_curio_envelope(std::string_view phase1, uint64_t sector_number,
                              uint64_t sector_size) {
  // The input has tens of megabytes, so it is encoded in pieces and the result is never copied.
  constexpr size_t kBytesPerPiece = 3 << 14;
  const std::string end = concat(R"(","SectorSize":)", sector_size, "}");
  std::string wrapper = concat(R"({"SectorNum":)", sector_number, R"(,"Phase1Out":")");
  wrapper.reserve(wrapper.size() + 4 * divide_up(phase1.size(), 3) + end.size());
  for (size_t from = 0; from < phase1.size(); from += kBytesPerPiece) {
    wrapper += to_base64(as_bytes(phase1.substr(from, kBytesPerPiece)));
  }
  wrapper += end;
  return wrapper;
}

}  // namespace cuzk
