#include "cuzk-bench/history.h"

#include <absl/strings/str_format.h>
#include <rapidjson/document.h>
#include <rapidjson/pointer.h>

#include <iostream>

#include "base/bytes.h"
#include "base/error.h"
#include "frontends/grpc/client.h"

namespace cuzk {
namespace {

std::string query_of(const HistoryFlags& flags) {
  std::string query;
  for (const auto& [name, value] : flags.filters) {
    query += '&' + name + '=';
    for (const uint8_t byte : as_bytes(value)) query += '%' + to_hex({&byte, 1});
  }
  return query;
}

// Gives one of a job's values as text. The only numbers with a fraction are times in milliseconds.
std::string cell(const rapidjson::Value& job, const char* pointer, const char* otherwise = "-") {
  const rapidjson::Value* value = rapidjson::Pointer(pointer).Get(job);
  if (value == nullptr) return otherwise;
  if (value->IsUint64()) return std::to_string(value->GetUint64());
  if (value->IsNumber()) return absl::StrFormat("%.2f s", value->GetDouble() / 1000);
  return value->IsString() && value->GetStringLength() > 0 ? value->GetString() : otherwise;
}

// The error already gives the cause of a single faulty sector.
void print_faults(const rapidjson::Value& job) {
  const rapidjson::Value* faults = rapidjson::Pointer("/faulty_sectors").Get(job);
  if (faults == nullptr || !faults->IsArray() || faults->Size() < 2) return;
  for (const rapidjson::Value& fault : faults->GetArray()) {
    std::cout << "    sector " << cell(fault, "/sector") << ": " << cell(fault, "/cause", "faulty")
              << '\n';
  }
  if (cell(job, "/faulty_count") == std::to_string(faults->Size())) return;
  std::cout << "    `--id " << cell(job, "/id") << "` lists all " << cell(job, "/faulty_count")
            << '\n';
}

}  // namespace

void print_history(const Address& address, const HistoryFlags& flags) {
  const std::string text = Client(address).history(query_of(flags));
  if (flags.prints_json) {
    std::cout << text;
    return;
  }
  rapidjson::Document json;
  const rapidjson::Value* jobs = rapidjson::Pointer("/jobs").Get(json.Parse(text.c_str()));
  require(jobs != nullptr && jobs->IsArray(), ErrorCode::kIo, "the daemon's answer is no history");
  if (jobs->Empty()) {
    std::cout << "No job in the history matches.\n";
    return;
  }
  constexpr char kRow[] = "%-24s  %-12s  %-11s  %8s  %8s  %9s  %9s  %s\n";
  std::cout << absl::StrFormat(kRow, "ended", "circuit", "outcome", "miner", "sector", "work",
                               "total", "request");
  for (const rapidjson::Value& job : jobs->GetArray()) {
    const std::string miner = cell(job, "/miner");
    std::cout << absl::StrFormat(
        kRow, cell(job, "/ended"), cell(job, "/circuit_id", cell(job, "/proof_kind").c_str()),
        cell(job, "/outcome"), miner == "-" ? miner : "f0" + miner, cell(job, "/sector"),
        cell(job, "/times_ms/work"), cell(job, "/times_ms/total"), cell(job, "/request_id"));
    for (const char* pointer : {"/error", "/request_file"}) {
      const std::string line = cell(job, pointer, "");
      if (!line.empty()) std::cout << "    " << pointer + 1 << ": " << line << '\n';
    }
    print_faults(job);
  }
  const rapidjson::Value* has_more = rapidjson::Pointer("/has_more").Get(json);
  if (has_more == nullptr || !has_more->IsTrue()) return;
  std::cerr << "There are older ones: add --before " << cell((*jobs)[jobs->Size() - 1], "/id")
            << '\n';
}

}  // namespace cuzk
