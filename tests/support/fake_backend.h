// Keys and a backend that cost nothing, for testing what lies above them with real circuits.
//
// Every point of the verifying key is a generator, so a proof verifies exactly when its C makes up
// for the sum of the public inputs. The quotient returns half of that, and the sums return the
// other half in proportion to their range. So a proof is valid only if every task of that very
// partition went into it once.
#pragma once

#include <fstream>

#include "circuits/circuits.h"
#include "groth16/backend.h"
#include "groth16/keys/key_file.h"
#include "math/curve.h"

namespace cuzk {

// The `.params` file has the right header and lengths, and holes for points.
inline VerifyingKey write_fake_key(const std::filesystem::path& folder, CircuitId id) {
  const Circuit circuit = record_circuit(id);
  const G1Affine g1 = generator<Fp>();
  const G2Affine g2 = generator<Fp2>();
  VerifyingKey vk{g1, g1, g2, g2, g1, g2, std::vector(circuit.publics, g1)};
  const std::string stem = folder / key_stem(id);
  write_file(stem + ".vk", as_text(vk.serialize()));
  std::ofstream params(stem + ".params", std::ios::binary);
  params << as_text(vk.serialize());
  const KeyLayout layout(circuit);
  for (const KeyLayout::Section& section : layout.sections) {
    params.seekp(static_cast<std::streamoff>(section.offset - KeyLayout::kCountBytes));
    params << as_text(big_endian(static_cast<uint32_t>(section.count)));
  }
  params.close();
  std::filesystem::resize_file(stem + ".params", layout.params_bytes);
  return vk;
}

// Each hook runs at the start of its call, and may block or throw. A CardIsFull that it throws in a
// load becomes the answer that there is no room.
struct FakeBehaviour {
  size_t room = 100;        // For this many keys.
  bool needs_room = false;  // Whether loading fails without it.
  bool has_urgent_lane = false;
  bool prefers_outline = false;
  bool has_side_lane = false;  // It applies to the keys whose jobs have several partitions.
  std::optional<Milliseconds> idle_release;
  std::function<void(const KeyFile* keeps_room_for)> on_rest;
  std::function<void(size_t device)> on_start;
  std::function<void(size_t device)> on_tune;
  std::function<void(size_t device)> on_free;
  std::function<void(size_t device)> on_report;
  std::function<void(size_t device, const KeyFile&)> on_file;  // In a load, after on_load.
  std::function<void(size_t device)> on_task;                  // Before either task.
  std::function<void(size_t device)> on_device;                // Before any of the next three.
  std::function<void(const std::stop_token&)> on_load;
  std::function<void(const std::stop_token&)> on_quotient;
  std::function<void(const Witness&, const Witness* next)> on_witnesses;  // Of a quotient.
  std::function<void(size_t witnesses)> on_sums;
  std::function<void(const std::stop_token&)> on_side_sums;  // After on_sums, in the side lane.
  std::function<uint64_t(size_t device)> quotient_error;     // In multiples of the generator.
  std::function<uint64_t(size_t device)> sums_error;
};

class FakeBackend : public Backend {
 public:
  static constexpr uint64_t kKeyBytes = 1000;

  // The behaviour may be changed between calls.
  FakeBackend(const FakeBehaviour& behaviour, size_t device)
      : behaviour_(behaviour), device_(device) {}

  std::string name() const override { return "fake"; }
  void start() override {
    if (behaviour_.on_start) behaviour_.on_start(device_);
  }
  void tune() override {
    if (behaviour_.on_tune) behaviour_.on_tune(device_);
  }
  std::optional<Milliseconds> idle_release() const override { return behaviour_.idle_release; }
  void rest(const KeyFile* keeps_room_for) override { behaviour_.on_rest(keeps_room_for); }
  DeviceReport report() const override {
    if (behaviour_.on_report) behaviour_.on_report(device_);
    return {static_cast<int>(device_), 2 * kKeyBytes, kKeyBytes};
  }
  bool has_urgent_lane() const override { return behaviour_.has_urgent_lane; }

  bool prefers_outline(const Circuit& /*circuit*/) const override {
    return behaviour_.prefers_outline;
  }

  Residence forecast(const KeyFile& /*file*/, KeyUse /*use*/) const override { return {kKeyBytes}; }

  bool has_room_for(const Circuit& /*circuit*/) const override {
    return static_cast<size_t>(token_.use_count()) <= behaviour_.room;
  }

  KeyOrNoRoom try_load(std::shared_ptr<const KeyFile> file, const std::stop_token& stop,
                       KeyUse use) override {
    try {
      if (behaviour_.on_device) behaviour_.on_device(device_);
      if (behaviour_.on_load) behaviour_.on_load(stop);
      if (behaviour_.on_file) behaviour_.on_file(device_, *file);
    } catch (const CardIsFull& error) {
      return NoRoom{error.what()};
    }
    if (behaviour_.needs_room && !has_room_for(file->circuit())) {
      require(behaviour_.room > 0, ErrorCode::kOutOfMemory, "no room");
      return NoRoom{"no room"};
    }
    return std::make_unique<FakeKey>(*this, file->circuit().variables(), use);
  }

  G1 quotient(const LoadedKey& key, const Witness& witness, TaskContext& context) override {
    if (behaviour_.on_device) behaviour_.on_device(device_);
    if (behaviour_.on_task) behaviour_.on_task(device_);
    if (behaviour_.on_quotient) behaviour_.on_quotient(context.stop);
    if (behaviour_.on_witnesses) behaviour_.on_witnesses(witness, context.next_witness.get());
    context.times[Stage::kNtt] += Milliseconds(1);
    return half_of_c(key, witness) + error_of(behaviour_.quotient_error);
  }

  std::vector<Sums> sums(const LoadedKey& key, std::span<const Witness* const> witnesses,
                         Range variables, TaskContext& context) override {
    if (behaviour_.on_device) behaviour_.on_device(device_);
    if (behaviour_.on_task) behaviour_.on_task(device_);
    if (behaviour_.on_sums) behaviour_.on_sums(witnesses.size());
    if (behaviour_.on_side_sums && context.is_in_side_lane) behaviour_.on_side_sums(context.stop);
    const Fr whole = Fr::from(dynamic_cast<const FakeKey&>(key).variables);
    const Fr share = Fr::from(variables.size()) * whole.inverse();
    std::vector<Sums> all;
    for (const Witness* witness : witnesses) {
      all.push_back({.l = multiply(half_of_c(key, *witness).to_affine(), share) +
                          error_of(behaviour_.sums_error)});
    }
    return all;
  }

  GeneratorMultiplier<Fp> g1_multiplier(size_t /*count*/) override { return {}; }
  GeneratorMultiplier<Fp2> g2_multiplier(size_t /*count*/) override { return {}; }

 private:
  struct FakeKey : LoadedKey {
    FakeKey(const FakeBackend& its_owner, size_t its_variables, KeyUse its_use)
        : owner(its_owner), variables(its_variables), use(its_use) {}
    FakeKey(const FakeKey&) = delete;
    FakeKey& operator=(const FakeKey&) = delete;
    ~FakeKey() override {
      if (owner.behaviour_.on_free) owner.behaviour_.on_free(owner.device_);
    }
    Residence residence() const override { return {kKeyBytes}; }
    bool has_side_lane() const override { return use.partitions > 1 && may_have_side_lane; }
    const FakeBackend& owner;
    const size_t variables;
    const KeyUse use;
    const bool may_have_side_lane = owner.behaviour_.has_side_lane;
    std::shared_ptr<int> token = owner.token_;
  };

  G1 error_of(const std::function<uint64_t(size_t)>& hook) const {
    return multiply(generator<Fp>(), Fr::from(hook ? hook(device_) : 0));
  }

  G1 half_of_c(const LoadedKey& key, const Witness& witness) const {
    require(dynamic_cast<const FakeKey&>(key).token == token_, ErrorCode::kInternal,
            "another backend's key");
    Fr sum = Fr::one();
    for (const Fr& input : witness.public_inputs()) sum += input;
    return multiply(-generator<Fp>(), sum * (Fr::one() + Fr::one()).inverse());
  }

  const FakeBehaviour& behaviour_;
  size_t device_;
  std::shared_ptr<int> token_ = std::make_shared<int>();  // Each loaded key has a copy.
};

inline std::vector<std::unique_ptr<Backend>> fake_backends(const FakeBehaviour& behaviour,
                                                           size_t count = 1) {
  std::vector<std::unique_ptr<Backend>> backends(count);
  for (size_t i = 0; i < count; ++i) backends[i] = std::make_unique<FakeBackend>(behaviour, i);
  return backends;
}

}  // namespace cuzk
