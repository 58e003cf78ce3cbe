#include <algorithm>

#include "cuda/key/outline.h"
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

// A job's rows depend on one another, and a WindowPoSt has too few jobs to keep a card busy with
// one thread for each. Most of its terms are in side a of the long rows, so a job gets kParts
// threads, in different warps of a team. They each sum a part of that side, and one of them
// completes the row.
struct RunJobs {
  static constexpr uint32_t kJobs = 32;
  static constexpr uint32_t kParts = 4;
  static constexpr uint32_t kThreads = kJobs * kParts;
  static constexpr uint32_t kBlocks = 6;
  struct Shared {
    alignas(Fr) std::array<Fr::Words, kThreads> parts;
  };

  const Job* jobs;
  uint32_t count;
  uint32_t most_rows;
  const Row* rows;
  const Term* terms;
  const uint32_t* bindings;
  const Fr* coefficients;
  WitnessView witness;
  Fr* wide;
  uint32_t* broken;

  CUZK_HD void operator()(uint32_t team, Shared& shared) const {
    for (uint32_t k = 0; k < most_rows; ++k) {
      // Calls body(row, slots, thread) on the threads whose job has a row k.
      const auto step = [&](const auto& body) {
        team_step<kThreads>([&](uint32_t thread) {
          const uint32_t i = team * kJobs + thread % kJobs;
          if (i >= count || k >= jobs[i].rows) return;
          const Job job = jobs[i];
          body(rows[job.first_row + k],
               Slots{bindings + job.first_binding, job.inputs, job.first_variable}, thread);
        });
      };
      step([&](const Row row, const Slots& slots, uint32_t thread) {
        const auto border = [&](uint32_t part) { return row.a + (row.b - row.a) * part / kParts; };
        shared.parts[thread] =
            sum(border(thread / kJobs), border(thread / kJobs + 1), slots).montgomery;
      });
      step([&](const Row row, const Slots& slots, uint32_t thread) {
        // Teams give this work to different warps, which spreads it over a multiprocessor.
        if (thread / kJobs != team % kParts) return;
        Fr a{shared.parts[thread % kJobs]};
        for (uint32_t part = 1; part < kParts; ++part)
          a += Fr{shared.parts[part * kJobs + thread % kJobs]};
        complete(row, slots, a);
      });
    }
  }

 private:
  CUZK_HD Fr sum(uint32_t begin, uint32_t end, const Slots& slots) const {
    return witness.sum(terms + begin, terms + end, slots, coefficients);
  }

  // Writes the value that the row defines, or else checks the row.
  CUZK_HD void complete(const Row& row, const Slots& slots, const Fr& a) const {
    const Fr missing = a * sum(row.b, row.c, slots) - sum(row.c, row.end, slots);
    if (row.defines != 0) {
      const Term term = terms[row.end];
      wide[witness.wide.rank(slots[term.slot])] = term.coefficient == kPlusOne ? missing : -missing;
    } else if (!missing.is_zero()) {
      take_next(broken);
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

OutlineFiller::Jobs::Jobs(const Stream& stream, std::span<const Job> jobs) : all(stream, jobs) {
  for (const Job& job : jobs) most_rows = std::max(most_rows, job.rows);
}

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
  deferred_ = Jobs(stream, deferred);
  checks_ = Jobs(stream, checks);
  stream.wait();
}

void OutlineFiller::fill(const Stream& stream, Workspace workspace, const DeviceCircuit& circuit,
                         const uint64_t* bits, const Fr* given, Fr* wide) const {
  auto* broken = workspace.take<uint32_t>(1);
  stream.clear(broken, 1);
  launch(stream, variables_, SpreadGiven{circuit.in_outline(), circuit.wide(), given, wide});
  for (const Jobs* jobs : {&deferred_, &checks_}) {
    const auto count = static_cast<uint32_t>(jobs->all.size());
    if (count == 0) continue;
    launch_teams(stream, divide_up(count, RunJobs::kJobs),
                 RunJobs{jobs->all.data(),
                         count,
                         jobs->most_rows,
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
