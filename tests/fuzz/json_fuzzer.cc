// Compares the JSON parser's shortcuts with the plain parser, and the base64 decoder with its
// encoder.
#include "filecoin/formats/base64.h"
#include "filecoin/formats/json.h"
#include "fuzz/target.h"

namespace cuzk {

std::vector<std::string> fuzz_seeds() {
  std::string digest;
  for (int i = 0; i < 32; ++i) digest += concat(i == 0 ? "[" : ",", i * i * i % 256);
  digest += "]";
  return {concat(R"({"a":)", digest, R"(,"b":[)", digest, ",", digest, R"(],"c":")", digest, "\"}"),
          concat("\xef\xbb\xbf", R"({"a" : "x\u00e9\n", "b": [-1.5e-3, true, null, {"/": ""}]})"),
          R"([{"a":{},"b":1},"after a brace",{},"\n",{},""])", to_base64(as_bytes(digest))};
}

void fuzz_one(std::string_view input) {
  static ThreadPool pool(1);
  std::optional<JsonDocument> fast;
  std::optional<JsonDocument> plain;
  accepts(ErrorCode::kInvalidInput, [&] { fast.emplace(input, "input", &pool); });
  accepts(ErrorCode::kInvalidInput, [&] { plain.emplace(input, "input", nullptr); });
  expect(fast == plain, "the shortcuts change nothing");
  if (fast) {
    accepts(ErrorCode::kInvalidInput, [&] { fast->root()["a"].digest(); });
    accepts(ErrorCode::kInvalidInput, [&] { fast->root()["b"].items(2, "items")[1].digest(); });
  }

  accepts(ErrorCode::kInvalidInput, [&] {
    Bytes bytes(base64_size(input, "input"));
    decode_base64(input, "input", bytes, pool);
    // The last digit before any padding may have spare bits.
    const size_t whole = bytes.size() / 3 * 4;
    const std::string again = to_base64(bytes);
    expect(again.size() == input.size() && again.starts_with(input.substr(0, whole)),
           "base64 round-trips");
  });
}

}  // namespace cuzk
