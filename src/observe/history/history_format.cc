// Operators may query this file with sqlite3 while the daemon runs. `PRAGMA user_version` gives its
// format, and a file of a later format is left alone. The table `jobs` has a row for each job,
// which is written moments after the job arrives and again after it ends. There `ended` is in Unix
// seconds, and `times_ms` and `faults` are JSON. `conditions` is the id of a row in the table
// `conditions`. For a job of several sectors, `sectors` is the id of a row in `sector_lists`.
#include "observe/history/history_format.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <rapidjson/document.h>
#include <rapidjson/writer.h>

#include <set>
#include <utility>

#include "base/readable.h"
#include "filecoin/statement.h"

namespace cuzk {
namespace {

// The miner and the sector are decimal text, because SQLite's integers have only 63 bits. Most jobs
// share their conditions with many others, so each set of conditions is stored once.
constexpr const char* kVersion1 = R"(
  CREATE TABLE conditions (id INTEGER PRIMARY KEY, json TEXT NOT NULL UNIQUE);
  CREATE TABLE jobs (
    id INTEGER PRIMARY KEY, ended REAL NOT NULL, number INTEGER NOT NULL, request_id TEXT NOT NULL,
    miner TEXT, sector TEXT, proof_kind TEXT NOT NULL, circuit_id TEXT, outcome TEXT NOT NULL,
    error TEXT, request_file TEXT, times_ms TEXT NOT NULL, had_company INTEGER NOT NULL,
    conditions INTEGER NOT NULL REFERENCES conditions);
  CREATE INDEX jobs_by_time ON jobs (ended);
  CREATE INDEX jobs_by_circuit ON jobs (circuit_id))";

// A partition is proved every day with the same thousands of sectors, so each list is stored once
// too. It has the form ",7,12,".
constexpr const char* kVersion2 = R"(
  CREATE TABLE sector_lists (id INTEGER PRIMARY KEY, list TEXT NOT NULL UNIQUE);
  ALTER TABLE jobs ADD COLUMN sectors INTEGER REFERENCES sector_lists;
  ALTER TABLE jobs ADD COLUMN faults TEXT;
  ALTER TABLE jobs ADD COLUMN method TEXT;
  ALTER TABLE jobs ADD COLUMN is_repeat INTEGER NOT NULL DEFAULT 0;
  CREATE INDEX jobs_by_outcome ON jobs (outcome, ended);
  DROP INDEX IF EXISTS jobs_by_circuit;
  CREATE INDEX jobs_by_circuit ON jobs (circuit_id, outcome, ended);
  PRAGMA user_version = 2)";

// Version 1 wrote every byte that is not printable ASCII as \xNN.
std::string unescaped(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const std::optional<Bytes> byte =
        text.size() >= 4 && text.starts_with("\\x") ? from_hex(text.substr(2, 2)) : std::nullopt;
    const bool is_escape = byte && (byte->at(0) < ' ' || byte->at(0) > '~');
    plain += is_escape ? static_cast<char>(byte->at(0)) : text[0];
    text.remove_prefix(is_escape ? 4 : 1);
  }
  return plain;
}

// Version 1 has the faulty sectors only in an error such as "faulty sectors: [7, 12]; in sector 7,
// CAUSE", which may be cut short in the middle of a number.
SectorFaults faults_in(const std::string& error) {
  SectorFaults faults;
  if (!error.starts_with(kFaultySectors)) return faults;
  std::istringstream list(error.substr(kFaultySectors.size()));
  uint64_t sector = 0;
  for (char next = ','; next == ',' && list >> sector >> next;) faults[sector] = "";
  if (faults.empty()) return faults;
  const std::string lead = concat("]; in sector ", faults.begin()->first, ", ");
  const size_t start = error.find(lead);
  if (start != std::string::npos) faults.begin()->second = error.substr(start + lead.size());
  return faults;
}

void migrate_rows_of_version_1(Database& database) {
  std::vector<JobRecord> records;
  for (Database::Rows rows = database.query(
           R"(SELECT id, request_id, error, request_file FROM jobs
              WHERE error IS NOT NULL OR instr(request_id, '\x'))");
       rows.next();) {
    records.push_back({.id = read_decimal(rows.text(0)).value_or(0),
                       .request_id = unescaped(rows.text(1)),
                       .error = unescaped(rows.text(2)),
                       .request_file = unescaped(rows.text(3))});
  }
  for (JobRecord& record : records) {
    record.faults = faults_in(record.error);
    database.run(
        "UPDATE jobs SET request_id = ?, error = nullif(?, ''), request_file = nullif(?, ''),"
        " faults = nullif(?, '{}'), sectors = ? WHERE id = ?",
        readable(record.request_id), readable(record.error), record.request_file,
        stored_form(record.faults), store_sectors(database, record), record.id);
  }
}

template <class Name, class Value>
std::string object_of(const std::map<Name, Value>& map) {
  rapidjson::StringBuffer text;
  rapidjson::Writer writer(text);
  writer.SetMaxDecimalPlaces(1);
  writer.StartObject();
  for (const auto& [name, value] : map) {
    writer.Key(readable(absl::StrCat(name)).c_str());
    if constexpr (std::is_same_v<Value, double>) {
      writer.Double(value);
    } else {
      writer.String(readable(value).c_str());
    }
  }
  writer.EndObject();
  return text.GetString();
}

template <class Value>
std::map<std::string, Value> map_of(const std::string& text) {
  std::map<std::string, Value> map;
  rapidjson::Document json;
  if (!json.Parse<rapidjson::kParseIterativeFlag>(text.c_str()).IsObject()) return map;
  for (const auto& [name, value] : std::as_const(json).GetObject()) {
    if constexpr (std::is_same_v<Value, double>) {
      if (value.IsNumber()) map[name.GetString()] = value.GetDouble();
    } else if (value.IsString()) {
      map[name.GetString()] = value.GetString();
    }
  }
  return map;
}

}  // namespace

void upgrade_history(Database& database) {
  if (database.run("PRAGMA user_version") == kHistoryVersion) return;
  database.execute("BEGIN IMMEDIATE");
  if (database.run("PRAGMA user_version") == 0) database.execute(kVersion1);
  database.execute(kVersion2);
  migrate_rows_of_version_1(database);
  database.execute("COMMIT");
}

std::optional<double> store_sectors(Database& database, const JobRecord& record) {
  std::set<uint64_t> sectors(record.sectors.begin(), record.sectors.end());
  for (const auto& [sector, cause] : record.faults) sectors.insert(sector);
  if (sectors.size() < 2) return std::nullopt;
  const std::string list = concat(',', absl::StrJoin(sectors, ","), ',');
  database.run("INSERT OR IGNORE INTO sector_lists (list) VALUES (?)", list);
  return database.run("SELECT id FROM sector_lists WHERE list = ?", list);
}

std::string stored_form(const std::map<std::string, double>& times) { return object_of(times); }
std::string stored_form(const Conditions& conditions) { return object_of(conditions); }
std::string stored_form(const SectorFaults& faults) { return object_of(faults); }

std::map<std::string, double> read_times(const std::string& json) { return map_of<double>(json); }
Conditions read_conditions(const std::string& json) { return map_of<std::string>(json); }

SectorFaults read_faults(const std::string& json) {
  SectorFaults faults;
  for (auto& [name, cause] : map_of<std::string>(json)) {
    if (const std::optional<uint64_t> sector = read_decimal(name))
      faults[*sector] = std::move(cause);
  }
  return faults;
}

std::optional<uint64_t> read_decimal(const std::string& text) {
  uint64_t number = 0;
  return absl::SimpleAtoi(text, &number) ? std::optional(number) : std::nullopt;
}

}  // namespace cuzk
