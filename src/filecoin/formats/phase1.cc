#include "filecoin/formats/phase1.h"

#include "base/error.h"
#include "filecoin/formats/base64.h"

namespace cuzk {

std::string wrap_phase1(std::string_view inner_json, uint64_t sector_number, uint64_t sector_size) {
  // The input has tens of megabytes, so it is encoded in pieces and the result is never copied.
  constexpr size_t kBytesPerPiece = 3 << 14;
  const std::string end = concat(R"(","SectorSize":)", sector_size, "}");
  std::string wrapper = concat(R"({"SectorNum":)", sector_number, R"(,"Phase1Out":")");
  wrapper.reserve(wrapper.size() + 4 * divide_up(inner_json.size(), 3) + end.size());
  for (size_t from = 0; from < inner_json.size(); from += kBytesPerPiece) {
    wrapper += to_base64(as_bytes(inner_json.substr(from, kBytesPerPiece)));
  }
  wrapper += end;
  return wrapper;
}

}  // namespace cuzk
