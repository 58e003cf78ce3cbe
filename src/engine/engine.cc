#include "engine/engine.h"

#include <algorithm>
#include <new>

#include "circuits/circuits.h"
#include "groth16/proof.h"

namespace cuzk {

// One job on its way: request, statement, a witness for each partition, sums, proofs.
class Engine::Run {
 public:
  Run(Engine& engine, Priority priority, std::stop_token stop, JobResult& result)
      : engine_(engine), rank_{priority, result.id}, stop_(std::move(stop)), result_(result) {}

  void prove(Request request) {
    timed(JobStage::kRead, {}, [&] { read(std::move(request)); });
    timed(JobStage::kKey, {}, [&] { key_ = engine_.keys_.acquire(statement_.id, stop_).key; });
    compute_sums_or_name_the_fault();
    timed(JobStage::kVerify, {}, [&] { result_.proof = verified_proofs(); });
  }

 private:
  struct Partition {
    Witness witness;
    G1 quotient;
    Sums sums;
  };
  using Work = std::function<void(Backend&, const LoadedKey&, TaskContext&)>;

  // Takes the request, so that its payload is freed before the job starts to wait.
  void read(Request&& request) {
    const Request taken = std::move(request);
    statement_ = read_statement(taken, engine_.pool_);
    result_.circuit = statement_.id;
    for (const std::string& note : statement_.notes) engine_.subscriber_(JobNoted{rank_.job, note});
    partitions_.resize(statement_.public_inputs.size());
  }

  // A backend can only say that an outline is bad. The whole witness says where.
  void compute_sums_or_name_the_fault() {
    const bool outline = std::ranges::all_of(engine_.backends_, [&](const auto& backend) {
      return backend->prefers_outline(*key_->circuit);
    });
    try {
      compute_sums(outline ? WitnessForm::kOutline : WitnessForm::kWhole);
    } catch (const Error& error) {
      if (!outline || error.code() != ErrorCode::kInvalidInput) throw;
      for (size_t index = 0; index < partitions_.size(); ++index) {
        assign_witness(*key_->circuit, statement_, index, engine_.pool_, stop_);
      }
      throw;
    }
  }

  // A device starts on the first witness while the pool makes the others.
  void compute_sums(WitnessForm form) {
    const Stopwatch waiting;
    TaskGroup tasks(engine_.dispatcher_, rank_, stop_);
    const Milliseconds until_admitted = waiting.elapsed();
    for (size_t index = 0; index < partitions_.size(); ++index) {
      timed(JobStage::kWitness, index, [&] {
        partitions_[index].witness =
            assign_witness(*key_->circuit, statement_, index, engine_.pool_, stop_, form);
      });
      submit_quotient(tasks, index, until_admitted);
    }
    for (const Range batch : split({0, partitions_.size()}, Backend::kMaxWitnesses)) {
      submit_sums(tasks, batch);
    }
    tasks.wait();
  }

  void submit_quotient(TaskGroup& tasks, size_t index, Milliseconds until_admitted) {
    const Stopwatch waiting;
    submit(tasks, JobStage::kQuotient, index,
           [=, this](Backend& backend, const LoadedKey& key, TaskContext& context) {
             if (index == 0) record(JobStage::kQueue, {}, until_admitted + waiting.elapsed());
             Partition& partition = partitions_[index];
             partition.quotient = backend.quotient(key, partition.witness, context);
           });
  }

  void submit_sums(TaskGroup& tasks, Range batch) {
    submit(tasks, JobStage::kSums, {},
           [=, this](Backend& backend, const LoadedKey& key, TaskContext& context) {
             std::vector<const Witness*> witnesses;
             for (size_t i = batch.begin; i < batch.end; ++i) {
               witnesses.push_back(&partitions_[i].witness);
             }
             const std::vector<Sums> sums =
                 backend.sums(key, witnesses, {0, key_->circuit->variables()}, context);
             for (size_t i = 0; i < batch.size(); ++i) {
               partitions_[batch.begin + i].sums = sums.at(i);
             }
           });
  }

  void submit(TaskGroup& tasks, JobStage stage, std::optional<size_t> partition, Work work) {
    tasks.submit([=, this, work = std::move(work)](size_t device, const std::stop_token& stop) {
      TaskContext context{.stop = stop};
      const Stopwatch stopwatch;
      work(*engine_.backends_[device], *key_->on_device[device], context);
      record(stage, partition, stopwatch.elapsed(), context.times);
    });
  }

  Bytes verified_proofs() {
    Bytes proofs(partitions_.size() * sizeof(Proof));
    engine_.pool_.for_each(partitions_.size(), [&](size_t index) {
      Partition& partition = partitions_[index];
      partition.witness = {};  // Freed here, in parallel, since the answer waits for it.
      const Proof proof = assemble_proof(key_->vk, partition.sums, partition.quotient);
      require(verify_proof(key_->vk, proof, statement_.public_inputs[index], engine_.pool_),
              ErrorCode::kInternal, "the proof of partition ", index, " does not verify: either ",
              key_->params_path.string(), key_->prepared_path.empty() ? "" : " or ",
              key_->prepared_path.string(), " is damaged or the device made an error");
      std::copy(proof.begin(), proof.end(), &proofs[index * sizeof(Proof)]);
    });
    return proofs;
  }

  template <class Body>
  void timed(JobStage stage, std::optional<size_t> partition, const Body& body) {
    throw_if_stopped(stop_);
    const Stopwatch stopwatch;
    body();
    record(stage, partition, stopwatch.elapsed());
  }

  void record(JobStage stage, std::optional<size_t> partition, Milliseconds time,
              const StageTimes& backend = {}) {
    engine_.subscriber_(StageFinished{rank_.job, stage, partition, time});
    const std::lock_guard lock(times_mutex_);
    result_.times[stage] += time;
    for (size_t i = 0; i < kStageNames.size(); ++i) {
      result_.times.backend.by_stage[i] += backend.by_stage[i];
    }
  }

  Engine& engine_;
  const Rank rank_;
  const std::stop_token stop_;
  JobResult& result_;
  std::mutex times_mutex_;
  Statement statement_;
  std::shared_ptr<const Key> key_;
  std::vector<Partition> partitions_;
};

Engine::Engine(KeyOptions keys, std::vector<std::unique_ptr<Backend>> backends, ThreadPool& pool,
               Subscriber subscriber)
    : backends_(std::move(backends)),
      pool_(pool),
      subscriber_(std::move(subscriber)),
      keys_(std::move(keys), backends_, subscriber_),
      dispatcher_(backends_.size()) {
  require(!backends_.empty(), ErrorCode::kInternal, "the engine needs a backend");
}

JobResult Engine::prove(Job job, const std::stop_token& stop) {
  const Stopwatch stopwatch;
  JobResult result{.id = ++last_id_};
  subscriber_(JobAccepted{result.id, job});
  try {
    Run(*this, job.priority, stop, result).prove(std::move(job.request));
  } catch (const Error& error) {
    result.error = error;
  } catch (const std::bad_alloc&) {
    result.error = Error(ErrorCode::kOutOfMemory, "out of host memory");
  } catch (const std::exception& error) {
    result.error = Error(ErrorCode::kInternal, error.what());
  }
  result.times.total = stopwatch.elapsed();
  subscriber_(JobFinished{result});
  return result;
}

bool Engine::preload(CircuitId id, const std::stop_token& stop) {
  return keys_.acquire(id, stop).was_loaded;
}

}  // namespace cuzk
