// A fixture with a history in an empty folder.
#pragma once

#include <rapidjson/document.h>
#include <unistd.h>

#include "observe/history/history.h"
#include "support/testing.h"

namespace cuzk {

inline JobRecord proof(JobId number, double work_ms = 1000, double ended = unix_time()) {
  return {.ended = ended,
          .number = number,
          .kind = ProofKind::kPorep,
          .circuit = parse_circuit_id("porep-32g"),
          .outcome = "completed",
          .times_ms = {{"work", work_ms}, {"witness", work_ms}},
          .conditions = {{"build", concat("of ", work_ms)}}};
}

inline std::vector<uint64_t> numbers_in(const std::string& text) {
  rapidjson::Document json;
  require(json.Parse<rapidjson::kParseValidateEncodingFlag>(text.c_str()).IsObject(),
          ErrorCode::kInternal, "not JSON: ", text);
  std::vector<uint64_t> numbers;
  for (const auto& job : json["jobs"].GetArray())
    numbers.push_back(job["number"].IsNull() ? 0 : job["number"].GetUint64());
  return numbers;
}

inline bool write_vanilla(const Request& request, const std::string& /*id*/, int descriptor) {
  return write(descriptor, request.phase1.data(), request.phase1.size()) >= 0;
}

class KeptHistory : public testing::Test {
 protected:
  void restart(History::RequestWriter writer = write_vanilla) {
    if (history_) history_->flush(std::chrono::minutes(1));
    history_.emplace().keep_in(folder_.path(), writer);
  }
  std::string read(const std::string& query = "") {
    return wait_for_reply<std::string>([&](const auto& reply) { history_->read(query, reply); });
  }
  std::vector<uint64_t> find(const std::string& query = "") { return numbers_in(read(query)); }

  const TempDir folder_;
  const std::filesystem::path file_ = folder_ / "history.db";
  std::optional<History> history_;
};

}  // namespace cuzk
