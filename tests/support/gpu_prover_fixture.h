// The base of tests that prove toy circuits on a card.
#pragma once

#include "cuda/prover/tasks.h"
#include "support/gpu_fixture.h"
#include "support/toy_key.h"

namespace cuzk::gpu {

constexpr ToyShape kShape = kEmulated ? ToyShape{4, 17} : ToyShape{40, 300};

class ProverTest : public GpuTest {
 protected:
  void expect_the_cpus_results(Backend& cuda, ToyKey& toy, bool prepared, size_t witness_count) {
    const auto ours = cuda.load(toy.open(prepared), {}, {.partitions = witness_count});
    const auto theirs = toy.cpu->load(toy.open(prepared), {});
    std::vector<Witness> witnesses(witness_count);
    std::vector<const Witness*> pointers(witness_count);
    for (size_t i = 0; i < witness_count; ++i)
      pointers[i] = &(witnesses[i] = toy.witness(random()));

    TaskContext context;
    const size_t count = toy.circuit->variables();
    for (const Range range : {Range{0, count}, Range{2, count / 3}, Range{7, 7}}) {
      EXPECT_TRUE(cuda.sums(*ours, pointers, range, context) ==
                  toy.cpu->sums(*theirs, pointers, range, context))
          << "variables " << range.begin << " to " << range.end;
    }
    EXPECT_EQ(cuda.quotient(*ours, witnesses[0], context),
              toy.cpu->quotient(*theirs, witnesses[0], context));
  }

  ArenaSizes arena_for(const KeyFile& file) const {
    return demand_of(stream(), file).tasks.arena();
  }

  // The least memory limit for the key, or one that leaves about `room` for its points. A tenth
  // of that is kept for an urgent key.
  size_t limit_for(const KeyFile& file, size_t room = 0, KeyUse use = {}) const {
    const size_t least = arena_for(file).least + demand_of(stream(), file, use).tables;
    return kContextBytes + (room == 0 ? least : (least + room) * 10 / 9);
  }
};

}  // namespace cuzk::gpu
