#include "observe/history/history_file.h"

#include <absl/strings/str_split.h>

#include <cmath>
#include <utility>

#include "base/json_writer.h"
#include "base/readable.h"
#include "engine/crew.h"
#include "filecoin/published_keys.h"
#include "observe/history/history_format.h"

namespace cuzk {
namespace {

// This rises only if a key of the answer is removed or changes its meaning.
constexpr int kAnswerVersion = 1;
// A list of jobs gives this many faulty sectors of each. A single job gives all.
constexpr size_t kFaultsListed = 20;

constexpr const char* kSelect = R"(
  SELECT jobs.id, ended, number, method, request_id, is_repeat, miner, sector, faults, proof_kind,
    circuit_id, outcome, error, request_file, times_ms, had_company, c.json, s.list,
    strftime('%Y-%m-%dT%H:%M:%fZ', ended, 'unixepoch')
  FROM jobs LEFT JOIN conditions AS c ON c.id = jobs.conditions
    LEFT JOIN sector_lists AS s ON s.id = jobs.sectors)";
constexpr int kListColumn = 17;
constexpr int kDateColumn = 18;

std::optional<std::string> decimal(std::optional<uint64_t> number) {
  return number ? std::optional(std::to_string(*number)) : std::nullopt;
}

double start_of_day(double time) {
  constexpr double kDay = 86400;
  return std::floor(time / kDay) * kDay;
}

// Returns nothing for a name that the parser does not know.
template <class Value>
std::optional<Value> named(const std::string& name, Value (*parse)(std::string_view)) {
  std::optional<Value> value;
  if (!name.empty()) failure_of([&] { value = parse(name); });
  return value;
}

// Reads a row of kSelect. A value that makes no sense is taken as unknown.
JobRecord record_in(Database::Rows& row) {
  return {.id = read_decimal(row.text(0)).value_or(0),
          .ended = row.number(1),
          .number = read_decimal(row.text(2)).value_or(0),
          .method = row.text(3),
          .request_id = row.text(4),
          .is_repeat = row.number(5) != 0,
          .miner = read_decimal(row.text(6)),
          .sector = read_decimal(row.text(7)),
          .faults = read_faults(row.text(8)),
          .kind = named(row.text(9), parse_proof_kind),
          .circuit = named(row.text(10), parse_circuit_id),
          .outcome = row.text(11),
          .error = row.text(12),
          .request_file = row.text(13),
          .times_ms = read_times(row.text(14)),
          .had_company = row.number(15) != 0,
          .conditions = read_conditions(row.text(16))};
}

// An empty text stands for a value that is not known.
std::optional<std::string> or_null(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(readable(text));
}

// Reads a row of `sector_lists`. A job of one sector has no such row.
std::vector<uint64_t> sectors_in(const std::string& list, std::optional<uint64_t> only) {
  if (list.empty() && only) return {*only};
  std::vector<uint64_t> sectors;
  for (const absl::string_view text : absl::StrSplit(list, ',')) {
    if (const auto sector = read_decimal(std::string(text))) sectors.push_back(*sector);
  }
  return sectors;
}

std::string job_json(Database::Rows& row, const HistoryQuery& query) {
  const JobRecord job = record_in(row);
  const std::string list = row.text(kListColumn);
  const size_t commas = std::ranges::count(list, ',');
  std::error_code unknown;
  const bool has_file = std::filesystem::exists(job.request_file, unknown);
  JsonLineWriter json;
  size_t faults_seen = 0;
  const auto write_fault = [&](const auto& fault) {
    if (++faults_seen > kFaultsListed && !query.id && fault.first != query.sector) return;
    json.object("sector", fault.first, "cause", or_null(fault.second));
  };
  json.object([&] {
    json.field("id", job.id);
    json.field("ended", or_null(row.text(kDateColumn)));
    json.field("number", job.method.empty() ? std::optional(job.number) : std::nullopt);
    json.field("method", or_null(job.method));
    json.field("request_id", readable(job.request_id));
    json.field("repeat", job.is_repeat);
    json.field("miner", job.miner);
    json.field("sector", job.sector);
    json.field("sector_count", commas > 0 ? commas - 1 : size_t{job.sector.has_value()});
    json.field("faulty_count", job.faults.size());
    json.field("faulty_sectors", json.array(job.faults, write_fault));
    json.field("proof_kind", or_null(job.kind ? api_name_of(*job.kind) : ""));
    json.field("circuit_id", or_null(job.circuit ? name_of(*job.circuit) : ""));
    json.field("outcome", or_null(job.outcome));
    json.field("error", or_null(job.error));
    json.field("request_file", or_null(has_file ? job.request_file : ""));
    json.field("times_ms", RawJson{stored_form(job.times_ms)});
    json.field("had_company", job.had_company);
    json.field("conditions", RawJson{stored_form(job.conditions)});
    if (query.id) json.field("sectors", sectors_in(list, job.sector));
  });
  return json.written();
}

}  // namespace

HistoryFile::HistoryFile(const std::filesystem::path& path, HistoryBounds bounds)
    : bounds_(bounds), database_(path) {
  const double version = database_.run("PRAGMA user_version");
  require(version <= kHistoryVersion, ErrorCode::kIo, path.string(), " has format version ",
          version, ", but this build reads only up to version ", kHistoryVersion);
  // With these, a commit does not wait for the disk, and a power cut loses only the latest jobs.
  database_.execute(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = "
      "4194304");
  upgrade_history(database_);
}

// The latest jobs are still in the journal, which did not move with the file. They are written into
// the moved file now, so that it is whole and a new file does not take them for its own.
bool HistoryFile::has_moved() {
  if (!database_.has_moved()) return false;
  failure_of([this] { database_.execute("PRAGMA wal_checkpoint(TRUNCATE)"); });
  return true;
}

// It writes only if it must, so that a read-only file can still be read.
void HistoryFile::close_unfinished_jobs() {
  const std::string unfinished = outcomes::kUnfinished;
  if (database_.run("SELECT 1 FROM jobs WHERE outcome = ?", unfinished) == 0) return;
  database_.run("UPDATE jobs SET outcome = ?, error = ? WHERE outcome = ?", outcomes::kInterrupted,
                "the daemon ended before it recorded this job's end, as it does when it is killed "
                "or the machine loses power",
                unfinished);
}

void HistoryFile::add(const std::vector<JobRecord>& records) {
  database_.run("BEGIN IMMEDIATE");
  for (const JobRecord& record : records) {
    if (record.outcome != outcomes::kUnfinished) prune(record);  // The job's end makes room.
    insert(record);
  }
  database_.run("COMMIT");
}

void HistoryFile::insert(const JobRecord& record) {
  const std::string conditions = stored_form(record.conditions);
  database_.run("INSERT OR IGNORE INTO conditions (json) VALUES (?)", conditions);
  database_.run(
      R"(INSERT OR REPLACE INTO jobs (id, ended, number, method, request_id, is_repeat, miner,
           sector, sectors, faults, proof_kind, circuit_id, outcome, error, request_file, times_ms,
           had_company, conditions)
         VALUES (nullif(?, 0), ?, ?, nullif(?, ''), ?, ?, ?, ?, ?, nullif(?, '{}'), ?, ?, ?,
           nullif(?, ''), nullif(?, ''), ?, ?, (SELECT id FROM conditions WHERE json = ?)))",
      record.id, record.ended, record.number, readable(record.method), readable(record.request_id),
      record.is_repeat, decimal(record.miner), decimal(record.sector),
      store_sectors(database_, record), stored_form(record.faults),
      record.kind ? api_name_of(*record.kind) : "",
      record.circuit ? std::optional(name_of(*record.circuit)) : std::nullopt, record.outcome,
      readable(record.error), record.request_file, stored_form(record.times_ms), record.had_company,
      conditions);
}

// Conditions and lists of sectors that no job uses any more are deleted too. Finding those reads
// the whole table, so jobs go a day or 1% at a time, and runs are then rare.
void HistoryFile::prune(const JobRecord& next) {
  if (next.outcome == outcomes::kRefused || next.outcome == outcomes::kAbandoned) {
    database_.run(
        "DELETE FROM jobs WHERE id IN"
        " (SELECT id FROM jobs WHERE outcome = ? ORDER BY ended DESC, id DESC LIMIT -1 OFFSET ?)",
        next.outcome, bounds_.calls - 1);
  }
  const bool has_deleted = delete_old_days(next.ended);
  const double pages = database_.run("PRAGMA page_count") - database_.run("PRAGMA freelist_count");
  const bool is_large = pages * database_.run("PRAGMA page_size") > bounds_.bytes;
  if (!is_large && !has_deleted) return;
  if (is_large) {
    database_.execute(
        "DELETE FROM jobs WHERE id IN"
        " (SELECT id FROM jobs ORDER BY ended LIMIT (SELECT count(*) / 100 + 2 FROM jobs))");
  }
  database_.execute(
      "DELETE FROM conditions WHERE id NOT IN (SELECT conditions FROM jobs);"
      "DELETE FROM sector_lists WHERE id NOT IN (SELECT sectors FROM jobs WHERE sectors NOTNULL)");
}

// Returns whether any job was deleted.
bool HistoryFile::delete_old_days(double now) {
  double start = start_of_day(now);
  if (std::exchange(pruned_day_, start) == start) return false;
  for (size_t day = 0; day < bounds_.days; ++day) {
    start = start_of_day(database_.run("SELECT max(ended) FROM jobs WHERE ended < ?", start));
  }
  database_.run("DELETE FROM jobs WHERE ended < ?", start);
  return database_.run("SELECT changes()") > 0;
}

// A filter that is not given is left out of the statement, so that SQLite can use its indexes.
Database::Rows HistoryFile::select(const HistoryQuery& query, uint64_t limit) {
  std::string sql = concat(kSelect, " WHERE 1");
  const auto demand = [&](bool is_given, const char* condition) {
    if (is_given) sql += concat(" AND (", condition, ')');
  };
  demand(query.kind.has_value(), "proof_kind = ?1");
  demand(query.circuit.has_value(), "circuit_id = ?2");
  demand(query.outcome.has_value(), "outcome = ?3");
  demand(!query.outcome && !query.id, "outcome != 'unfinished'");
  demand(query.request_id.has_value(), "request_id = ?4");
  demand(query.miner.has_value(), "miner = ?5");
  demand(query.sector.has_value(),
         "sector = ?6 OR jobs.sectors IN"
         " (SELECT id FROM sector_lists WHERE instr(list, ',' || ?6 || ','))");
  demand(query.since.has_value(), "ended >= ?7");
  demand(query.until.has_value(), "ended <= ?8");
  demand(query.id.has_value(), "jobs.id = ?9");
  demand(query.before.has_value(),
         "(ended, jobs.id) < (SELECT ended, id FROM jobs WHERE id = ?10)");
  sql += " ORDER BY ended DESC, jobs.id DESC LIMIT ?11";
  return database_.query(sql.c_str(), query.kind ? api_name_of(*query.kind) : "",
                         query.circuit ? name_of(*query.circuit) : "", query.outcome,
                         readable(query.request_id.value_or("")), decimal(query.miner),
                         decimal(query.sector), query.since, query.until, query.id, query.before,
                         limit);
}

// Each job has a line of its own, for people who read the answer with grep.
std::string HistoryFile::read(const HistoryQuery& query) {
  Database::Rows rows = select(query, query.limit + 1);
  std::string jobs;
  uint64_t count = 0;
  while (rows.next() && count++ < query.limit)
    jobs += (count > 1 ? ",\n" : "\n") + job_json(rows, query);
  return concat(R"({"version":)", kAnswerVersion, R"(,"jobs":[)", jobs,
                "\n],\"has_more\":", count > query.limit ? "true" : "false", "}\n");
}

std::vector<JobRecord> HistoryFile::latest(size_t proofs_of_each, size_t losses_of_each) {
  std::vector<JobRecord> records;
  const auto take = [&](const HistoryQuery& query, size_t count) {
    for (Database::Rows rows = select(query, count); rows.next();)
      records.push_back(record_in(rows));
  };
  for (const PublishedKey& key : published_keys()) {
    take({.circuit = key.id, .outcome = outcomes::kCompleted}, proofs_of_each);
  }
  for (const char* outcome : {outcomes::kFailed, outcomes::kInterrupted, outcomes::kSkipped,
                              outcomes::kRefused, outcomes::kAbandoned}) {
    take({.outcome = outcome}, losses_of_each);
  }
  std::ranges::sort(records, {}, [](const JobRecord& one) { return std::pair(one.ended, one.id); });
  return records;
}

}  // namespace cuzk
