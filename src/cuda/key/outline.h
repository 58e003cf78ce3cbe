// Makes a whole witness from an outline, on the card, from the circuit's rows alone.
#pragma once

#include "cuda/key/device_circuit.h"

namespace cuzk::gpu {

class OutlineFiller {
 public:
  struct Row {
    uint32_t a;  // Where side a's terms start. The term that the row defines, if any, is at `end`.
    uint32_t b;
    uint32_t c;
    uint32_t end : 31;
    uint32_t defines : 1;
  };

  // Rows of one placement, which are solved in order.
  struct Job {
    uint32_t first_row;
    uint32_t rows;
    uint32_t first_variable;
    uint32_t first_binding;
    uint32_t inputs;
  };

  OutlineFiller(const Stream& stream, const Circuit& circuit);

  // Writes all of `wide`. Fails with kInvalidInput if a row that uses a new value does not hold.
  void fill(const Stream& stream, Workspace workspace, const DeviceCircuit& circuit,
            const uint64_t* bits, const Fr* given, Fr* wide) const;

 private:
  // Jobs, and the most rows that one of them has.
  struct Jobs {
    Jobs() = default;
    Jobs(const Stream& stream, std::span<const Job> jobs);

    Array<Job> all;
    uint32_t most_rows = 0;
  };

  size_t variables_;
  Array<Term> terms_;
  Array<Row> rows_;
  Jobs deferred_;
  Jobs checks_;
};

}  // namespace cuzk::gpu
