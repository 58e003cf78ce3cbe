// Fuzzes the readers of PoSt and SnapDeals requests. An input has a byte each for the kind, the
// proof type, the partition index and the count of elements, and then three 32-byte fields. The
// rest is divided equally among the elements.
#include "filecoin/samples/sample.h"
#include "fuzz/statements.h"

namespace cuzk {
namespace {

constexpr size_t kNumbers = 4;
constexpr size_t kField = 32;

std::string input_from(const Request& request) {
  std::string input = {static_cast<char>(request.kind), static_cast<char>(request.registered_proof),
                       static_cast<char>(request.partition_index),
                       static_cast<char>(request.vanilla_proofs.size())};
  input += request.randomness + request.comm_r_old + request.comm_r_new + request.comm_d_new;
  input.resize(kNumbers + 3 * kField);
  for (const std::string& element : request.vanilla_proofs) input += element;
  return input;
}

Request request_from(std::string_view input) {
  const ByteView numbers = as_bytes(input);
  const auto field = [&](size_t i) {
    return std::string(input.substr(kNumbers + i * kField, kField));
  };
  Request request{.kind = static_cast<ProofKind>(numbers[0]),
                  .registered_proof = numbers[1],
                  .randomness = field(0),
                  .partition_index = numbers[2],
                  .comm_r_old = field(0),
                  .comm_r_new = field(1),
                  .comm_d_new = field(2)};
  std::string_view rest = input.substr(kNumbers + 3 * kField);
  for (size_t left = numbers[3] % 32; left > 0; --left) {
    rest.remove_prefix(
        request.vanilla_proofs.emplace_back(rest.substr(0, rest.size() / left)).size());
  }
  return request;
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  using enum ProofKind;
  using enum SectorSize;
  const std::vector<std::pair<CircuitId, SampleOptions>> samples = {
      {{kWindow, k2KiB}, {}},
      {{kWindow, k2KiB}, {.registered_proof = 5, .sectors = 1, .partition_index = 2}},
      {{kWindow, k32GiB}, {.sectors = 1}},
      {{kWindow, k64GiB}, {.sectors = 1}},
      {{kWinning, k2KiB}, {}},
      {{kSnap, k2KiB}, {}}};
  std::vector<std::string> seeds;
  for (const auto& [id, options] : samples) {
    seeds.push_back(input_from(make_sample(id, options, fuzz_pool())));
    expect(read_and_check(request_from(seeds.back())), "a seed is accepted");
  }
  return seeds;
}

void fuzz_one(std::string_view input) {
  if (input.size() >= kNumbers + 3 * kField) read_and_check(request_from(input));
}

}  // namespace cuzk
