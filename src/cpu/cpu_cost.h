// How much memory and time a proof takes on the CPU.
#pragma once

#include "base/thread_pool.h"
#include "base/timer.h"
#include "groth16/keys/key_file.h"

namespace cuzk {

// The peak of a job with so many witnesses, which it includes. Held points are not included.
uint64_t proof_bytes(const KeyFile& file, size_t witnesses, size_t slice);

// The memory that this process holds now.
uint64_t resident_bytes();

// All the work for one partition of a PoSt, as the number of additions in G1 that take as long. It
// does not count on equal values, so it errs on the long side, most of all for a padded WindowPoSt.
double proof_work(const Circuit& circuit);

// Runs a small MSM on the whole pool, for about 0.1 s. Returns its time for each addition.
Milliseconds measure_addition_time(ThreadPool& pool);

}  // namespace cuzk
