// The steps of one proof, from a statement to verified proofs. It says which steps are ready and
// takes in their results. Whoever owns it decides where and when they run.
//
//                                         +--> inputs ------+
//   witness 0 -> witness 1 -> ... -> last witness -> sums --+-> verify (-> redo -> judge)
//       |            |                    |                 |
//   quotient 0   quotient 1          last quotient ---------+
#pragma once

#include <filesystem>
#include <utility>

#include "base/error.h"
#include "filecoin/statement.h"
#include "groth16/proof.h"
#include "prover/blame.h"
#include "r1cs/witness.h"

namespace cuzk {

// The host's part of a key. The points are on the devices.
struct ProvingKey {
  std::shared_ptr<const KeyFile> file;
  VerifyingKey vk;
  std::filesystem::path params_path;
  std::filesystem::path prepared_path;  // Empty unless a prepared file is in use.
};

// What a step works with. The last three are set only for a task, which is a step on a device.
struct StepTools {
  ThreadPool& pool;
  TaskContext& context;
  Backend* backend = nullptr;
  const LoadedKey* key = nullptr;
  size_t device = 0;
};

class ProofRun {
 public:
  // kInputs sums the public inputs for the verifier, while the devices work.
  enum class StepKind : uint8_t { kWitness, kQuotient, kSums, kVerify, kInputs };

  // Puts a step's result into the run.
  using Commit = std::function<void(ProofRun&)>;

  struct Step {
    bool is_task() const { return kind == StepKind::kQuotient || kind == StepKind::kSums; }

    StepKind kind;
    // The function owns all that it reads and does not touch the run, so it may run on any thread
    // and may outlive the run. A task may be run again.
    std::function<Commit(const StepTools&)> work;
    std::optional<size_t> partition;  // Of a witness or a quotient.
    // Tasks should run in this order. No two unfinished tasks of a run have the same number.
    uint32_t order = 0;
    // Set if this task repeats one whose result did not verify. It is the device of that first try.
    std::optional<size_t> first_device;
  };

  struct Ending {
    Bytes proof;                 // Every partition's, in order and verified; else empty.
    std::optional<Error> error;  // Why there is no proof.
    std::set<size_t> suspects;   // The devices that gave a wrong result.
    bool key_is_suspect = false;
    // If the key is suspect, these devices gave the same share in both tries. Should the key's file
    // turn out to be sound, their copy of it was not.
    std::set<size_t> holders;
  };

  // `devices` is how many the proof may expect to have to itself. A proof of one partition then
  // splits its sums into ranges of the variables, so that they all have work.
  ProofRun(std::shared_ptr<const Statement> statement, std::shared_ptr<const ProvingKey> key,
           WitnessForm form, size_t devices);

  // The steps that have become ready since the last call.
  std::vector<Step> take_steps() { return std::exchange(ready_, {}); }
  // Whether nothing is left but to verify.
  bool needs_no_device() const { return witnesses_made_ == partitions_.size() && tasks_ == 0; }
  // The witness that a device is likely to need after this partition's. It is null if there is
  // none, or if it has not been made yet.
  std::shared_ptr<const Witness> witness_after(size_t partition) const {
    return partition + devices_ < partitions_.size() ? partitions_[partition + devices_].witness
                                                     : nullptr;
  }
  const std::optional<Ending>& ending() const { return ending_; }

 private:
  using Indices = std::vector<size_t>;

  struct Partition {
    std::shared_ptr<const Witness> witness;  // Kept until its proof has verified.
    TaskShares shares;
    std::optional<G1Affine> sum_of_inputs;
    size_t results_received = 0;          // In the first try: the shares, and the sum of inputs.
    std::optional<TaskShares> first_try;  // Set if the first try did not verify.
    std::optional<Proof> proof;
  };

  void add_witness(size_t index);
  void add_quotient(size_t index);
  void add_sums(const Indices& indices);
  void add_sums_of_range(const Indices& batch, size_t range);
  void add_inputs(const Indices& all);
  void finish_task(const Indices& indices);
  void count_result(const Indices& indices);
  void add_verify(const Indices& indices);
  void finish_first_try();
  void add_judge();
  void end(Ending ending);

  const std::shared_ptr<const Statement> statement_;
  const std::shared_ptr<const ProvingKey> key_;
  const WitnessForm form_;
  const size_t devices_;
  std::vector<Partition> partitions_;
  const std::vector<Range> ranges_;  // Each range of the variables has its own tasks of sums.
  size_t witnesses_made_ = 0;
  size_t tasks_ = 0;     // The tasks that are handed out and not yet committed.
  size_t verified_ = 0;  // Partitions whose first try has been checked, with either result.
  Indices redone_;
  std::vector<Step> ready_;
  std::optional<Ending> ending_;
};

}  // namespace cuzk
