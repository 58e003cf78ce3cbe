// Fuzzes the readers of key files, for a tiny circuit. Each input is tried as a `.vk`, a `.params`
// and a prepared file.
#include "fuzz/target.h"
#include "support/toy_key.h"

namespace cuzk {
namespace {

ToyKey& toy() {
  static ToyKey key({.items = 1, .steps = 1});
  return key;
}

void read_all_points(const KeyFile& file) {
  for (const KeyVector vector : kKeyVectors) {
    if (vector == KeyVector::kB2) {
      std::vector<G2Affine> points(file.count(vector));
      file.read_points(vector, 0, std::span(points));
    } else {
      std::vector<G1Affine> points(file.count(vector));
      file.read_points(vector, 0, std::span(points));
    }
  }
}

// Returns whether any of the three readers accepted the input.
bool try_readers(std::string_view input) {
  static const KeyIdentity identity = KeyIdentity::of(*toy().circuit, toy().vk, toy().pool);
  const std::filesystem::path path = toy().folder / "input";
  std::filesystem::remove(path);
  write_file(path, input);

  const bool vk = accepts(ErrorCode::kKey, [&] {
    const VerifyingKey key = VerifyingKey::parse(as_bytes(read_vk_bytes(path)), "input");
    expect(as_text(key.serialize()) == input, "a key has one encoding");
  });
  const bool params = accepts(ErrorCode::kKey, [&] {
    const VerifyingKey key = VerifyingKey::parse(as_bytes(read_leading_vk_bytes(path)), "input");
    read_all_points(KeyFile(path, toy().circuit, key));
  });
  const bool prepared = accepts(ErrorCode::kKey, [&] {
    const auto file = std::make_shared<PreparedFile>(path, *toy().circuit, identity);
    read_all_points(KeyFile(toy().params_path, toy().circuit, toy().vk, file));
    expect(input == read_file(toy().prepared_path), "every change to a prepared file shows");
  });
  return vk || params || prepared;
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  std::vector<std::string> seeds = {read_file(toy().folder / "key.vk"),
                                    read_file(toy().params_path), read_file(toy().prepared_path)};
  for (const std::string& seed : seeds) expect(try_readers(seed), "a seed is accepted");
  return seeds;
}

void fuzz_one(std::string_view input) { try_readers(input); }

}  // namespace cuzk
