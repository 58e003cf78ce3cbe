// Measures the peak memory that read_statement takes, beyond the request itself, for real requests
// and for the shapes that cost it most. It fails if one passes its bound.
//
// For a PoRep of n bytes the bound is the smaller of 8 n + 4 MiB and 4 n + 36 MiB. A JSON value
// takes 16 bytes and can be written in two, which gives the factor of 8. A long string with escapes
// is held several times over, which gives the factor of 4. For the other kinds it is n + 4 MiB,
// since a count in bincode is only compared with the circuit's, and never sizes an allocation.
#include <malloc.h>

#include <fstream>
#include <functional>
#include <iomanip>
#include <iostream>

#include "base/error.h"
#include "base/file.h"
#include "filecoin/formats/base64.h"
#include "filecoin/samples/sample.h"
#include "filecoin/statement.h"
#include "frontends/grpc/envelope.h"
#include "frontends/grpc/messages.h"

namespace cuzk {
namespace {

constexpr size_t kMiB = size_t{1} << 20;

// A field of /proc/self/status, in bytes.
size_t status_bytes(std::string_view field) {
  std::ifstream status("/proc/self/status");
  size_t kib = 0;
  for (std::string word; status >> word;) {
    if (word == field && status >> kib) return kib * 1024;
  }
  fail(ErrorCode::kIo, "/proc/self/status lacks ", field);
}

// Prints one line, and returns whether the reader stayed within its bound.
bool measure(const std::string& label, const Request& request, ThreadPool& pool) {
  size_t size = request.phase1.size();
  // Protobuf spends at least two bytes on each element.
  for (const std::string& element : request.vanilla_proofs) size += 2 + element.size();
  malloc_trim(0);
  write_file("/proc/self/clear_refs", "5");  // Resets the peak to what is resident now.
  const size_t before = status_bytes("VmRSS:");
  std::string outcome = "accepted";
  try {
    const Statement statement = read_statement(request, pool);
  } catch (const Error& error) {
    outcome = error.what();
  }
  const size_t peak = std::max(status_bytes("VmHWM:"), before) - before;
  const size_t bound = request.kind == ProofKind::kPorep
                           ? std::min(8 * size + 4 * kMiB, 4 * size + 36 * kMiB)
                           : size + 4 * kMiB;
  std::cout << std::left << std::setw(36) << label << std::right << std::setw(10)
            << format_bytes(size) << std::setw(11) << format_bytes(peak) << std::fixed
            << std::setprecision(2) << std::setw(7)
            << static_cast<double>(peak) / static_cast<double>(size)
            << (peak > bound ? "  OVER THE BOUND  " : "  ") << outcome.substr(0, 70) << std::endl;
  return peak <= bound;
}

std::string repeat(std::string_view piece, size_t bytes) {
  std::string text;
  text.reserve(bytes);
  while (text.size() + piece.size() <= bytes) text += piece;
  return text;
}

// Each function makes a JSON text of about the given length.
std::vector<std::pair<std::string, std::function<std::string(size_t)>>> costly_json() {
  const std::string digest = "[" + repeat("0,", 62) + "0],";
  const auto list = [](const std::string& item) {
    return [item](size_t bytes) { return "[" + repeat(item, bytes) + "0]"; };
  };
  const auto escaped = [digest](size_t bytes) { return R"("\n)" + repeat(digest, bytes) + '"'; };
  return {{"zeros", list("0,")},
          {"empty lists", list("[],")},
          {"escaped strings", list(R"("\n",)")},
          {"digests", list(digest)},
          {"keys", [](size_t bytes) { return "{" + repeat(R"("":0,)", bytes) + R"("":0})"; }},
          {"nesting", [](size_t bytes) { return repeat("[", bytes); }},
          {"one number", [](size_t bytes) { return "0." + repeat("1", bytes); }},
          {"one escaped string", escaped},
          {"zeros and a string", [escaped](size_t bytes) {
             const size_t zeros = std::min<size_t>(bytes / 2, 3'999'000);
             return "[" + repeat("0,", zeros) + escaped(bytes - zeros) + "]";
           }}};
}

// With `escape`, the first digit is written as \u00NN, so the reader cannot use the text in place.
Request wrapped(const std::string& inner, bool escape) {
  std::string encoded = to_base64(as_bytes(inner));
  if (escape) encoded.replace(0, 1, "\\u00" + to_hex(as_bytes(encoded).first(1)));
  return {.phase1 = R"({"SectorNum":1,"SectorSize":2,"Phase1Out":")" + encoded + "\"}",
          .envelope = &kCurioEnvelope};
}

bool measure_all() {
  using enum ProofKind;
  constexpr SectorSize kSize = SectorSize::k32GiB;
  ThreadPool pool;
  bool holds = true;
  const auto run = [&](const std::string& label, const Request& request) {
    holds = measure(label, request, pool) && holds;
  };
  std::cout << "case                                   request       peak  ratio  outcome\n";
  for (const ProofKind kind : {kPorep, kSnap, kWinning}) {
    v1::SubmitProofRequest message = to_message(make_sample({kind, kSize}, {}, pool));
    run(concat("a real ", name_of(kind)), take_request(message));
  }
  Request window = make_sample({kWindow, kSize}, {.sectors = 1}, pool);
  const size_t slots = shape_of({kWindow, kSize}).slots;
  window.vanilla_proofs.assign(slots, std::string(window.vanilla_proofs[0]));
  run("a full window", window);
  window.vanilla_proofs.assign(slots, window.vanilla_proofs[0].substr(0, 64));
  run("a window of elements cut short", window);
  window.vanilla_proofs.assign(size_t{1} << 21, "");
  run("a window of 2^21 empty elements", window);
  window = {};

  for (const size_t bytes : {4'000'000, 16'000'000, 64'000'000}) {
    for (const auto& [name, make] : costly_json()) {
      run("outer JSON: " + name, {.phase1 = make(bytes), .envelope = &kCurioEnvelope});
      run("inner JSON: " + name, wrapped(make(bytes / 4 * 3), name.ends_with("string")));
    }
  }
  return holds;
}

}  // namespace
}  // namespace cuzk

int main() try { return cuzk::measure_all() ? 0 : 1; } catch (const std::exception& error) {
  std::cerr << "cuzk-reader-memory: " << error.what() << '\n';
  return 1;
}
