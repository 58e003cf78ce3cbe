#include "engine/keys/key_loader.h"

#include "circuits/circuits.h"
#include "engine/trouble.h"
#include "filecoin/published_keys.h"
#include "groth16/keys/key_errors.h"

namespace cuzk {

void KeyLoader::preload(CircuitId id, const std::stop_token& stop, Reply<bool> reply,
                        bool waits_for_download) {
  const auto waiter = std::make_shared<Waiter<bool>>(std::move(reply));
  hub_.update([&] {
    if (closing_.stop_requested()) {
      return hub_.answer(waiter, Error(ErrorCode::kStopping, "the daemon is stopping"));
    }
    KeyStore& store = hub_.scheduler.keys();
    if (store.is_usable(id)) {
      store.touch(id);
      note_use(id);
      return hub_.answer(waiter, true);
    }
    records_[id].preloads[waiter.get()] = waiter;
    if (!waits_for_download) records_[id].impatient.insert(waiter.get());
    awaited_.insert(id);
    store.set_pinned(id, true);
  });
  hub_.on_stop(*waiter, stop, [this, id, own = waiter.get()] {
    end_preload(id, own, Error(ErrorCode::kCancelled, "cancelled"));
  });
}

void KeyLoader::end_preload(CircuitId id, const void* waiter, Outcome<bool> outcome) {
  Record& record = records_[id];
  const auto node = record.preloads.extract(waiter);
  if (!node) return;
  record.impatient.erase(waiter);
  hub_.answer(std::move(node.mapped()), std::move(outcome));
  if (record.preloads.empty()) hub_.scheduler.keys().set_pinned(id, false);
}

void KeyLoader::end_preloads(CircuitId id, const Outcome<bool>& outcome) {
  const Waiters<bool>& preloads = records_[id].preloads;
  while (!preloads.empty()) end_preload(id, preloads.begin()->first, outcome);
}

void KeyLoader::evict(CircuitId id, const std::stop_token& stop,
                      Reply<std::optional<uint64_t>> reply) {
  const auto waiter = std::make_shared<Waiter<std::optional<uint64_t>>>(std::move(reply));
  hub_.update([&] {
    KeyStore& store = hub_.scheduler.keys();
    if (closing_.stop_requested() || (store.ready_copies(id) == 0 && store.leases(id) == 0)) {
      return hub_.answer(waiter, std::optional<uint64_t>());
    }
    records_[id].evictions[waiter.get()] = waiter;
    records_[id].evicted_bytes = residence_of(id).bytes;
    awaited_.insert(id);
    store.discard(id);
  });
  hub_.on_stop(*waiter, stop, [this, id, own = waiter.get()] {
    const auto node = records_[id].evictions.extract(own);
    if (node) hub_.answer(std::move(node.mapped()), Error(ErrorCode::kCancelled, "cancelled"));
  });
}

bool KeyLoader::answer_waiters() {
  const KeyStore& store = hub_.scheduler.keys();
  bool has_answered = false;
  for (auto next = awaited_.begin(); next != awaited_.end();) {
    const CircuitId id = *next;
    Record& record = records_.at(id);
    if (!record.preloads.empty() && store.is_usable(id)) {
      end_preloads(id, false);
      has_answered = true;
    }
    if (!store.is_unloading(id)) {
      for (auto& item : std::exchange(record.evictions, {})) {
        hub_.answer(std::move(item.second), std::optional(record.evicted_bytes));
      }
    }
    next = record.preloads.empty() && record.evictions.empty() ? awaited_.erase(next)
                                                               : std::next(next);
  }
  return has_answered;
}

void KeyLoader::close() {
  closing_.request_stop();
  hub_.update([this] {
    const Error error(ErrorCode::kStopping, "the daemon is stopping");
    for (const CircuitId id : awaited_) {
      end_preloads(id, error);
      for (auto& item : std::exchange(records_[id].evictions, {})) {
        hub_.answer(std::move(item.second), error);
      }
    }
  });
  openers_.close();
}

void KeyLoader::perform(const action::OpenKey& action) {
  const CircuitId id = action.circuit;
  Record& record = records_[id];
  record.loading.emplace();
  openers_.post([this, id, skips_prepared = std::exchange(record.skips_prepared, false)] {
    const ThreadPool::Urgency urgency(class_of(id.kind).has_deadline);
    Opened opened;
    const std::optional<Error> failure = failure_of([&] { open(id, skips_prepared, opened); });
    hub_.update([&] {
      KeyStore& store = hub_.scheduler.keys();
      records_[id].open = opened;
      const bool is_suspect = opened.files.has_old_marker;
      if (opened.key) return report_opened(id);
      if (failure && !(is_suspect && failure->code() == ErrorCode::kKey)) {
        return store.cannot_open(id, *failure);
      }
      if (failure) folder_.note_fault(id, opened.files.stamp, failure->what());
      store.is_downloading(id);
      for (const void* waiter : std::set(records_[id].impatient)) {
        end_preload(id, waiter, Error(ErrorCode::kBusy, "the key is still downloading"));
      }
    });
  });
}

void KeyLoader::open(CircuitId id, bool skips_prepared, Opened& opened) {
  opened.files = folder_.look(id);
  if (opened.files.state == KeyState::kDownloading) return;
  if (opened.files.is_away) throw UnreadableKey(opened.files.reason);
  require(!opened.files.is_unreachable, ErrorCode::kKey, opened.files.reason);
  const KeyOptions& options = folder_.options();
  require(opened.files.state != KeyState::kAbsent, ErrorCode::kKey, "the key of ", name_of(id),
          " is not in the folder ", options.folder.string(), "; `cuzk keys fetch ",
          name_of(id.size), ' ', name_of(id.kind), " --keys ", options.folder, "` downloads ",
          key_stem(id), ".vk and .params");
  OpenedKey files = open_key(
      options, id, [&] { return circuit_of(id); }, closing_.get_token());
  if (!files.why_not_prepared.empty() && !skips_prepared) {
    hub_.events.push(PreparedKeyUnused{id, files.why_not_prepared, files.prepared_is_missing});
  }
  ProvingKey key{files.plain, std::move(files.vk), key_files_of(options, id)[1]};
  if (files.prepared && !skips_prepared) {
    key.file = files.prepared;
    key.prepared_path = prepared_key_path(options.folder, options.prepared_folder, id);
  }
  opened.is_published = files.is_published;
  opened.key = std::make_shared<const ProvingKey>(std::move(key));
}

void KeyLoader::report_opened(CircuitId id) {
  Opened& opened = records_.at(id).open;
  const KeyFile& file = *opened.key->file;
  opened.prefers_outline = true;
  for (size_t device = 0; device < hub_.devices.size(); ++device) {
    if (!hub_.scheduler.devices()[device].takes(id.kind)) continue;
    opened.prefers_outline &= hub_.devices[device]->prefers_outline(file.circuit());
  }
  const WitnessForm form = opened.prefers_outline ? WitnessForm::kOutline : WitnessForm::kWhole;
  KeyStore& store = hub_.scheduler.keys();
  store.opened(id, shape_of(id).partitions * Witness::bytes_for(file.circuit(), form),
               opened.files.has_old_marker || file.is_prepared());
}

std::shared_ptr<const Circuit> KeyLoader::circuit_of(CircuitId id) {
  std::unique_lock lock(circuits_mutex_);
  if (circuits_.contains(id)) return circuits_.at(id);
  lock.unlock();
  auto circuit = std::make_shared<const Circuit>(record_circuit(id, closing_.get_token()));
  lock.lock();
  return circuits_.try_emplace(id, std::move(circuit)).first->second;
}

// If the folder has WindowPoSt keys for several sector sizes, room is kept for the largest.
void KeyLoader::rest(size_t device) {
  std::optional<CircuitId> id;
  for (const SectorSize size : kSectorSizes) {
    for (const JobClass& of : kJobClasses) {
      if (of.key == KeyStanding::kDisplaces && hub_.scheduler.devices()[device].takes(of.kind) &&
          folder_.last_look({of.kind, size}).state == KeyState::kReady) {
        id = {of.kind, size};
      }
    }
  }
  openers_.post([this, device, id] {
    std::shared_ptr<const KeyFile> file;
    // A key that cannot be opened needs no room, and its jobs will report the fault.
    failure_of([&] {
      if (id) file = open_key(folder_.options(), *id, [&] { return circuit_of(*id); }).plain;
    });
    hub_.devices[device]->rest(file, hub_.device_news(device, [](const std::optional<Error>&) {}));
  });
}

// Closing the last descriptor of a large deleted file can take seconds.
void KeyLoader::perform(const action::CloseKey& action) {
  openers_.post([key = std::move(records_.at(action.circuit).open.key)] {});
}

void KeyLoader::perform(const action::LoadKey& action) {
  Record& record = records_.at(action.circuit);
  if (!record.loading && hub_.scheduler.keys().ready_copies(action.circuit) == 0) {
    record.loading.emplace();
  }
  Device& device = *hub_.devices[action.device];
  if (hub_.scheduler.devices()[action.device].is_fallback) {
    const Milliseconds time = device.proof_time(record.open.key->file->circuit());
    hub_.scheduler.keys().set_cpu_time(action.circuit, time);
    hub_.events.push(KeyNoted{action.circuit, concat("the CPU is expected to need up to ",
                                                     whole_ms(time), " ms for a proof")});
  }
  const auto done = [this, action, &device](const std::optional<Error>& failure,
                                            const std::optional<NoRoom>& no_room) {
    hub_.device_news(action.device, [&](const std::optional<Error>& /*failure*/) {
      KeyStore& store = hub_.scheduler.keys();
      if (failure) return store.refused(action.device, action.circuit, *failure);
      if (no_room) return store.lacks_room(action.device, action.circuit, no_room->why);
      store.loaded(action.device, action.circuit);
      hub_.scheduler.set_side_lane_keys(action.device, device.side_lane_keys());
    })(failure);
  };
  device.load(action.circuit, *record.open.key->file, action.could_make_room, done);
}

void KeyLoader::perform(const action::FreeKey& action) {
  const auto done = [this, action](const std::optional<Error>& /*failure*/) {
    hub_.scheduler.keys().freed(action.device, action.circuit);
  };
  hub_.devices[action.device]->free(action.circuit, hub_.device_news(action.device, done));
}

void KeyLoader::perform(const action::KeyIsReady& action) {
  const CircuitId id = action.circuit;
  Record& record = records_.at(id);
  record.ready_at = hub_.since_start.elapsed();
  record.fits_no_device = false;
  note_use(id);
  folder_.forget_fault(id);
  const Stopwatch loading = std::exchange(record.loading, std::nullopt).value_or(Stopwatch());
  hub_.events.push(KeyLoaded{id, record.open.is_published, record.open.key->file->is_prepared(),
                             loading.elapsed()});
  if (record.open.files.has_old_marker) {
    hub_.events.push(
        KeyNoted{id, "it is whole, so the old .aria2 file beside it is ignored; delete that file"});
  }
}

void KeyLoader::perform(const action::KeyFailed& action) {
  const CircuitId id = action.circuit;
  Record& record = records_[id];
  if (action.has_fallback && record.open.key->file->is_prepared()) {
    record.skips_prepared = true;
    return hub_.events.push(PreparedKeyUnused{id, action.error.what(), false});
  }
  if (is_about_the_key(action.error)) {
    folder_.note_fault(id, record.open.files.stamp, action.error.what());
  }
  record.fits_no_device = action.error.code() == ErrorCode::kOutOfMemory && !action.may_pass;
  if (!action.has_fallback) end_preloads(id, as_callers_see_it(action.error));
}

void KeyLoader::discard(CircuitId id, const std::optional<std::string>& fault) {
  Record& record = records_.at(id);
  ++record.discards;
  if (fault) folder_.note_fault(id, record.open.files.stamp, *fault);
  hub_.scheduler.keys().discard(id);
}

void KeyLoader::scan_folder() {
  for (const PublishedKey& published : published_keys()) {
    const CircuitId id = published.id;
    const KeyFiles files = folder_.look(id);
    bool reloads = false;
    hub_.update([&] {
      Record& record = records_[id];
      const bool is_faulty = files.state == KeyState::kDamaged || files.has_stalled;
      if (std::exchange(record.last_note, is_faulty ? files.reason : "") != files.reason &&
          is_faulty) {
        hub_.events.push(KeyNoted{id, files.reason});
      }
      KeyStore& store = hub_.scheduler.keys();
      reloads = files.state == KeyState::kReady && files.prepared_is_settled &&
                store.is_usable(id) && files.prepared != record.open.files.prepared;
      if (!reloads) return;
      hub_.events.push(KeyNoted{
          id, "a new prepared key has appeared, so it is loaded again after its running jobs"});
      store.discard(id);
    });
    if (reloads)
      preload(
          id, {}, [](const Outcome<bool>&) {}, /*waits_for_download=*/false);
  }
}

void KeyLoader::note_whether_disk_is_wanted() {
  const KeyStore& store = hub_.scheduler.keys();
  disk_is_wanted_ = std::ranges::any_of(records_, [&](const auto& item) {
    const CircuitId id = item.first;
    return store.is_loading(id) || (class_of(id.kind).has_deadline && store.leases(id) > 0);
  });
}

// Its thread has a low priority, so it must not take the Hub's lock, for which proofs wait.
void KeyLoader::check_contents(const std::stop_token& stop) {
  const auto before_reading = [&] {
    while (disk_is_wanted_ && sleep_for(Milliseconds(100), stop)) {
    }
    throw_if_stopped(stop);
  };
  for (const PublishedKey& published : published_keys()) {
    if (stop.stop_requested()) return;
    if (const auto fault = checker_.check_if_due(published.id, before_reading)) {
      hub_.events.push(KeyNoted{published.id, *fault});
    }
  }
}

KeyLoader::Version KeyLoader::version_of(CircuitId id) const {
  const Opened& opened = records_.at(id).open;
  return {opened.files.stamp,
          opened.key->file->is_prepared() ? std::optional(opened.files.prepared) : std::nullopt};
}

Residence KeyLoader::residence_of(CircuitId id) const {
  Residence sum;
  for (size_t device = 0; device < hub_.devices.size(); ++device) {
    if (!hub_.scheduler.devices()[device].is_in_service()) continue;
    const Residence part = hub_.devices[device]->residence(id);
    sum = {sum.bytes + part.bytes, std::max(sum.tier, part.tier)};
  }
  return sum;
}

std::vector<KeyStatus> KeyLoader::status() const {
  const KeyStore& store = hub_.scheduler.keys();
  std::vector<KeyStatus> all;
  for (const auto& [id, record] : records_) {
    if (store.ready_copies(id) == 0) continue;
    const size_t users = store.leases(id);
    all.push_back({id, residence_of(id), users, record.open.key->file->is_prepared(),
                   users == 0 ? hub_.clock.now() - record.last_use : Milliseconds(),
                   store.ready_copies(id), !record.open.is_published});
  }
  return all;
}

CircuitHealth KeyLoader::health_of(CircuitId id) const {
  const KeyStore& store = hub_.scheduler.keys();
  const KeyFiles files = folder_.last_look(id);
  CircuitHealth health{files.state, files.reason, store.ready_copies(id) > 0};
  // A loaded key goes on working whatever becomes of its files' names.
  if (store.is_usable(id)) health = {KeyState::kReady, "", true};
  if (const std::optional<std::string> fault = checker_.fault_of(id, files.stamp)) {
    health = {KeyState::kDamaged, *fault, health.is_loaded, health.has_usable_key()};
  }
  if (health.state == KeyState::kReady && store.is_loading(id)) health.state = KeyState::kLoading;
  health.is_required = folder_.is_required(id);
  health.has_stalled = health.state == KeyState::kDownloading && files.has_stalled;
  health.lacks_files = files.state == KeyState::kAbsent;
  const auto found = records_.find(id);
  health.preload_failed = found != records_.end() && found->second.preload_failed;
  health.has_device = (found == records_.end() || !found->second.fits_no_device) &&
                      std::ranges::any_of(hub_.scheduler.devices(), [&](const DeviceState& device) {
                        return device.is_a_working_card() && device.takes(id.kind);
                      });
  return health;
}

}  // namespace cuzk
