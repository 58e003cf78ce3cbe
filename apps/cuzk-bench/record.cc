// A record is a JSON object with these keys. Later releases read every earlier version, and a
// release that meets a newer one says so.
//
//   format, version           "cuzk-bench-record" and 1.
//   time                      When it was written, in UTC.
//   workload                  `circuit_id`, `concurrency`, `key` and `tier`, each as text.
//   build, devices, settings  What the daemon said of itself, as names with text.
//   stages_ms                 For each stage, `daemon` and `client`, a time for each proof.
//
// A record of the Rust daemon has only the stages `key`, `queue`, `witness` and `device`.
#include "cuzk-bench/record.h"

#include <rapidjson/document.h>

#include <algorithm>
#include <iomanip>

#include "base/error.h"
#include "base/json_writer.h"
#include "base/quote.h"
#include "engine/keys/key_label.h"
#include "filecoin/formats/unexpected.h"

namespace cuzk {
namespace {

constexpr std::string_view kFormat = "cuzk-bench-record";
constexpr std::array kSections = {"workload", "build", "devices", "settings"};

// The Rust daemon does not list its stages, so they are taken from its four fields of times.
Record::Named<double> stages_of(const TimedAnswer& timed) {
  const v1::AwaitProofResponse& answer = timed.answer;
  Record::Named<double> stages;
  for (const v1::StageTime& stage : answer.stages()) stages.emplace_back(stage.name(), stage.ms());
  if (stages.empty()) {
    stages = {{"key", answer.srs_load_ms()},
              {"queue", answer.queue_wait_ms()},
              {"witness", answer.synthesis_ms()},
              {"device", answer.gpu_compute_ms()}};
  }
  stages.emplace_back("daemon", answer.total_ms());
  stages.emplace_back("client", timed.at_client.count());
  return stages;
}

Record::Named<std::string> facts_of(const google::protobuf::RepeatedPtrField<v1::Fact>& list) {
  Record::Named<std::string> facts;
  for (const v1::Fact& fact : list) facts.emplace_back(fact.name(), fact.value());
  return facts;
}

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  return concat(std::put_time(gmtime_r(&now, &parts), "%FT%TZ"));
}

}  // namespace

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Record Record::of(std::span<const TimedAnswer> answers, size_t concurrency,
                  const v1::GetStatusResponse& status) {
  const std::string& circuit = answers.front().answer.circuit_id();
  Named<std::string> workload = {{"circuit_id", circuit}, {"concurrency", concat(concurrency)}};
  for (const v1::SRSStatus& key : status.loaded_srs()) {
    if (key.circuit_id() != circuit) continue;
    workload.emplace_back("key", key_label(key.test_key(), key.prepared()));
    workload.emplace_back("tier", v1::SRSStatus::Tier_Name(key.tier()));
  }
  Named<std::string> devices;
  for (const v1::GPUStatus& gpu : status.gpus())
    devices.emplace_back(concat(devices.size()), gpu.name());
  if (!status.driver().empty()) devices.emplace_back("driver", status.driver());
  Record record{utc_now(),
                {{kSections[0], workload},
                 {kSections[1], facts_of(status.build())},
                 {kSections[2], devices},
                 {kSections[3], facts_of(status.settings())}}};
  for (const TimedAnswer& answer : answers) {
    for (const auto& stage : stages_of(answer)) {
      auto found = std::ranges::find(record.stages, stage.first,
                                     [](const auto& item) { return item.first; });
      if (found == record.stages.end()) found = record.stages.insert(found, {stage.first, {}});
      found->second.push_back(stage.second);
    }
  }
  return record;
}

std::string Record::json() const {
  JsonWriter json(2);
  const auto sections = [&] {
    for (const auto& [name, section] : facts) json.field(name, json.map(section));
  };
  const auto stage = [&](const auto& item) {
    json.field(item.first, json.array(item.second, [&](double ms) { json.value(ms); }));
  };
  json.object("format", kFormat, "version", kVersion, "time", time, sections, "stages_ms",
              json.map(stages, stage));
  return json.text();
}

Record Record::parse(const std::string& json, const std::string& file_name) {
  using rapidjson::Value;
  const auto check = [&](bool holds, const auto&... cause) {
    require(holds, ErrorCode::kInvalidInput, file_name, cause...);
  };
  rapidjson::Document document;
  document.Parse<rapidjson::kParseIterativeFlag | rapidjson::kParseFullPrecisionFlag>(
      json.c_str() + (json.starts_with("\xef\xbb\xbf") ? 3 : 0));
  check(!document.HasParseError() && document.IsObject() && document.HasMember("format") &&
            document["format"] == kFormat.data(),
        ' ', is_not("a record that `cuzk-bench --record` wrote", json));
  const auto member = [&](const char* name, bool (Value::*is_right)() const) -> const Value& {
    check(document.HasMember(name) && (document[name].*is_right)(), " is damaged: it lacks ", name);
    return document[name];
  };
  const unsigned version = member("version", &Value::IsUint).GetUint();
  check(version == kVersion, " has the unknown format version ", version);

  Record record{member("time", &Value::IsString).GetString()};
  for (const char* name : kSections) {
    Named<std::string>& section = record.facts.emplace_back(name, Named<std::string>()).second;
    for (const auto& fact : member(name, &Value::IsObject).GetObject()) {
      check(fact.value.IsString(), " is damaged: ", quote(fact.name.GetString()), " is not text");
      section.emplace_back(fact.name.GetString(), fact.value.GetString());
    }
  }
  for (const auto& stage : member("stages_ms", &Value::IsObject).GetObject()) {
    const auto is_time = [](const Value& value) {
      return value.IsNumber() && value.GetDouble() >= 0;
    };
    check(stage.value.IsArray() && !stage.value.Empty() &&
              std::all_of(stage.value.Begin(), stage.value.End(), is_time),
          " is damaged: ", quote(stage.name.GetString()), " is not a list of times");
    auto& times = record.stages.emplace_back(stage.name.GetString(), std::vector<double>()).second;
    for (const Value& ms : stage.value.GetArray()) times.push_back(ms.GetDouble());
  }
  check(document["stages_ms"].HasMember("client"), " is damaged: it lacks the times at the client");
  return record;
}

void Record::print_table(std::ostream& out) const {
  const bool has_several = stages.front().second.size() > 1;
  const auto row = [&](std::string_view name, const auto&... cells) {
    out << concat("  ", std::left, std::setw(10), name,
                  concat(std::right, std::fixed, std::setprecision(1), std::setw(10), cells,
                         std::is_same_v<decltype(cells), const double&> ? " ms" : "   ")...,
                  '\n');
  };
  if (has_several) row("", "median", "fastest", "slowest");
  for (const auto& [name, times] : stages) {
    if (has_several) row(name, median_of(times), std::ranges::min(times), std::ranges::max(times));
    if (!has_several) row(name, times[0]);
  }
}

}  // namespace cuzk
