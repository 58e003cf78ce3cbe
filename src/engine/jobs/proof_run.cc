#include "engine/jobs/proof_run.h"

#include <algorithm>
#include <new>
#include <numeric>
#include <set>

#include "circuits/circuits.h"
#include "filecoin/faulty_sectors.h"
#include "groth16/proof.h"

namespace cuzk {
namespace {

// More than the statement that is made of it takes.
uint64_t payload_bytes(const Request& request) {
  uint64_t bytes = request.vanilla_proof.size();
  for (const std::string& element : request.vanilla_proofs) bytes += element.size();
  return bytes;
}

class Run {
 public:
  Run(const RunContext& context, Rank rank, HostBudget::Share& share, std::stop_token stop,
      JobResult& result)
      : context_(context), rank_(rank), share_(share), stop_(std::move(stop)), result_(result) {}

  void prove(Request request) {
    timed(JobStage::kRead, {}, [&] { read(std::move(request)); });
    // Before the key is held: an older job may have to wait until that has been unloaded.
    const Stopwatch waiting;
    if (board_ != nullptr) board_->wait_to_start(rank_.job, stop_);
    behind_older_jobs_ = waiting.elapsed();
    timed(JobStage::kKey, {}, [&] { key_ = context_.keys.acquire(statement_.id, stop_).key; });
    try {
      prove_or_name_the_fault();
    } catch (const Error& error) {
      // So that a file which is put right needs no restart.
      if (error.code() == ErrorCode::kKey) context_.keys.discard(statement_.id);
      throw;
    }
    for (const Partition& partition : partitions_) {
      std::ranges::copy(partition.proof, std::back_inserter(result_.proof));
    }
  }

 private:
  struct Partition {
    std::shared_ptr<const Witness> witness;  // Until its proof has been verified.
    G1 quotient;
    Sums sums;
    size_t quotient_device = 0;
    size_t sums_device = 0;
    Proof proof{};
  };
  using Indices = std::vector<size_t>;
  // It must not use the Run; the function that it returns may.
  using Work =
      std::function<std::function<void(size_t device)>(Backend&, const LoadedKey&, TaskContext&)>;

  // Takes the request, so that its payload is freed before the job starts to wait.
  void read(Request&& request) {
    const Request taken = std::move(request);
    statement_ = read_statement(taken, context_.pool);
    result_.circuit = statement_.id;
    if (board_ != nullptr) board_->mark_read(rank_.job, statement_.id);
    context_.subscriber(JobRead{rank_.job, statement_.id});
    for (const std::string& note : statement_.notes) context_.subscriber(JobNoted{rank_.job, note});
    partitions_.resize(statement_.public_inputs.size());
  }

  // A backend can only say that an outline is bad. The whole witness says where.
  void prove_or_name_the_fault() {
    const bool outline = std::ranges::all_of(context_.backends, [&](const auto& backend) {
      return backend->prefers_outline(*key_->circuit);
    });
    try {
      prove_partitions(outline ? WitnessForm::kOutline : WitnessForm::kWhole);
    } catch (const Error& error) {
      if (!outline || error.code() != ErrorCode::kInvalidInput) throw;
      name_the_fault(error);
      throw;
    }
  }

  void name_the_fault(const Error& found) {
    for (Partition& partition : partitions_) partition.witness.reset();
    share_.drop_witnesses();
    const uint64_t bytes = Witness::bytes_for(*key_->circuit);
    try {
      share_.check_room(bytes);
    } catch (const Error& lack) {
      fail(found.code(), found.what(), ". To name the faulty sectors, ", lack.what());
    }
    share_.add_witnesses(bytes, stop_);
    for (size_t index = 0; index < partitions_.size(); ++index) {
      assign_witness(*key_->circuit, statement_, index, context_.pool, stop_);
    }
  }

  // A device starts on the first witness while the pool makes the others.
  void prove_partitions(WitnessForm form) {
    const uint64_t bytes = partitions_.size() * Witness::bytes_for(*key_->circuit, form);
    share_.check_room(bytes);
    const Stopwatch waiting;
    TaskGroup tasks(context_.dispatcher, rank_, stop_);
    share_.add_witnesses(bytes, stop_);
    const Milliseconds until_admitted = behind_older_jobs_ + waiting.elapsed();
    if (board_ != nullptr) board_->mark_started(rank_.job);
    Indices all(partitions_.size());
    std::iota(all.begin(), all.end(), 0);
    for (const size_t index : all) {
      timed(JobStage::kWitness, index, [&] {
        partitions_[index].witness = std::make_shared<Witness>(
            assign_witness(*key_->circuit, statement_, index, context_.pool, stop_, form));
      });
      submit_quotient(tasks, index, {}, index == 0 ? std::optional(until_admitted) : std::nullopt);
    }
    submit_sums(tasks, all, {});
    if (board_ != nullptr) board_->mark_queued(rank_.job);
    tasks.wait();
    const Indices failed = verify(all);
    if (!failed.empty()) redo(tasks, failed);
  }

  // Only sums that come out differently count against a device.
  void redo(TaskGroup& tasks, const Indices& indices) {
    const std::vector<Partition> before = partitions_;
    for (const size_t index : indices) {
      context_.subscriber(PartitionRedone{rank_.job, index});
      submit_quotient(tasks, index, before[index].quotient_device, {});
    }
    submit_sums(tasks, indices, before[indices[0]].sums_device);
    tasks.wait();
    const std::vector<Partition> again = partitions_;

    // A bad device that had one task in the first try has had the other in the second.
    Indices failed = verify(indices);
    for (const auto& [quotients, sums] : {std::pair(&again, &before), {&before, &again}}) {
      for (const size_t index : failed) {
        partitions_[index].quotient = (*quotients)[index].quotient;
        partitions_[index].sums = (*sums)[index].sums;
      }
      if (!failed.empty()) failed = verify(failed);
    }

    if (const std::optional<std::filesystem::path> changed = key_->altered_file()) {
      context_.keys.discard(statement_.id);
      require(failed.empty(), ErrorCode::kKey, changed->string(), " was changed while in use");
      return;
    }
    std::set<size_t> suspects;
    for (const size_t index : indices) {
      const Partition& right = partitions_[index].witness ? again[index] : partitions_[index];
      for (const Partition* other : {&before[index], &again[index]}) {
        if (!(other->quotient == right.quotient)) suspects.insert(other->quotient_device);
        if (!(other->sums == right.sums)) suspects.insert(other->sums_device);
      }
    }
    for (const size_t device : suspects) context_.dispatcher.count_wrong_result(device);
    if (failed.empty()) return;
    const std::string start = concat("the proof of partition ", failed[0], " does not verify");
    require(suspects.empty(), ErrorCode::kDevice, start,
            ", and its sums came out differently in two tries: a device is making errors");
    fail(ErrorCode::kKey, start, ", with the same sums in two tries: ", key_->params_path.string(),
         key_->prepared_path.empty() ? "" : " or ", key_->prepared_path.string(),
         " is damaged; `cuzk keys check` compares a key with its published digest");
  }

  // `waited` is the job's time in the queue so far, if this is its first task.
  void submit_quotient(TaskGroup& tasks, size_t index, std::optional<size_t> avoid,
                       std::optional<Milliseconds> waited) {
    const auto work = [=, this, witness = partitions_[index].witness, waiting = Stopwatch()](
                          Backend& backend, const LoadedKey& key, TaskContext& context) {
      const Milliseconds for_a_device = waiting.elapsed();
      return [=, this, sum = backend.quotient(key, *witness, context)](size_t device) {
        if (waited) {
          record({rank_.job, JobStage::kQueue}, *waited + for_a_device, {},
                 waiting.elapsed() - for_a_device);
        }
        partitions_[index].quotient = sum;
        partitions_[index].quotient_device = device;
      };
    };
    submit(tasks, JobStage::kQuotient, index, avoid, work);
  }

  void submit_sums(TaskGroup& tasks, const Indices& indices, std::optional<size_t> avoid) {
    const Range variables = {0, key_->circuit->variables()};
    for (const Range batch : split({0, indices.size()}, Backend::kMaxWitnesses)) {
      std::vector<std::shared_ptr<const Witness>> owners(batch.size());
      for (size_t i = 0; i < batch.size(); ++i)
        owners[i] = partitions_[indices[batch.begin + i]].witness;
      const auto work = [=, this](Backend& backend, const LoadedKey& key, TaskContext& context) {
        std::vector<const Witness*> witnesses(owners.size());
        for (size_t i = 0; i < owners.size(); ++i) witnesses[i] = owners[i].get();
        return [=, this, sums = backend.sums(key, witnesses, variables, context)](size_t device) {
          for (size_t i = 0; i < batch.size(); ++i) {
            Partition& partition = partitions_[indices[batch.begin + i]];
            partition.sums = sums.at(i);
            partition.sums_device = device;
          }
        };
      };
      submit(tasks, JobStage::kSums, {}, avoid, work);
    }
  }

  void submit(TaskGroup& tasks, JobStage stage, std::optional<size_t> partition,
              std::optional<size_t> avoid, const Work& work) {
    // Not the lease, so that a stalled task does not keep the key from being loaded again.
    const auto task = [=, this, job = rank_.job, subscriber = context_.subscriber,
                       backends = context_.backends,
                       key = key_->shared_from_this()](size_t device, const std::stop_token& stop) {
      const StageOfJob at{job, stage, partition, device};
      subscriber(StageStarted{at});
      TaskContext context{.stop = stop};
      const Stopwatch stopwatch;
      const auto keep = work(*backends[device], key->on(device), context);
      return [=, this, time = stopwatch.elapsed()] {
        keep(device);
        record(at, time, context.times);
      };
    };
    tasks.submit(task, avoid);
  }

  // Gives those that fail.
  Indices verify(Indices indices) {
    timed(JobStage::kVerify, {}, [&] {
      context_.pool.for_each(indices.size(), [&](size_t i) {
        Partition& partition = partitions_[indices[i]];
        partition.proof = assemble_proof(key_->vk, partition.sums, partition.quotient);
        if (verify_proof(key_->vk, partition.proof, statement_.public_inputs[indices[i]],
                         context_.pool)) {
          partition.witness.reset();  // Here, in parallel, since the answer waits for it.
        }
      });
    });
    std::erase_if(indices, [&](size_t index) { return !partitions_[index].witness; });
    return indices;
  }

  template <class Body>
  void timed(JobStage stage, std::optional<size_t> partition, const Body& body) {
    throw_if_stopped(stop_);
    const StageOfJob at{rank_.job, stage, partition};
    context_.subscriber(StageStarted{at});
    const Stopwatch stopwatch;
    body();
    record(at, stopwatch.elapsed());
  }

  void record(const StageOfJob& at, Milliseconds time, const StageTimes& backend = {},
              Milliseconds ago = {}) {
    const Milliseconds end = context_.since_start.elapsed() - ago;
    context_.subscriber(StageFinished{at, time, backend});
    const std::lock_guard lock(times_mutex_);
    result_.times[at.stage] += time;
    result_.spans.push_back({at.stage, at.partition, at.device, end - time, time, backend});
    for (size_t i = 0; i < kStageNames.size(); ++i) {
      result_.times.backend.by_stage[i] += backend.by_stage[i];
    }
  }

  const RunContext& context_;
  JobBoard* const board_ = context_.board;
  const Rank rank_;
  HostBudget::Share& share_;
  const std::stop_token stop_;
  JobResult& result_;
  std::mutex times_mutex_;
  Milliseconds behind_older_jobs_{};
  Statement statement_;
  std::shared_ptr<const Key> key_;
  std::vector<Partition> partitions_;
};

}  // namespace

JobResult run_proof(const RunContext& context, JobId id, Submission job,
                    const std::stop_token& stop) {
  const Stopwatch stopwatch;
  const Rank rank{job.effective_priority(), id, job.request.kind == ProofKind::kWinning};
  const ThreadPool::Urgency urgency(rank.urgent);
  JobResult result{.id = id, .kind = job.request.kind};
  context.subscriber(JobAccepted{id, job});
  try {
    HostBudget::Share share(context.budget, result.kind, rank, payload_bytes(job.request));
    Run(context, rank, share, stop, result).prove(std::move(job.request));
  } catch (const FaultySectors& error) {
    result.error = error;
    result.faulty_sectors = error.sectors();
  } catch (const Error& error) {
    result.error = error;
  } catch (const std::bad_alloc&) {
    result.error = Error(ErrorCode::kOutOfMemory, "out of host memory");
  } catch (const std::exception& error) {
    result.error = Error(ErrorCode::kInternal, error.what());
  }
  if (result.error) result.proof.clear();
  if (context.board != nullptr) {
    if (!result.error) context.board->wait_to_finish(id, stop);
    if (result.is_cancelled() && context.board->is_closed()) {
      result.error = Error(ErrorCode::kCancelled, "cancelled at the end of daemon.shutdown_grace");
    }
  }
  result.times.total = stopwatch.elapsed();
  context.subscriber(JobFinished{result});
  return result;
}

}  // namespace cuzk
