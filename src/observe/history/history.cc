#include "observe/history/history.h"

#include "base/log.h"
#include "base/readable.h"
#include "observe/history/history_file.h"
#include "prover/statement_bytes.h"

namespace cuzk {
namespace {

// A queued request takes about this much besides its vanilla proofs.
constexpr uint64_t kBytesOfARequest = 16 << 10;
constexpr size_t kProofsRecalled = 1000;
constexpr size_t kLossesRecalled = 20;
// A disk that damages every new file must not fill up with them.
constexpr int kDamagedFilesKept = 9;

// The names under which damaged histories are set aside, in the order in which they are used.
std::vector<std::string> names_aside(const std::filesystem::path& history) {
  const std::string first = absolute(history).string() + ".damaged";
  std::vector<std::string> names = {first};
  for (int i = 2; i <= kDamagedFilesKept; ++i) names.push_back(concat(first, '.', i));
  return names;
}

bool is_there(const std::string& name) {
  std::error_code unknown;
  return std::filesystem::exists(name, unknown);
}

// The journal goes with the file, since it holds the latest jobs. Returns the new name.
std::string set_aside(const std::filesystem::path& history) {
  const std::vector<std::string> names = names_aside(history);
  const std::string& aside = *std::find_if_not(names.begin(), names.end() - 1, is_there);
  const std::string journal = history.string() + "-wal";
  std::filesystem::remove(aside + "-wal");
  if (is_there(journal)) std::filesystem::rename(journal, aside + "-wal");
  std::filesystem::rename(history, aside);
  std::filesystem::remove(history.string() + "-shm");
  return aside;
}

}  // namespace

History::History(Recaller on_recall) : on_recall_(std::move(on_recall)) {}

History::~History() = default;

void History::flush(Milliseconds timeout) {
  const auto done = std::make_shared<std::promise<void>>();
  const std::future<void> future = done->get_future();
  thread_.post([done] { done->set_value(); });
  future.wait_for(timeout);
}

void History::keep_in(const std::filesystem::path& folder, RequestWriter write_request,
                      uint64_t least_free_bytes) {
  path_ = folder / "history.db";
  write_request_ = write_request;
  requests_ = std::make_unique<FailedRequests>(folder / "failed", least_free_bytes);
  status_ = {.is_wanted = true};
  post(queries_, 0, [this] {
    spare_bytes_ = requests_->spare_bytes();
    const auto failure = failure_of([this] { with_file([this](auto& file) { recall(file); }); });
    if (failure) set_problem(failure->what());
  });
}

void History::keep_nothing(const std::string& why) {
  const std::lock_guard lock(mutex_);
  status_ = {.problem = why, .is_wanted = true};
}

bool History::post(Room& room, uint64_t size, std::function<void()> work) {
  if (room.taken.fetch_add(size) + size > room.most) {
    room.taken -= size;
    return false;
  }
  thread_.post([&room, size, own = std::move(work)] {
    failure_of(own);
    room.taken -= size;
  });
  return true;
}

std::string History::add(JobRecord record, std::shared_ptr<const Request> request) {
  if (request && requests_) record.request_file = requests_->path_for(*request);
  const bool is_promised = !record.request_file.empty() && keep(record, std::move(request));
  std::string promised_file = is_promised ? record.request_file : "";
  Room& room = record.outcome == outcomes::kUnfinished ? arrivals_
               : record.method.empty()                 ? records_
                                                       : calls_;
  // A record with many sectors counts as several, but never so many that it could not be queued.
  const uint64_t size = std::min<uint64_t>(
      room.most / 4, 1 + record.faults.size() / 64 + record.sectors.size() / 1024);
  const std::lock_guard lock(mutex_);
  if (post(room, size, [this] { store_those_waiting(); })) {
    waiting_.push_back(std::move(record));
  } else if (&room == &records_ && !path_.empty()) {
    ++status_.jobs_not_stored;
  }
  return promised_file;
}

// A commit costs more than a record, so the records that have piled up share one.
void History::store_those_waiting() {
  std::unique_lock lock(mutex_);
  const std::vector<JobRecord> records = std::exchange(waiting_, {});
  lock.unlock();
  for (const JobRecord& record : records) watch(record, /*logs=*/true);
  if (path_.empty() || records.empty()) return;
  spare_bytes_ = requests_->spare_bytes();
  const auto failure = failure_of([&] { with_file([&](auto& file) { file.add(records); }); });
  set_problem(failure ? std::optional<std::string>(failure->what()) : std::nullopt);
  if (!failure) return;
  lock.lock();
  status_.jobs_not_stored += std::ranges::count_if(records, [](const JobRecord& record) {
    return record.method.empty() && record.outcome != outcomes::kUnfinished;
  });
}

bool History::keep(const JobRecord& record, std::shared_ptr<const Request> request) {
  const uint64_t bytes = payload_bytes(*request);
  // If the disk was full when it was last measured, the job's own line in the log names no file.
  // Writing is still tried, and a later line names the file if that works.
  const bool is_promised = bytes < spare_bytes_;
  const std::string id = (record.is_repeat ? "" : "repeat-of-") + readable(record.request_id);
  auto work = [=, this, job = record.number, path = record.request_file, own = std::move(request)] {
    const auto write = [&](int descriptor) { return write_request_(*own, id, descriptor); };
    if (const auto failure = failure_of([&] { requests_->keep(path, bytes, write); })) {
      return log_at(LogLevel::kWarn, "the request of job ", job, " is not kept: ", failure->what());
    }
    if (!is_promised) log_at(LogLevel::kInfo, "the request of job ", job, " is kept in ", path);
  };
  if (post(request_bytes_, bytes + kBytesOfARequest, std::move(work))) return is_promised;
  log_at(LogLevel::kWarn, "the request of job ", record.number, " is not kept: more than ",
         format_bytes(request_bytes_.most), " of requests would be waiting for the disk");
  return false;
}

void History::read(std::string_view query, const Reply<std::string>& reply) {
  const std::optional<Error> refusal = failure_of([&] {
    auto work = [this, reply, parsed = HistoryQuery::parse(query, unix_time())] {
      std::string json;
      const auto read = [&](HistoryFile& file) { json = file.read(parsed); };
      if (const auto failure = failure_of([&] { with_file(read); })) return reply(*failure);
      reply(std::move(json));
    };
    require(!path_.empty(), ErrorCode::kNotFound,
            "the daemon keeps no history: ", status().problem.value_or(""));
    require(post(queries_, 1, std::move(work)), ErrorCode::kBusy,
            "the history's disk is too slow, or too many are reading it");
  });
  if (refusal) reply(*refusal);
}

HistoryStatus History::status() {
  const std::lock_guard lock(mutex_);
  HistoryStatus status = status_;
  if (status.damaged_file) post(looks_, 1, [this] { look_for_damaged_file(); });
  // A detector learns the time only from its circuit's next proof, which may never come.
  std::erase_if(status.slowdowns, [now = unix_time()](const auto& entry) {
    return entry.second.has_become_usual(now);
  });
  return status;
}

// After any failure the file is opened anew, so the history goes on once its disk is put right.
void History::with_file(const std::function<void(HistoryFile&)>& use) {
  if (file_ && file_->has_moved()) {
    file_.reset();
    log_at(LogLevel::kWarn, path_.string(), " has been removed or replaced, so it is opened anew");
  }
  const auto attempt = [&] {
    std::error_code ignored;  // Opening the file reports it.
    if (!file_) create_directories(path_.parent_path(), ignored);
    auto file = file_ ? std::move(file_) : std::make_unique<HistoryFile>(path_);
    if (!has_closed_unfinished_jobs_) file->close_unfinished_jobs();
    has_closed_unfinished_jobs_ = true;
    use(*file);
    file_ = std::move(file);
  };
  try {
    attempt();
  } catch (const DamagedDatabase& error) {
    const std::string aside = set_aside(path_);
    log_at(LogLevel::kWarn, error.what(), "; it is now ", aside, ", and a new history begins");
    look_for_damaged_file();
    attempt();
  }
}

void History::look_for_damaged_file() {
  const std::vector<std::string> names = names_aside(path_);
  const auto found = std::ranges::find_if(names, is_there);
  const std::lock_guard lock(mutex_);
  status_.damaged_file = found != names.end() ? std::optional(*found) : std::nullopt;
}

// Earlier daemons' proofs are what shows that a new build or a new setting is slower.
void History::recall(HistoryFile& file) {
  look_for_damaged_file();
  const std::vector<JobRecord> records = file.latest(kProofsRecalled, kLossesRecalled);
  if (on_recall_) on_recall_(records);
  for (const JobRecord& record : records) watch(record, /*logs=*/false);
  for (const auto& [circuit, slowdown] : status().slowdowns) {
    log_at(LogLevel::kWarn, "before this start, proofs of ", name_of(circuit), " had become ",
           slowdown.text());
  }
}

void History::watch(const JobRecord& proof, bool logs) {
  using News = SlowdownDetector::News;
  if (proof.outcome != outcomes::kCompleted || !proof.circuit || proof.is_repeat) return;
  SlowdownDetector& detector = detectors_[*proof.circuit];
  const News news = detector.add({.ended = proof.ended,
                                  .times_ms = proof.times_ms,
                                  .had_company = proof.had_company,
                                  .conditions = proof.conditions});
  const std::optional<Trend> trend = detector.trend();
  {
    const std::lock_guard lock(mutex_);
    status_.slowdowns.erase(*proof.circuit);
    if (detector.slowdown()) status_.slowdowns[*proof.circuit] = *detector.slowdown();
    status_.trends.erase(*proof.circuit);
    if (trend) status_.trends[*proof.circuit] = *trend;
  }
  if (!logs || news == News::kNone) return;
  const std::string subject = "proofs of " + name_of(*proof.circuit);
  if (news == News::kSlower) {
    log_at(LogLevel::kWarn, subject, " have become ", detector.slowdown()->text());
  } else if (news == News::kRecovered) {
    log_at(LogLevel::kInfo, subject, " take their usual time again");
  } else {
    log_at(LogLevel::kWarn, subject, " have been slower for a day, which now counts as usual");
  }
}

void History::set_problem(const std::optional<std::string>& problem) {
  const std::lock_guard lock(mutex_);
  if (problem && !status_.problem) log_at(LogLevel::kWarn, "no history is kept: ", *problem);
  if (!problem && status_.problem) log_at(LogLevel::kInfo, "the history is kept again");
  status_.problem = problem;
}

}  // namespace cuzk
