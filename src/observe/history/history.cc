#include "observe/history/history.h"

#include "base/log.h"
#include "observe/history/history_file.h"
#include "prover/statement_bytes.h"

namespace cuzk {
namespace {

// A queued request takes about this much besides its vanilla proofs.
constexpr uint64_t kBytesOfARequest = 16 << 10;
constexpr size_t kProofsRecalled = 1000;

}  // namespace

double unix_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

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
  status_.problem.reset();
  post(queries_, 0, [this] {
    spare_bytes_ = requests_->spare_bytes();
    const auto failure = failure_of([this] { with_file([this](auto& file) { recall(file); }); });
    if (failure) set_problem(failure->what());
  });
}

void History::keep_nothing(const std::string& why) {
  const std::lock_guard lock(mutex_);
  status_.problem = why;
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
  std::string request_file = request && requests_ ? keep(record, std::move(request)) : "";
  const bool is_queued = post(records_, 1, [this, own = std::move(record)]() mutable {
    if (own.outcome == "completed" && own.circuit) watch(own, /*logs=*/true);
    if (path_.empty()) return;
    if (last_kept_ && last_kept_->first == own.number) own.request_file = last_kept_->second;
    spare_bytes_ = requests_->spare_bytes();
    const auto failure = failure_of([&] { with_file([&](HistoryFile& file) { file.add(own); }); });
    set_problem(failure ? std::optional<std::string>(failure->what()) : std::nullopt);
    const std::lock_guard lock(mutex_);
    if (failure) ++status_.jobs_not_stored;
  });
  const std::lock_guard lock(mutex_);
  if (!is_queued && !path_.empty()) ++status_.jobs_not_stored;
  return request_file;
}

std::string History::keep(const JobRecord& record, std::shared_ptr<const Request> request) {
  const std::string path = requests_->path_for(record.ended, record.number, record.kind);
  const uint64_t bytes = payload_bytes(*request);
  // The disk is tried even if it was last seen full, but then the file is named only afterwards.
  const bool is_promised = bytes < spare_bytes_;
  auto work = [=, this, job = record.number, id = record.request_id, own = std::move(request)] {
    const auto write = [&](int descriptor) { return write_request_(*own, id, descriptor); };
    if (const auto failure = failure_of([&] { requests_->keep(path, bytes, write); })) {
      return log_at(LogLevel::kWarn, "the request of job ", job, " is not kept: ", failure->what());
    }
    last_kept_ = {job, path};
    if (!is_promised) log_at(LogLevel::kInfo, "the request of job ", job, " is kept in ", path);
  };
  if (post(request_bytes_, bytes + kBytesOfARequest, std::move(work)))
    return is_promised ? path : "";
  log_at(LogLevel::kWarn, "the request of job ", record.number, " is not kept: more than ",
         format_bytes(request_bytes_.most), " of requests would be waiting for the disk");
  return "";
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
  // A detector learns the time only from its circuit's next proof, which may never come.
  std::erase_if(status.slowdowns, [now = unix_time()](const auto& entry) {
    return entry.second.has_become_usual(now);
  });
  return status;
}

// After any failure the file is opened anew, so the history goes on once its disk is put right.
void History::with_file(const std::function<void(HistoryFile&)>& use) {
  const auto attempt = [&] {
    auto file = file_ ? std::move(file_) : std::make_unique<HistoryFile>(path_);
    use(*file);
    file_ = std::move(file);
  };
  try {
    attempt();
  } catch (const DamagedDatabase& error) {
    const std::string aside = path_.string() + ".damaged";
    std::filesystem::rename(path_, aside);
    for (const char* suffix : {"-wal", "-shm"}) std::filesystem::remove(path_.string() + suffix);
    log_at(LogLevel::kWarn, error.what(), "; it is now ", aside, ", and a new history begins");
    attempt();
  }
}

// Earlier daemons' proofs are what shows that a new build or a new setting is slower.
void History::recall(HistoryFile& file) {
  const std::vector<JobRecord> proofs = file.latest_proofs(kProofsRecalled);
  if (on_recall_) on_recall_(proofs);
  for (const JobRecord& proof : proofs) watch(proof, /*logs=*/false);
  for (const auto& [circuit, slowdown] : status().slowdowns) {
    log_at(LogLevel::kWarn, "before this start, proofs of ", name_of(circuit), " had become ",
           slowdown.text());
  }
}

void History::watch(const JobRecord& proof, bool logs) {
  using News = SlowdownDetector::News;
  SlowdownDetector& detector = detectors_[*proof.circuit];
  const News news = detector.add(proof);
  {
    const std::lock_guard lock(mutex_);
    status_.slowdowns.erase(*proof.circuit);
    if (detector.slowdown()) status_.slowdowns[*proof.circuit] = *detector.slowdown();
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
