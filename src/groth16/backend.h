// What the heavy arithmetic of a proof runs on: the CPU, or one GPU.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/range.h"
#include "base/timer.h"
#include "groth16/card_is_full.h"
#include "math/point.h"

namespace cuzk {

class KeyFile;
struct BlockTransforms;
struct Circuit;
struct SparseSums;
struct Witness;

// Where the slowest of a key's points are: on the device, in pinned host memory, or in the file.
enum class Tier : uint8_t { kHot, kWarm, kCold };

struct Residence {
  uint64_t bytes = 0;  // On the device.
  Tier tier = Tier::kHot;
};

// A proving key in the form that one backend wants. It must not outlive that backend.
class LoadedKey {
 public:
  virtual ~LoadedKey() = default;
  // Where the points are now, which may change as other keys come and go. Any thread may ask.
  virtual Residence residence() const = 0;
  // Whether the device has the memory to run this key's sums beside its quotients, which may change
  // too. Any thread may ask, and the call never waits.
  virtual bool has_side_lane() const { return false; }
};

// Other keys or programs hold the memory that a key needs. It may fit later.
struct NoRoom {
  std::string why;
};
using KeyOrNoRoom = std::variant<std::unique_ptr<LoadedKey>, NoRoom>;

struct KeyUse {
  bool is_urgent = false;  // Its tasks come in the urgent lane, if the backend has one.
  size_t partitions = 1;   // How often a job reads H.
};

struct DeviceReport {
  int ordinal = 0;
  // Both are zero if they are not known.
  uint64_t total_bytes = 0;
  uint64_t free_bytes = 0;
  // The pinned host memory that holds points. All devices share it, so all give the same figures.
  uint64_t pinned_bytes = 0;
  uint64_t pinned_limit = 0;
  std::string driver;
  std::string profile{};  // What the card can do, in words. It is empty for the CPU.
};

// Over variables j with values w_j: the sums of w_j A_j, of w_j B_j and of w_j L_j.
struct Sums {
  G1 a;
  G2 b;
  G1 l;

  Sums& operator+=(const Sums& other) {
    a += other.a;
    b += other.b;
    l += other.l;
    return *this;
  }
  friend bool operator==(const Sums&, const Sums&) = default;
};

enum class Stage : uint8_t {
  kUpload,   // Witnesses to the device.
  kRows,     // a, b and a b from the witness.
  kNtt,      // Six transforms, or four with a prepared key.
  kMsmH,     // The quotient's sum.
  kBitSums,  // A, B and L over the variables that are bits.
  kWideG1,   // A and L over the other variables.
  kWideG2,   // B over the other variables.
};
inline constexpr std::array kStageNames = {"upload",   "rows",    "ntt",    "msm_h",
                                           "bit_sums", "wide_g1", "wide_g2"};

struct StageTimes {
  std::array<Milliseconds, kStageNames.size()> by_stage{};
  uint64_t link_bytes = 0;  // Moved between the host and a card, in either direction.
  std::string plan{};       // How a card went about a quotient, in a few words.

  Milliseconds& operator[](Stage stage) { return by_stage[static_cast<size_t>(stage)]; }
};

struct TaskContext {
  std::stop_token stop;  // Checked between stages and slices; a stopped task fails with kCancelled.
  StageTimes times;      // Each task adds its own.
  // It is set for sums that come in the side lane. Quotients of the same key may run meanwhile.
  bool is_in_side_lane = false;
  // The witness of the quotient that this device is likely to get next, if it has been made.
  std::shared_ptr<const Witness> next_witness{};
};

// Writes the key-file encoding of scalars[i] times the group's generator to encoded[i].
template <class F>
using GeneratorMultiplier =
    std::function<void(std::span<const Fr> scalars, std::span<Affine<F>> encoded)>;

// Arithmetic on many points of G1, for preparing keys. math/point_kernels.h defines each call.
class PointWorker {
 public:
  virtual ~PointWorker() = default;
  virtual void scale_and_add(std::span<G1Affine> points, std::span<const Fr> scalars,
                             std::span<const G1Affine> addends) = 0;
  virtual void transform(std::span<G1Affine> points, const BlockTransforms& transforms) = 0;
  virtual void sparse_sums(const SparseSums& sums, std::span<G1Affine> out) = 0;
};

// A backend runs one task at a time in each of its lanes: the main one, the urgent one, and the
// side one for sums. Its other functions may be called, and a key may be destroyed, from other
// threads meanwhile.
class Backend {
 public:
  static constexpr size_t kMaxWitnesses = 16;

  virtual ~Backend() = default;

  // Such as "NVIDIA H100 80GB HBM3" or "CPU, 16 threads".
  virtual std::string name() const = 0;
  // Takes the card into use. It must be called before any function below, except has_urgent_lane.
  // It fails with kOutOfMemory while other programs fill the device, and may be called again.
  virtual void start() {}
  // Measures what the card can do, in at most a second. The engine calls it once, on the main
  // lane's thread, after the WinningPoSt warm-up and before it loads any key that is not urgent.
  virtual void tune() {}
  // How long the main lane may go without work before the engine calls `rest`. Nothing means never.
  virtual std::optional<Milliseconds> idle_release() const { return std::nullopt; }
  // Leaves the card's memory to other programs, until the next task or load takes it again. It
  // keeps what urgent keys need, and the least that a proof needs with `keeps_room_for`, which may
  // be null and need not be loaded. The engine calls it on the main lane's thread.
  virtual void rest(const KeyFile* /*keeps_room_for*/) {}
  virtual DeviceReport report() const { return {}; }
  // Whether it can run a WinningPoSt's task beside another.
  virtual bool has_urgent_lane() const { return false; }

  // Where the key's points would be if it were the only key, and no other program were in the way.
  // Fails as `try_load` does if there can never be enough memory.
  virtual Residence forecast(const KeyFile& file, KeyUse use) const = 0;
  // Returns false if idle keys should be destroyed before this circuit's key is loaded.
  virtual bool has_room_for(const Circuit& /*circuit*/) const { return true; }
  // Fails with kKey if a point is damaged, and with kOutOfMemory if there can never be enough
  // memory.
  virtual KeyOrNoRoom try_load(std::shared_ptr<const KeyFile> file, const std::stop_token& stop,
                               KeyUse use) = 0;
  // The same for a caller that will not try again. It throws CardIsFull if there is no room.
  std::unique_ptr<LoadedKey> load(std::shared_ptr<const KeyFile> file, const std::stop_token& stop,
                                  KeyUse use = {}) {
    KeyOrNoRoom answer = try_load(std::move(file), stop, use);
    if (const auto* no_room = std::get_if<NoRoom>(&answer)) throw CardIsFull(no_room->why);
    return std::get<std::unique_ptr<LoadedKey>>(std::move(answer));
  }

  // Whether its tasks should get outlines in place of whole witnesses. The host then checks no
  // Poseidon path, so a task whose outline breaks a row fails at once, with kInvalidInput.
  virtual bool prefers_outline(const Circuit& /*circuit*/) const { return false; }

  // Both tasks throw CardIsFull at once while other programs hold the memory that they need.
  //
  // The sum of h_i H_i, where h = (a b - c) / (X^n - 1). The witness must satisfy the circuit.
  virtual G1 quotient(const LoadedKey& key, const Witness& witness, TaskContext& context) = 0;
  // For each of up to kMaxWitnesses witnesses, its sums over a range of the variables.
  virtual std::vector<Sums> sums(const LoadedKey& key, std::span<const Witness* const> witnesses,
                                 Range variables, TaskContext& context) = 0;

  // For making test keys. `count` is about how many scalars will come, in calls of any length.
  virtual GeneratorMultiplier<Fp> g1_multiplier(size_t count) = 0;
  virtual GeneratorMultiplier<Fp2> g2_multiplier(size_t count) = 0;
  // Each worker may be used by its own thread. Null if the backend has none.
  virtual std::unique_ptr<PointWorker> point_worker() { return nullptr; }
};

}  // namespace cuzk
