#include "observe/history/history_file.h"

#include <rapidjson/document.h>
#include <rapidjson/writer.h>

#include <utility>

#include "base/log.h"
#include "filecoin/published_keys.h"

namespace cuzk {
namespace {

// The miner and the sector are decimal text, because SQLite's integers have only 63 bits. Most jobs
// share their conditions with many others, so each set of conditions is stored once.
constexpr const char* kTables = R"(
  BEGIN;
  CREATE TABLE conditions (id INTEGER PRIMARY KEY, json TEXT NOT NULL UNIQUE);
  CREATE TABLE jobs (
    id INTEGER PRIMARY KEY, ended REAL NOT NULL, number INTEGER NOT NULL, request_id TEXT NOT NULL,
    miner TEXT, sector TEXT, proof_kind TEXT NOT NULL, circuit_id TEXT, outcome TEXT NOT NULL,
    error TEXT, request_file TEXT, times_ms TEXT NOT NULL, had_company INTEGER NOT NULL,
    conditions INTEGER NOT NULL REFERENCES conditions);
  CREATE INDEX jobs_by_time ON jobs (ended);
  CREATE INDEX jobs_by_circuit ON jobs (circuit_id);
  PRAGMA user_version = 1;
  COMMIT)";

std::optional<std::string> decimal(std::optional<uint64_t> number) {
  return number ? std::optional(std::to_string(*number)) : std::nullopt;
}

template <class Value>
std::string object_of(const std::map<std::string, Value>& map) {
  rapidjson::StringBuffer text;
  rapidjson::Writer writer(text);
  writer.SetMaxDecimalPlaces(1);
  writer.StartObject();
  for (const auto& [name, value] : map) {
    writer.Key(name.c_str());
    if constexpr (std::is_same_v<Value, double>) {
      writer.Double(value);
    } else {
      writer.String(printable(value).c_str());
    }
  }
  writer.EndObject();
  return text.GetString();
}

// Reads what `object_of` has written, and skips values of any other type.
template <class Value, class Stored>
std::map<std::string, Value> map_of(const std::string& text) {
  std::map<std::string, Value> map;
  rapidjson::Document json;
  if (!json.Parse<rapidjson::kParseIterativeFlag>(text.c_str()).IsObject()) return map;
  for (const auto& member : std::as_const(json).GetObject()) {
    if (member.value.Is<Stored>()) map[member.name.GetString()] = member.value.Get<Stored>();
  }
  return map;
}

}  // namespace

HistoryFile::HistoryFile(const std::filesystem::path& path, HistoryBounds bounds)
    : bounds_(bounds), database_(path) {
  const double version = database_.run("PRAGMA user_version");
  require(version <= kVersion, ErrorCode::kIo, path.string(), " has format version ", version,
          ", but this build reads only version ", kVersion);
  // With these, a commit does not wait for the disk, and a power cut loses only the latest jobs.
  database_.execute(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = "
      "4194304");
  if (version == 0) database_.execute(kTables);
}

void HistoryFile::add(const JobRecord& record) {
  const std::string conditions = object_of(record.conditions);
  prune(record.ended);
  database_.run("INSERT OR IGNORE INTO conditions (json) VALUES (?)", conditions);
  database_.run(
      "INSERT INTO jobs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, ''), nullif(?, ''), ?, ?,"
      " (SELECT id FROM conditions WHERE json = ?))",
      record.ended, record.number, printable(record.request_id), decimal(record.miner),
      decimal(record.sector), api_name_of(record.kind),
      record.circuit ? std::optional(name_of(*record.circuit)) : std::nullopt, record.outcome,
      printable(record.error), printable(record.request_file), object_of(record.times_ms),
      record.had_company, conditions);
}

// Finding unused conditions reads the whole table, so this deletes 1% more jobs than the bounds ask
// for, and then seldom has to run.
void HistoryFile::prune(double now) {
  const double pages = database_.run("PRAGMA page_count") - database_.run("PRAGMA freelist_count");
  const bool is_large = pages * database_.run("PRAGMA page_size") > bounds_.bytes;
  const bool is_old =
      database_.run("SELECT 1 FROM jobs WHERE ended < ? LIMIT 1", now - bounds_.seconds) != 0;
  if (!is_large && !is_old) return;
  if (is_old) database_.run("DELETE FROM jobs WHERE ended < ?", now - 0.99 * bounds_.seconds);
  if (is_large) {
    database_.execute(
        "DELETE FROM jobs WHERE id <= (SELECT min(id) + (max(id) - min(id)) / 100 + 1 FROM jobs)");
  }
  database_.execute("DELETE FROM conditions WHERE id NOT IN (SELECT conditions FROM jobs)");
}

std::string HistoryFile::read(const HistoryQuery& query) {
  const auto kind =
      query.kind ? std::optional<std::string>(api_name_of(*query.kind)) : std::nullopt;
  const auto id = query.request_id ? std::optional(printable(*query.request_id)) : std::nullopt;
  Database::Rows rows = database_.query(
      R"(SELECT json_object(
           'ended', strftime('%Y-%m-%dT%H:%M:%fZ', ended, 'unixepoch'), 'number', number,
           'request_id', request_id, 'miner', json(miner), 'sector', json(sector),
           'proof_kind', proof_kind, 'circuit_id', circuit_id, 'outcome', outcome, 'error', error,
           'request_file', request_file, 'times_ms', json(times_ms),
           'had_company', json(iif(had_company, 'true', 'false')), 'conditions', json(c.json))
         FROM jobs CROSS JOIN conditions AS c ON c.id = jobs.conditions
         WHERE (?1 IS NULL OR proof_kind = ?1) AND (?2 IS NULL OR outcome = ?2)
           AND (?3 IS NULL OR request_id = ?3) AND (?4 IS NULL OR miner = ?4)
           AND (?5 IS NULL OR sector = ?5) AND (?6 IS NULL OR ended >= ?6)
           AND (?7 IS NULL OR ended <= ?7)
         ORDER BY jobs.id DESC LIMIT ?8)",
      kind, query.outcome, id, decimal(query.miner), decimal(query.sector), query.since,
      query.until, query.limit);
  std::string json = concat("{\"version\":", kVersion, ",\"jobs\":[");
  for (const char* separator = "\n"; rows.next(); separator = ",\n")
    json += separator + rows.text(0);
  return json + "\n]}\n";
}

std::vector<JobRecord> HistoryFile::latest_proofs(size_t count_of_each) {
  std::vector<JobRecord> proofs;
  for (const PublishedKey& key : published_keys()) {
    Database::Rows rows = database_.query(
        R"(SELECT ended, times_ms, had_company, c.json, number, request_id
           FROM jobs CROSS JOIN conditions AS c ON c.id = jobs.conditions
           WHERE circuit_id = ? AND outcome = 'completed' ORDER BY jobs.id DESC LIMIT ?)",
        name_of(key.id), count_of_each);
    while (rows.next()) {
      proofs.push_back({.ended = rows.number(0),
                        .number = static_cast<JobId>(rows.number(4)),
                        .request_id = rows.text(5),
                        .circuit = key.id,
                        .times_ms = map_of<double, double>(rows.text(1)),
                        .had_company = rows.number(2) != 0,
                        .conditions = map_of<std::string, const char*>(rows.text(3))});
    }
  }
  return {proofs.rbegin(), proofs.rend()};
}

}  // namespace cuzk
