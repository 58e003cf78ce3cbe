#include "prover/proof_run.h"

#include <algorithm>
#include <numeric>

#include "circuits/circuits.h"

namespace cuzk {
namespace {

// The sums go before every quotient but the first. Each later quotient then completes a partition,
// which is verified while the device goes on, and only the last is verified with the device idle.
constexpr uint32_t kFirstSumsOrder = 1;
constexpr uint32_t kLaterQuotientsOrder = 1000;

// A proof of several partitions has enough tasks for several devices as it is. A WindowPoSt's sums
// take between two and three times as long as its quotient, so two or three ranges make tasks of
// about equal length, and their number is chosen to divide evenly among the devices. Each range
// costs another upload of the witness, so more of them would gain nothing.
std::vector<Range> ranges_for(size_t variables, size_t partitions, size_t devices) {
  if (partitions > 1 || devices < 2) return {{0, variables}};
  return split({0, variables}, divide_up(variables, devices == 3 ? 2 : 3));
}

std::optional<Proof> verified_proof(const ProvingKey& key, const Sums& total,
                                    const std::optional<G1Affine>& sum_of_inputs) {
  const Proof proof = assemble_proof(key.vk, total, G1());
  if (!verify_proof(key.vk, proof, sum_of_inputs)) return std::nullopt;
  return proof;
}

// Decides about a run in which some partitions were redone. `unproved` still do not verify.
ProofRun::Ending verdict(const ProvingKey& key, const std::vector<size_t>& unproved,
                         std::set<size_t> suspects, std::set<size_t> holders) {
  ProofRun::Ending ending;
  if (const std::optional<std::filesystem::path> changed = key.file->altered_file()) {
    ending.key_is_suspect = true;
    if (unproved.empty()) return ending;
    ending.error = Error(ErrorCode::kKey, changed->string() + " was changed while in use");
    return ending;
  }
  ending.suspects = std::move(suspects);
  if (unproved.empty()) return ending;
  const std::string start = concat("the proof of partition ", unproved[0], " does not verify");
  ending.key_is_suspect = ending.suspects.empty();
  ending.holders = std::move(holders);
  ending.error =
      ending.key_is_suspect
          ? Error(ErrorCode::kKey,
                  concat(start, ", with the same sums in two tries: ", key.params_path.string(),
                         key.prepared_path.empty() ? "" : " or ", key.prepared_path.string(),
                         " is damaged; `cuzk keys check` compares a key with its published digest"))
          : Error(
                ErrorCode::kDevice,
                start +
                    ", and its sums came out differently in two tries: a device is making errors");
  return ending;
}

}  // namespace

ProofRun::ProofRun(std::shared_ptr<const Statement> statement,
                   std::shared_ptr<const ProvingKey> key, WitnessForm form, size_t devices)
    : statement_(std::move(statement)),
      key_(std::move(key)),
      form_(form),
      devices_(std::max<size_t>(devices, 1)),
      partitions_(statement_->public_inputs.size()),
      ranges_(ranges_for(key_->file->circuit().variables(), partitions_.size(), devices)) {
  for (Partition& partition : partitions_) partition.shares.resize(1 + ranges_.size());
  add_witness(0);
}

// One at a time, each on the whole pool, so that the first reaches a device as early as it can.
void ProofRun::add_witness(size_t index) {
  const auto work = [index, statement = statement_, key = key_,
                     form = form_](const StepTools& tools) -> Commit {
    const auto witness = std::make_shared<const Witness>(assign_witness(
        key->file->circuit(), *statement, index, tools.pool, tools.context.stop, form));
    return [index, witness](ProofRun& run) {
      run.partitions_[index].witness = witness;
      run.add_quotient(index);
      if (++run.witnesses_made_ < run.partitions_.size()) return run.add_witness(index + 1);
      Indices all(run.partitions_.size());
      std::iota(all.begin(), all.end(), 0);
      run.add_sums(all);
      run.add_inputs(all);
    };
  };
  ready_.push_back({StepKind::kWitness, work, index});
}

void ProofRun::add_quotient(size_t index) {
  const Partition& partition = partitions_[index];
  const auto work = [index, witness = partition.witness](const StepTools& tools) -> Commit {
    const TaskShare share{{.l = tools.backend->quotient(*tools.key, *witness, tools.context)},
                          tools.device};
    return [index, share](ProofRun& run) {
      run.partitions_[index].shares[0] = share;
      run.finish_task({index});
    };
  };
  Step step{StepKind::kQuotient, work, index};
  if (index > 0) step.order = kLaterQuotientsOrder + index;
  if (partition.first_try) step.first_device = partition.first_try->at(0).device;
  ready_.push_back(std::move(step));
  ++tasks_;
}

void ProofRun::add_sums(const Indices& indices) {
  for (const Range batch : split({0, indices.size()}, Backend::kMaxWitnesses)) {
    for (size_t range = 0; range < ranges_.size(); ++range) {
      add_sums_of_range({&indices[batch.begin], indices.data() + batch.end}, range);
    }
  }
}

void ProofRun::add_sums_of_range(const Indices& batch, size_t range) {
  std::vector<std::shared_ptr<const Witness>> owners;
  for (const size_t index : batch) owners.push_back(partitions_[index].witness);
  const size_t share = 1 + range;
  const auto work = [batch, owners, share,
                     variables = ranges_[range]](const StepTools& tools) -> Commit {
    std::vector<const Witness*> witnesses(owners.size());
    for (size_t i = 0; i < owners.size(); ++i) witnesses[i] = owners[i].get();
    return [batch, share, device = tools.device,
            sums = tools.backend->sums(*tools.key, witnesses, variables, tools.context)](
               ProofRun& run) {
      for (size_t i = 0; i < batch.size(); ++i) {
        run.partitions_[batch[i]].shares[share] = {sums.at(i), device};
      }
      run.finish_task(batch);
    };
  };
  Step step{StepKind::kSums, work};
  step.order = kFirstSumsOrder + batch[0] * ranges_.size() + range;
  if (const auto& first_try = partitions_[batch[0]].first_try) {
    step.first_device = first_try->at(share).device;
  }
  ready_.push_back(std::move(step));
  ++tasks_;
}

// This step has as long as the tasks take, so it keeps to one thread and leaves the other cores to
// the devices' uploads.
void ProofRun::add_inputs(const Indices& all) {
  const auto work = [all, statement = statement_,
                     key = key_](const StepTools& /*tools*/) -> Commit {
    ThreadPool one_thread(1);
    std::vector<std::optional<G1Affine>> sums;
    for (const std::vector<Fr>& inputs : statement->public_inputs) {
      sums.push_back(sum_public_inputs(key->vk, inputs, one_thread));
    }
    return [all, sums](ProofRun& run) {
      for (const size_t index : all) run.partitions_[index].sum_of_inputs = sums[index];
      run.count_result(all);
    };
  };
  ready_.push_back({StepKind::kInputs, work});
}

void ProofRun::finish_task(const Indices& indices) {
  --tasks_;
  if (redone_.empty()) return count_result(indices);
  if (tasks_ == 0) add_judge();
}

void ProofRun::count_result(const Indices& indices) {
  Indices complete;
  for (const size_t index : indices) {
    Partition& partition = partitions_[index];
    if (++partition.results_received == partition.shares.size() + 1) complete.push_back(index);
  }
  if (!complete.empty()) add_verify(complete);
}

// The step takes the partitions with their witnesses. Those that verify are thus freed when the
// step is destroyed, after its commit, and the answer does not wait for that.
void ProofRun::add_verify(const Indices& indices) {
  const auto taken = std::make_shared<std::vector<Partition>>();
  for (const size_t index : indices) taken->push_back(std::move(partitions_[index]));
  const auto work = [indices, taken, key = key_](const StepTools& tools) -> Commit {
    tools.pool.for_each(indices.size(), [&](size_t i) {
      Partition& partition = taken->at(i);
      partition.proof = verified_proof(*key, total_of(partition.shares), partition.sum_of_inputs);
    });
    return [indices, taken](ProofRun& run) {
      for (size_t i = 0; i < indices.size(); ++i) {
        Partition& partition = run.partitions_[indices[i]] = taken->at(i);
        if (partition.proof) partition.witness.reset();
      }
      run.verified_ += indices.size();
      if (run.verified_ == run.partitions_.size()) run.finish_first_try();
    };
  };
  ready_.push_back({StepKind::kVerify, work});
}

void ProofRun::finish_first_try() {
  for (size_t index = 0; index < partitions_.size(); ++index) {
    if (partitions_[index].proof) continue;
    partitions_[index].first_try = partitions_[index].shares;
    redone_.push_back(index);
    add_quotient(index);
  }
  if (redone_.empty()) return end({});
  add_sums(redone_);
}

void ProofRun::add_judge() {
  const auto work = [indices = redone_, before = partitions_,
                     key = key_](const StepTools& /*tools*/) -> Commit {
    std::vector<std::optional<Proof>> proofs(before.size());
    Indices unproved;
    std::set<size_t> suspects;
    std::set<size_t> holders;
    for (const size_t index : indices) {
      Blame blame = assign_blame(*before[index].first_try, before[index].shares, [&](auto& mix) {
        proofs[index] = verified_proof(*key, mix, before[index].sum_of_inputs);
        return proofs[index].has_value();
      });
      if (!blame.is_proved) unproved.push_back(index);
      suspects.merge(blame.suspects);
      holders.merge(blame.holders);
    }
    return [indices, proofs, ending = verdict(*key, unproved, suspects, holders)](ProofRun& run) {
      for (const size_t index : indices) run.partitions_[index].proof = proofs[index];
      run.end(ending);
    };
  };
  ready_.push_back({StepKind::kVerify, work});
}

void ProofRun::end(Ending ending) {
  for (size_t index = 0; index < partitions_.size() && !ending.error; ++index) {
    std::ranges::copy(partitions_[index].proof.value(), std::back_inserter(ending.proof));
  }
  ending_ = std::move(ending);
}

}  // namespace cuzk
