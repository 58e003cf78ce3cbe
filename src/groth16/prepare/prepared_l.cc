#include "groth16/prepare/prepared_l.h"

#include <algorithm>
#include <map>

#include "math/point_kernels.h"

namespace cuzk {
namespace {

// Columns with more entries than this are summed in pieces, so that no thread works on a long
// column while the others are idle.
constexpr size_t kLongestPiece = 32;

// A group's points are the weights of each side, laid end to end, and then the published L. Those
// of A are left out if A adds nothing.
constexpr size_t vector_of(Side side) { return side == Side::kC ? 0 : side == Side::kB ? 1 : 2; }

// An entry of a matrix in a template.
struct Entry {
  uint32_t row;
  uint32_t coefficient;
  Side side;
};
using TemplateColumns = std::vector<std::vector<Entry>>;  // By slot.

TemplateColumns columns_of(const Template& shape, bool with_a) {
  TemplateColumns columns(shape.inputs + shape.variables);
  for (uint32_t row = 0; row < shape.rows(); ++row) {
    for (const Side side : std::span(kSides).subspan(with_a ? 0 : 1)) {
      for (const Term& term : shape.side(row, side)) {
        columns[term.slot].push_back({row, term.coefficient, side});
      }
    }
  }
  // Coefficients other than 1 and -1 cost a scalar multiplication. They go first, so that the
  // threads of a warp do those multiplications at the same time.
  for (auto& column : columns)
    std::ranges::stable_sort(column, std::greater{}, &Entry::coefficient);
  return columns;
}

// The prover's b is less its shifts, so the constant one owes those: a row whose b is shifted by t
// has an entry of -t in this further column of B.
std::vector<Entry> column_of_shifts(std::span<const ShiftCode> codes) {
  std::vector<Entry> column;
  for (uint32_t row = 0; row < codes.size(); ++row) {
    const int shift = kShiftValues[shift_index(codes[row], Side::kB)];
    column.insert(column.end(), std::abs(shift), {row, shift < 0 ? kPlusOne : kMinusOne, Side::kB});
  }
  return column;
}

// Describes the column sums of a group of placements. There is one sum for each of the group's own
// variables, and then one for each further piece of any column.
struct GroupSums {
  GroupSums(const Circuit& circuit, std::span<const TemplateColumns> columns, Range group,
            const RowVectors& vectors)
      : vector_of_l(vector_of(Side::kA) + (vectors.uses_a() ? 1 : 0)) {
    const Placement& last = circuit.placements[group.end - 1];
    rows = {circuit.placements[group.begin].first_row,
            last.first_row + circuit.template_of(last).rows()};
    variables = {circuit.placements[group.begin].first_variable,
                 size_t{last.first_variable} + circuit.template_of(last).variables};
    ranges.resize(variables.size());
    for (size_t i = group.begin; i < group.end; ++i) {
      const Placement& placement = circuit.placements[i];
      const Slots slots = circuit.slots_of(placement);
      const TemplateColumns& by_slot = columns[placement.template_index];
      for (uint32_t slot = 0; slot < by_slot.size(); ++slot) {
        add_column(by_slot[slot], placement.first_row - rows.begin, slots[slot],
                   slot >= slots.inputs);
      }
    }
    add_column(column_of_shifts(vectors.codes.subspan(rows.begin, rows.size())), 0, 0, false);
  }

  void add_column(std::span<const Entry> column, size_t first_row, uint32_t variable, bool is_own) {
    const auto add_term = [&](size_t vector, size_t index, uint32_t coefficient) {
      terms.push_back({static_cast<uint32_t>(vector * rows.size() + index), coefficient});
    };
    for (; is_own || !column.empty(); is_own = false) {
      const auto begin = static_cast<uint32_t>(terms.size());
      const size_t length = std::min(column.size(), kLongestPiece);
      for (const Entry& entry : column.first(length)) {
        add_term(vector_of(entry.side), first_row + entry.row, entry.coefficient);
      }
      column = column.subspan(length);
      if (is_own) add_term(vector_of_l, variable - variables.begin, kPlusOne);
      if (!is_own) further.push_back(variable);
      (is_own ? ranges[variable - variables.begin] : ranges.emplace_back()) = {
          begin, static_cast<uint32_t>(terms.size())};
    }
  }

  size_t vector_of_l;
  Range rows;
  Range variables;
  std::vector<SparseSums::Term> terms;
  std::vector<SparseSums::Span> ranges;
  std::vector<uint32_t> further;  // The variable of each further piece.
};

class Writer {
 public:
  Writer(const KeyFile& key, const File& out, ThreadPool& pool)
      : key_(key), circuit_(key.circuit()), layout_(circuit_), out_(out), pool_(pool) {}

  // Writes the group's part of H, and returns its sums. Any number of threads may call it.
  Buffer<G1Affine> sum_group(PointWorker& worker, const RowVectors& vectors,
                             const GroupSums& group) const {
    const size_t rows = group.rows.size();
    Buffer<G1Affine> points(group.vector_of_l * rows + group.variables.size());
    const auto part = [&](size_t i) { return std::span(points).subspan(i * rows, rows); };
    // The place of C's weights holds other points until those are read.
    const std::span<G1Affine> spare = part(vector_of(Side::kC));
    const auto fill = [&](Side side, const RowVectors::Weights& weights) {
      weights.points.read(group.rows.begin, spare);
      worker.scale_and_add(part(vector_of(side)), weights.slope.subspan(group.rows.begin, rows),
                           spare);
    };
    // The weights of B and A start as copies of H, which writing then encodes.
    vectors.h.read(group.rows.begin, spare);
    for (size_t i = vector_of(Side::kB); i < group.vector_of_l; ++i) {
      std::ranges::copy(spare, part(i).begin());
    }
    write(KeyVector::kH, group.rows.begin, spare);
    fill(Side::kB, vectors.for_b);
    if (vectors.uses_a()) fill(Side::kA, vectors.for_a);
    vectors.for_c.read(group.rows.begin, spare);
    pool_.for_ranges(group.variables.size(), 1 << 14, [&](Range range) {
      key_.read_points(
          KeyVector::kL, group.variables.begin - circuit_.publics + range.begin,
          std::span(points).subspan(group.vector_of_l * rows + range.begin, range.size()));
    });

    Buffer<G1Affine> sums(group.ranges.size());
    worker.sparse_sums({points, circuit_.coefficients, group.terms, group.ranges}, sums);
    return sums;
  }

  // The groups must come from the last to the first.
  void finish_group(const GroupSums& group, std::span<G1Affine> sums) {
    for (size_t i = 0; i < group.further.size(); ++i) {
      owed_[group.further[i]] += sums[group.variables.size() + i];
    }
    finish(group.variables.begin, sums.first(group.variables.size()));
  }

  // Writes L for the variables from `first` on, after adding their entries of `owed_`. They must be
  // the last variables that have not been written yet.
  void finish(size_t first, std::span<G1Affine> sums) {
    const std::vector<std::pair<uint32_t, G1>> due(owed_.lower_bound(first), owed_.end());
    owed_.erase(owed_.lower_bound(first), owed_.end());
    pool_.for_each(due.size(), [&](size_t i) {
      G1Affine& sum = sums[due[i].first - first];
      sum = (due[i].second + G1::from(sum)).to_affine();
    });
    write(KeyVector::kL, first, sums);
  }

 private:
  void write(KeyVector vector, size_t first, std::span<G1Affine> points) const {
    pool_.for_each_index(points.size(), [&](size_t i) { encode_in_place(points[i]); });
    out_.write(layout_.offset(vector, first), bytes_of(points));
  }

  const KeyFile& key_;
  const Circuit& circuit_;
  PreparedLayout layout_;
  const File& out_;
  ThreadPool& pool_;
  // Partial sums that are still to be added to their variables' points.
  std::map<uint32_t, G1> owed_;
};

}  // namespace

std::vector<Range> placement_groups(const Circuit& circuit, size_t chunk) {
  std::vector<Range> groups;
  for (size_t i = 0; i < circuit.placements.size(); ++i) {
    const size_t row = circuit.placements[i].first_row;
    if (i == 0 || row >= circuit.placements[groups.back().begin].first_row + chunk / 2) {
      groups.push_back({i, i});
    }
    ++groups.back().end;
  }
  return groups;
}

// The groups are handled from the last to the first. A variable occurs only in its own placement
// and later ones, so its sum is complete once its own group is done.
void write_prepared_points(PrepareWork& work, const KeyFile& key, const RowVectors& vectors,
                           const File& out, ThreadPool& pool) {
  const Circuit& circuit = key.circuit();
  std::vector<TemplateColumns> columns(circuit.templates.size());
  pool.for_each(columns.size(),
                [&](size_t t) { columns[t] = columns_of(circuit.templates[t], vectors.uses_a()); });
  Writer writer(key, out, pool);
  const std::vector<Range> groups = placement_groups(circuit, work.chunk());
  std::vector<std::unique_ptr<GroupSums>> described(groups.size());
  std::vector<Buffer<G1Affine>> sums(groups.size());
  work.run_final(
      groups.size(),
      [&](PointWorker& worker, size_t i) {
        described[i] = std::make_unique<GroupSums>(circuit, columns, groups.rbegin()[i], vectors);
        sums[i] = writer.sum_group(worker, vectors, *described[i]);
      },
      [&](size_t i) {
        writer.finish_group(*described[i], sums[i]);
        described[i].reset();
        sums[i] = Buffer<G1Affine>();
      });
  std::vector<G1Affine> publics(circuit.publics);
  writer.finish(0, publics);
}

}  // namespace cuzk
