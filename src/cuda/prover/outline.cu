#include <algorithm>

#include "cuda/prover/outline.h"
#include "cuda/runtime/launch.h"

namespace cuzk::gpu {
namespace {

using Job = OutlineFiller::Job;
using Row = OutlineFiller::Row;

struct SpreadGiven {
  RankedSetView in_outline;
  RankedSetView is_wide;
  const Fr* given;
  Fr* wide;

  CUZK_HD void operator()(uint32_t j) const {
    if (in_outline.contains(j)) wide[is_wide.rank(j)] = given[in_outline.rank(j)];
  }
};

struct RunJobs {
  static constexpr uint32_t kBlocks = 4;

  const Job* jobs;
  const Row* rows;
  const Term* terms;
  const uint32_t* bindings;
  const Fr* coefficients;
  WitnessView witness;
  Fr* wide;
  uint32_t* broken;

  CUZK_HD void operator()(uint32_t i) const {
    const Job job = jobs[i];
    const Slots slots{bindings + job.first_binding, job.inputs, job.first_variable};
    const auto sum = [&](uint32_t begin, uint32_t end) {
      return witness.sum(terms + begin, terms + end, slots, coefficients);
    };
    for (uint32_t k = 0; k < job.rows; ++k) {
      const Row row = rows[job.first_row + k];
      const Fr missing = sum(row.a, row.b) * sum(row.b, row.c) - sum(row.c, row.end);
      if (row.defines != 0) {
        const Term term = terms[row.end];
        wide[witness.wide.rank(slots[term.slot])] =
            term.coefficient == kPlusOne ? missing : -missing;
      } else if (!missing.is_zero()) {
        take_next(broken);
      }
    }
  }
};

// The rows that the jobs run.
struct Program {
  uint32_t add_row(const Template& shape, size_t row) {
    const uint32_t defined = shape.defines.empty() ? 0 : shape.defines[row];
    std::array<uint32_t, 4> starts{static_cast<uint32_t>(terms.size())};
    for (const Side side : kSides) {
      for (const Term& term : shape.side(row, side)) {
        if (defined == 0 || term.slot != defined) terms.push_back(term);
      }
      starts[static_cast<size_t>(side) + 1] = terms.size();
    }
    if (defined != 0)
      terms.push_back(*std::ranges::find_if(shape.side(row, Side::kC),
                                            [&](Term term) { return term.slot == defined; }));
    rows.push_back({starts[0], starts[1], starts[2], starts[3], defined != 0});
    return rows.size() - 1;
  }

  std::vector<Term> terms;
  std::vector<Row> rows;
};

}  // namespace

OutlineFiller::OutlineFiller(const Stream& stream, const Circuit& circuit)
    : variables_(circuit.variables()) {
  Program program;
  std::vector<uint32_t> first_rows;
  for (const Template& shape : circuit.templates) {
    first_rows.push_back(program.rows.size());
    for (size_t row = 0; row < shape.defines.size(); ++row) program.add_row(shape, row);
  }
  std::vector<Job> deferred;
  std::vector<Job> checks;
  for (const Placement& placement : circuit.placements) {
    const Template& shape = circuit.template_of(placement);
    const Slots slots = circuit.slots_of(placement);
    const auto job = [&](uint32_t first_row, size_t rows) {
      return Job{first_row, static_cast<uint32_t>(rows), placement.first_variable,
                 placement.first_binding, shape.inputs};
    };
    const auto is_new = [&](uint32_t j) {
      return circuit.wide.contains(j) && !circuit.in_outline.contains(j);
    };
    if (!shape.defines.empty()) {
      deferred.push_back(job(first_rows[placement.template_index], shape.rows()));
    } else if (std::any_of(slots.bindings, slots.bindings + slots.inputs, is_new)) {
      for (size_t row = 0; row < shape.rows(); ++row) {
        if (std::any_of(shape.terms.data() + shape.starts[3 * row],
                        shape.terms.data() + shape.starts[3 * row + 3],
                        [&](Term term) { return is_new(slots[term.slot]); })) {
          checks.push_back(job(program.add_row(shape, row), 1));
        }
      }
    }
  }
  terms_ = Array<Term>(stream, program.terms);
  rows_ = Array<Row>(stream, program.rows);
  deferred_ = Array<Job>(stream, deferred);
  checks_ = Array<Job>(stream, checks);
  stream.wait();
}

void OutlineFiller::fill(const Stream& stream, Workspace workspace, const DeviceCircuit& circuit,
                         const uint64_t* bits, const Fr* given, Fr* wide) const {
  auto* broken = workspace.take<uint32_t>(1);
  stream.clear(broken, 1);
  launch(stream, variables_, SpreadGiven{circuit.in_outline(), circuit.wide(), given, wide});
  for (const Array<Job>* jobs : {&deferred_, &checks_}) {
    launch(stream, jobs->size(),
           RunJobs{jobs->data(),
                   rows_.data(),
                   terms_.data(),
                   circuit.bindings(),
                   circuit.coefficients(),
                   {bits, wide, circuit.wide()},
                   wide,
                   broken});
  }
  require(stream.fetch(broken) == 0, ErrorCode::kInvalidInput,
          "the vanilla proofs make a witness that breaks a row of the circuit");
}

}  // namespace cuzk::gpu
