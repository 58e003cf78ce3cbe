// This is the layout of a prepared key's file. Integers are little-endian. Points are encoded as in
// key_file.cc, and may be the identity.
//
//   Offset  Bytes    Contents
//   0       12       "cuzk-prepare"
//   12      4        the format's version, which is 2
//   16      32       SHA-256 of the `.vk` file
//   48      32       SHA-256 of the fingerprints of the matrices A, B and C, each as 32 bytes
//   80      16       the numbers of rows and of variables, 8 bytes each
//   96      32       the checksum: SHA-256 of the bytes before it and of all after the points
//   128     96 each  H', a point for each row; then L', one for each variable, public ones first
//           32 each  SHA-256 of each block of 65,536 points of H', and then of L'
//           4        the number of runs of shifts
//           12 each  a run's first row, its number of rows, and the offset of its first code
//           1 each   the codes
//
// Bits 0 and 1 of a code give a row's shift s, and bits 2 and 3 its shift t, each as an index into
// (0, 1, 2, -1). A file without runs ends before their number, as every file of version 1 does.
#include "groth16/keys/prepared_file.h"

#include <algorithm>

#include "base/hash.h"
#include "groth16/keys/key_errors.h"
#include "r1cs/fingerprint.h"

namespace cuzk {
namespace {

constexpr std::string_view kMagic = "cuzk-prepare";
constexpr size_t kVersionAt = 12;
constexpr size_t kKeyAt = 16;
constexpr size_t kCircuitAt = 48;
constexpr size_t kCountsAt = 80;
constexpr size_t kChecksumAt = 96;
constexpr size_t kMostShiftBytes = 2 * RowShifts::kMostCodes;

using Header = std::array<uint8_t, PreparedLayout::kHeaderBytes>;

Header make_header(uint32_t version, const PreparedLayout& layout, const KeyIdentity& identity,
                   ByteView digests, ByteView shifts) {
  Header header{};
  std::ranges::copy(kMagic, header.begin());
  std::ranges::copy(little_endian(version), &header[kVersionAt]);
  std::ranges::copy(identity.key, &header[kKeyAt]);
  std::ranges::copy(identity.circuit, &header[kCircuitAt]);
  std::ranges::copy(little_endian<uint64_t>(layout.rows), &header[kCountsAt]);
  std::ranges::copy(little_endian<uint64_t>(layout.variables), &header[kCountsAt + 8]);
  std::ranges::copy(sha256({ByteView(header).first(kChecksumAt), digests, shifts}),
                    &header[kChecksumAt]);
  return header;
}

Bytes32 checksum_of(const Header& header) {
  Bytes32 checksum{};
  std::copy_n(&header[kChecksumAt], checksum.size(), checksum.begin());
  return checksum;
}

Bytes read_block(const File& file, const PreparedLayout& layout, KeyVector vector, Range block) {
  Bytes bytes(block.size() * KeyLayout::kG1Bytes);
  file.read(layout.offset(vector, block.begin), bytes);
  return bytes;
}

}  // namespace

KeyIdentity KeyIdentity::of(const Circuit& circuit, const VerifyingKey& vk, ThreadPool& pool,
                            const std::stop_token& stop) {
  std::array<Bytes32, kSides.size()> matrices{};
  pool.for_each(kSides.size(), [&](size_t i) {
    matrices[i] =
        to_bytes(summarize_matrix(circuit, kSides[i], circuit.rows, pool, stop).fingerprint);
  });
  return {sha256({vk.serialize()}), sha256({matrices[0], matrices[1], matrices[2]})};
}

PreparedFile::PreparedFile(const std::filesystem::path& path, const Circuit& circuit,
                           const KeyIdentity& identity)
    : file_(as_key_error([&] { return File::open(path); })),
      layout_(circuit),
      digests_(layout_.blocks() * sizeof(Bytes32)),
      checked_(layout_.blocks()) {
  const auto check = [&](bool holds, const auto&... cause) {
    require(holds, ErrorCode::kKey, path.string(), cause...);
  };
  as_key_error([&] {
    Header header{};
    check(file_.size() >= header.size(), " is cut short: it has only ", file_.size(), " bytes");
    file_.read(0, header);
    const auto has_at = [&](size_t at, ByteView expected) {
      return std::ranges::equal(ByteView(header).subspan(at, expected.size()), expected);
    };
    check(has_at(0, as_bytes(kMagic)), " is not a prepared key");
    const auto version = load_little_endian<uint32_t>(&header[kVersionAt]);
    check(version >= 1 && version <= PreparedLayout::kVersion, " has the unknown format version ",
          version);
    check(has_at(kCircuitAt, identity.circuit), " is stale: it was prepared for another circuit");
    check(has_at(kKeyAt, identity.key), " is stale: it was prepared from another key");
    const uint64_t least = layout_.shifts_offset();
    check(file_.size() >= least && file_.size() - least <= kMostShiftBytes, " is damaged: it has ",
          file_.size(), " bytes, where its points and digests take ", least);
    Bytes shifts(file_.size() - least);
    file_.read(layout_.digests_offset(), digests_);
    file_.read(least, shifts);
    check(header == make_header(version, layout_, identity, digests_, shifts),
          " is damaged: its checksum is wrong");
    std::optional<RowShifts> parsed = RowShifts::parse(shifts, circuit.rows);
    check(parsed.has_value(), " is damaged: its shifts do not fit its rows");
    shifts_ = std::move(parsed).value_or(RowShifts());
    checksum_ = checksum_of(header);
  });
}

void PreparedFile::read(KeyVector vector, size_t first, std::span<uint8_t> bytes,
                        Stores stores) const {
  constexpr size_t kStep = PreparedLayout::kBlockPoints;
  constexpr size_t kPoint = KeyLayout::kG1Bytes;
  as_key_error([&] {
    file_.read(layout_.offset(vector, first), bytes, stores);
    const size_t end = first + bytes.size() / kPoint;
    for (size_t begin = first / kStep * kStep; begin < end; begin += kStep) {
      if (checked_[layout_.first_block(vector) + begin / kStep]) continue;
      const Range block = {begin, std::min(begin + kStep, layout_.count(vector))};
      if (block.begin >= first && block.end <= end) {
        check_block(vector, block, bytes.subspan((begin - first) * kPoint, block.size() * kPoint));
      } else {
        check_block(vector, block, read_block(file_, layout_, vector, block));
      }
    }
  });
}

void PreparedFile::check_block(KeyVector vector, Range block, ByteView bytes) const {
  const size_t number = layout_.first_block(vector) + block.begin / PreparedLayout::kBlockPoints;
  const auto expected = ByteView(digests_).subspan(number * sizeof(Bytes32), sizeof(Bytes32));
  require(std::ranges::equal(sha256({bytes}), expected), ErrorCode::kKey, path().string(),
          " is damaged: block ", number, " does not match its digest");
  checked_[number] = true;
}

Bytes32 seal_prepared_file(const File& file, const PreparedLayout& layout,
                           const KeyIdentity& identity, const RowShifts& shifts, ThreadPool& pool) {
  Bytes digests(layout.blocks() * sizeof(Bytes32));
  for (const KeyVector vector : {KeyVector::kH, KeyVector::kL}) {
    pool.for_ranges(layout.count(vector), PreparedLayout::kBlockPoints, [&](Range block) {
      const size_t number = layout.first_block(vector) + block.begin / PreparedLayout::kBlockPoints;
      std::ranges::copy(sha256({read_block(file, layout, vector, block)}),
                        &digests[number * sizeof(Bytes32)]);
    });
  }
  const Bytes tail = shifts.serialize();
  const Header header = make_header(PreparedLayout::kVersion, layout, identity, digests, tail);
  file.write(layout.digests_offset(), digests);
  file.write(layout.shifts_offset(), tail);
  file.write(0, header);
  return checksum_of(header);
}

}  // namespace cuzk
