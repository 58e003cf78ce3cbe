#include "r1cs/row_shifts.h"

#include <algorithm>

#include "r1cs/rows.h"

namespace cuzk {
namespace {

Bytes plain_codes(const Template& shape) {
  Bytes codes(shape.rows());
  for (size_t row = 0; row < codes.size(); ++row) {
    if (shape.is_boolean_row(row)) codes[row] = kBooleanCode;
  }
  return codes;
}

// Returns none if the witnesses differ in a row. A row whose values are not small has no shifts.
Bytes common_codes(const Circuit& circuit, const Placement& placement, const WitnessView& one,
                   const WitnessView& other) {
  const auto& small = shift_elements();
  Bytes codes;
  for (size_t row = 0; row < circuit.template_of(placement).rows(); ++row) {
    std::array<size_t, 2> indices{};
    for (const Side side : {Side::kA, Side::kB}) {
      const Fr value = row_value(circuit, one, placement, row, side);
      if (value != row_value(circuit, other, placement, row, side)) return {};
      indices.at(static_cast<size_t>(side)) = std::ranges::find(small, value) - small.begin();
    }
    codes.push_back(std::ranges::max(indices) < small.size() ? indices[0] + 4 * indices[1] : 0);
  }
  return codes;
}

}  // namespace

const std::array<Fr, 4>& shift_elements() {
  static const std::array kElements = [] {
    std::array<Fr, kShiftValues.size()> elements;
    std::ranges::transform(kShiftValues, elements.begin(), [](int value) {
      return value < 0 ? -Fr::from(-value) : Fr::from(value);
    });
    return elements;
  }();
  return kElements;
}

RowShifts RowShifts::where_equal(const Circuit& circuit, const Witness& one, const Witness& other,
                                 ThreadPool& pool) {
  std::vector<Bytes> codes(circuit.placements.size());
  pool.for_each(codes.size(), [&](size_t i) {
    codes[i] = common_codes(circuit, circuit.placements[i], one.view(circuit), other.view(circuit));
  });
  RowShifts shifts;
  for (size_t i = 0; i < codes.size(); ++i)
    shifts.add_run(circuit.placements[i].first_row, codes[i]);
  return shifts;
}

void RowShifts::add_run(size_t first_row, ByteView codes) {
  if (codes.empty()) return;
  const auto known = std::ranges::find_if(distinct_, [&](const Run& run) {
    return std::ranges::equal(ByteView(codes_).subspan(run.first_code, run.rows), codes);
  });
  Run run{static_cast<uint32_t>(first_row), static_cast<uint32_t>(codes.size()),
          static_cast<uint32_t>(codes_.size())};
  if (known != distinct_.end()) {
    run.first_code = known->first_code;
  } else {
    if (codes_.size() + codes.size() > kMostCodes) return;
    codes_.insert(codes_.end(), codes.begin(), codes.end());
    distinct_.push_back(run);
  }
  runs_.push_back(run);
}

Bytes RowShifts::serialize() const {
  Bytes bytes;
  if (runs_.empty()) return bytes;
  const auto put = [&](uint32_t word) {
    std::ranges::copy(little_endian(word), std::back_inserter(bytes));
  };
  put(runs_.size());
  for (const Run& run : runs_) {
    for (const uint32_t word : {run.first_row, run.rows, run.first_code}) put(word);
  }
  bytes.insert(bytes.end(), codes_.begin(), codes_.end());
  return bytes;
}

std::optional<RowShifts> RowShifts::parse(ByteView bytes, size_t rows) {
  RowShifts shifts;
  if (bytes.empty()) return shifts;
  if (bytes.size() < 4) return std::nullopt;
  const auto word = [&](size_t i) { return load_little_endian<uint32_t>(&bytes[4 * i]); };
  const size_t count = word(0);
  if (bytes.size() < 4 + 12 * count) return std::nullopt;
  const ByteView codes = bytes.subspan(4 + 12 * count);
  if (codes.empty() || codes.size() > kMostCodes || std::ranges::max(codes) > 15)
    return std::nullopt;
  shifts.codes_.assign(codes.begin(), codes.end());
  for (size_t i = 0, end = 0; i < count; ++i) {
    const Run run{word(3 * i + 1), word(3 * i + 2), word(3 * i + 3)};
    if (run.first_row < end || size_t{run.first_code} + run.rows > codes.size())
      return std::nullopt;
    end = size_t{run.first_row} + run.rows;
    if (end > rows) return std::nullopt;
    shifts.runs_.push_back(run);
  }
  return shifts;
}

Bytes RowShifts::codes_of(const Circuit& circuit, const Placement& placement) const {
  const size_t begin = placement.first_row;
  const size_t end = begin + circuit.template_of(placement).rows();
  const auto end_of = [](const Run& run) { return size_t{run.first_row} + run.rows; };
  Bytes codes;
  for (auto run = std::ranges::upper_bound(runs_, begin, {}, end_of);
       run != runs_.end() && run->first_row < end; ++run) {
    const size_t first = std::max<size_t>(begin, run->first_row);
    const size_t count = std::min(end, end_of(*run)) - first;
    if (codes.empty()) {
      codes = count == end - begin ? Bytes(count) : plain_codes(circuit.template_of(placement));
    }
    std::copy_n(codes_.data() + run->first_code + (first - run->first_row), count,
                codes.data() + (first - begin));
  }
  return codes;
}

Buffer<ShiftCode> RowShifts::by_row(const Circuit& circuit, ThreadPool& pool) const {
  std::vector<Bytes> plain(circuit.templates.size());
  pool.for_each(plain.size(), [&](size_t t) { plain[t] = plain_codes(circuit.templates[t]); });
  Buffer<ShiftCode> all(circuit.domain());
  for_each_placement(circuit, pool, [&](const Placement& placement) {
    const Bytes own = codes_of(circuit, placement);
    std::ranges::copy(own.empty() ? plain[placement.template_index] : own,
                      all.data() + placement.first_row);
  });
  return all;
}

}  // namespace cuzk
