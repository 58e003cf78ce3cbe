// A key file has no header and no padding. Its counts are 32-bit big-endian numbers. Its points are
// uncompressed, with 48-byte big-endian coordinates, and the top three bits of a point's first byte
// are flags. A point of G1 is x and y. One of G2 is x.c1, x.c0, y.c1 and y.c0.
//
// A `.vk` file is the first two rows below, and a `.params` file is all of them. Each vector is a
// count followed by its points. A file's published digest is the first 16 bytes of its BLAKE2b-512.
//
//   Six points  alpha and beta in G1, beta and gamma in G2, and delta in G1 and in G2
//   IC, in G1   one for each public variable, the constant one first
//   H, in G1    one fewer than the evaluation domain has
//   L, in G1    one for each private variable
//   A, in G1    one for each variable that occurs in the matrix A, public ones first
//   B, in G1    one for each variable that occurs in the matrix B; these are never read
//   B, in G2    one for each of the same variables
#include "groth16/keys/key_file.h"

#include <cstring>

#include "groth16/keys/key_errors.h"
#include "groth16/keys/prepared_file.h"
#include "math/point_encoding.h"

namespace cuzk {
namespace {

constexpr size_t kVkHeaderBytes = KeyLayout::kFixedBytes + KeyLayout::kCountBytes;
// The largest real verifying key, WindowPoSt's, has 2.5 MB.
constexpr uint64_t kLargestVk = uint64_t{16} << 20;

uint64_t vk_bytes_by_count(const uint8_t* header) {
  const uint64_t count = load_big_endian<uint32_t>(header + KeyLayout::kFixedBytes);
  return kVkHeaderBytes + count * KeyLayout::kG1Bytes;
}

// Calls visit(point, name) on the points before IC, in the order of the file.
template <class Key, class Visit>
void for_each_fixed_point(Key& vk, const Visit& visit) {
  visit(vk.alpha_g1, "alpha");
  visit(vk.beta_g1, "beta in G1");
  visit(vk.beta_g2, "beta in G2");
  visit(vk.gamma_g2, "gamma");
  visit(vk.delta_g1, "delta in G1");
  visit(vk.delta_g2, "delta in G2");
}

std::string read_start(const File& file, uint64_t count) {
  require(count <= kLargestVk, ErrorCode::kKey, file.path().string(),
          " is damaged: no verifying key has ", count, " bytes");
  std::string bytes(count, '\0');
  file.read(0, {reinterpret_cast<uint8_t*>(bytes.data()), bytes.size()});
  return bytes;
}

}  // namespace

VerifyingKey VerifyingKey::parse(ByteView bytes, const std::string& name) {
  require(bytes.size() >= kVkHeaderBytes, ErrorCode::kKey, name, " is cut short: it has only ",
          bytes.size(), " bytes");
  require(bytes.size() == vk_bytes_by_count(bytes.data()), ErrorCode::kKey, name, " has ",
          bytes.size(), " bytes, but its header calls for ", vk_bytes_by_count(bytes.data()));
  require(bytes.size() > kVkHeaderBytes, ErrorCode::kKey, name, " is damaged: IC is empty");
  const auto take = [&](auto& point, const char* what) {
    std::memcpy(static_cast<void*>(&point), bytes.data(), sizeof(point));
    bytes = bytes.subspan(sizeof(point));
    require(decode_in_place(point), ErrorCode::kKey, name, " is damaged: ", what,
            " is not a point of the curve");
  };
  VerifyingKey vk;
  for_each_fixed_point(vk, take);
  bytes = bytes.subspan(KeyLayout::kCountBytes);
  vk.ic.resize(bytes.size() / sizeof(G1Affine));
  for (G1Affine& point : vk.ic) take(point, "an entry of IC");
  return vk;
}

Bytes VerifyingKey::serialize() const {
  Bytes bytes;
  const auto put = [&](auto point, const char* /*what*/) {
    encode_in_place(point);
    const auto* encoded = reinterpret_cast<const uint8_t*>(&point);
    bytes.insert(bytes.end(), encoded, encoded + sizeof(point));
  };
  for_each_fixed_point(*this, put);
  for (const uint8_t byte : big_endian(static_cast<uint32_t>(ic.size()))) bytes.push_back(byte);
  for (const G1Affine& point : ic) put(point, "");
  return bytes;
}

std::string read_vk_bytes(const std::filesystem::path& path) {
  return as_key_error([&] {
    const File file = File::open(path);
    return read_start(file, file.size());
  });
}

std::string read_leading_vk_bytes(const std::filesystem::path& path) {
  return as_key_error([&] {
    const File file = File::open(path);
    return read_start(file, vk_bytes_by_count(as_bytes(read_start(file, kVkHeaderBytes)).data()));
  });
}

KeyFile::KeyFile(const std::filesystem::path& path, std::shared_ptr<const Circuit> circuit,
                 const VerifyingKey& vk, std::shared_ptr<const PreparedFile> prepared)
    : file_(as_key_error([&] { return std::make_shared<const File>(File::open(path)); })),
      circuit_(std::move(circuit)),
      layout_(*circuit_),
      prepared_(std::move(prepared)) {
  const std::string name = path.string();
  require(vk.ic.size() == circuit_->publics, ErrorCode::kKey, "the verifying key of ", name,
          " is for another circuit: it has ", vk.ic.size(), " public variables, not ",
          circuit_->publics);
  as_key_error([&] {
    require(file_->size() == layout_.params_bytes, ErrorCode::kKey, name, " has ", file_->size(),
            " bytes, but this circuit's key has ", layout_.params_bytes);
    require(read_start(*file_, layout_.vk_bytes) == as_text(vk.serialize()), ErrorCode::kKey, name,
            " does not start with the contents of its .vk file");
    for (const KeyLayout::Section& section : layout_.sections) {
      std::array<uint8_t, KeyLayout::kCountBytes> bytes{};
      file_->read(section.offset - bytes.size(), bytes);
      const auto found = load_big_endian<uint32_t>(bytes.data());
      require(found == section.count, ErrorCode::kKey, name, " has ", found, " points in ",
              section.name, ", but this circuit's key has ", section.count);
    }
  });
}

std::shared_ptr<const KeyFile> KeyFile::counted_in(std::shared_ptr<ReadCounts> counts) const {
  auto view = std::make_shared<KeyFile>(*this);
  view->counts_ = std::move(counts);
  return view;
}

const RowShifts& KeyFile::shifts() const {
  static const RowShifts kNone;
  return is_prepared() ? prepared_->shifts() : kNone;
}

std::optional<std::filesystem::path> KeyFile::altered_file() const {
  return as_key_error([&]() -> std::optional<std::filesystem::path> {
    if (file_->is_altered()) return file_->path();
    if (is_prepared() && prepared_->is_altered()) return prepared_->path();
    return std::nullopt;
  });
}

size_t count_points(const Circuit& circuit, bool is_prepared, KeyVector vector) {
  return is_prepared && is_changed_by_preparing(vector) ? PreparedLayout(circuit).count(vector)
                                                        : KeyLayout(circuit)[vector].count;
}

void KeyFile::read(KeyVector vector, size_t first, std::span<uint8_t> bytes, Stores stores) const {
  const KeyLayout::Section& section = layout_[vector];
  require(first + divide_up(bytes.size(), section.point_bytes) <= count(vector),
          ErrorCode::kInternal, "a read past the end of the key's ", section.name);
  ++counts_->begun;
  const std::unique_ptr<ReadCounts, void (*)(ReadCounts*)> on_leaving(
      counts_.get(), [](ReadCounts* counts) { ++counts->ended; });
  if (comes_prepared(vector)) return prepared_->read(vector, first, bytes, stores);
  as_key_error([&] { file_->read(section.offset + first * section.point_bytes, bytes, stores); });
}

template <class F>
void KeyFile::read_points(KeyVector vector, size_t first, std::span<Affine<F>> points) const {
  read(vector, first, bytes_of(points));
  for (size_t i = 0; i < points.size(); ++i) {
    if (!decode_in_place(points[i], may_hold_identity(vector))) fail_on_point(vector, first + i);
  }
}

template void KeyFile::read_points(KeyVector, size_t, std::span<G1Affine>) const;
template void KeyFile::read_points(KeyVector, size_t, std::span<G2Affine>) const;

void KeyFile::fail_on_point(KeyVector vector, size_t index) const {
  const std::filesystem::path& path = comes_prepared(vector) ? prepared_->path() : file_->path();
  fail(ErrorCode::kKey, path.string(), " is damaged: entry ", index, " of ", layout_[vector].name,
       " is not a point of the curve");
}

}  // namespace cuzk
