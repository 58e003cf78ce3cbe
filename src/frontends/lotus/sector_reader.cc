#include "frontends/lotus/sector_reader.h"

#include <algorithm>
#include <atomic>
#include <deque>

#include "filecoin/challenges.h"
#include "filecoin/formats/bincode.h"
#include "math/poseidon.h"

namespace cuzk::lotus {
namespace {

// lotus-worker has as many readers, so storage hosts see the load that they are used to.
constexpr size_t kReaders = 32;
// Beyond this many storage paths, some share their readers.
constexpr size_t kMostGroups = 64;

Fr root_of(const MerklePath& path, const std::vector<uint32_t>& arities) {
  Fr node = path.leaf;
  uint64_t index = path.index;
  auto siblings = path.siblings.begin();
  for (const uint32_t arity : arities) {
    std::vector<Fr> children(arity);
    for (size_t i = 0; i < arity; ++i) children[i] = i == index % arity ? node : *siblings++;
    node = Poseidon::get(arity).hash(children);
    index /= arity;
  }
  return node;
}

class Reading {
 public:
  Reading(const MinerClient& miner, const PostCall& call, Milliseconds time_limit,
          std::stop_token stop, Paths paths)
      : miner_(miner),
        call_(call),
        time_limit_(time_limit),
        stop_(std::move(stop)),
        paths_(paths),
        places_(call.sectors.size()),
        proofs_{std::vector<std::string>(call.sectors.size())} {}

  SectorProofs run() {
    const size_t count = call_.sectors.size();
    ThreadPool(std::min(count, kReaders)).for_each(count, [this](size_t index) { find(index); });
    std::vector<Group*> readers;
    std::deque<Group> groups = make_groups();
    for (Group& group : groups) {
      const size_t share = std::max<size_t>(2, divide_up(kReaders * group.sectors.size(), count));
      readers.insert(readers.end(), std::min(share, group.sectors.size()), &group);
    }
    since_start_.lap();
    ThreadPool(readers.size()).for_each(readers.size(), [&](size_t reader) {
      Group& group = *readers[reader];
      for (size_t i = group.next++; i < group.sectors.size(); i = group.next++)
        read(group.sectors[i]);
    });
    return std::move(proofs_);
  }

 private:
  // A group is the sectors of one storage path. It has readers of its own, so a path that hangs
  // delays no other.
  struct Group {
    std::vector<size_t> sectors;
    std::atomic<size_t> next = 0;
  };
  // A place is a storage path's id and one of its URLs.
  using Place = std::pair<std::string, std::string>;
  struct Record {
    Milliseconds last_answer;  // Until the place answers, this is when it was first asked.
    bool is_given_up = false;
  };

  void find(size_t index) {
    const SectorChallenge& sector = call_.sectors[index];
    for (const Storage& storage :
         miner_.find_sector({call_.miner, sector.number}, sector.is_updated, stop_)) {
      for (const std::string& url : storage.urls) places_[index].emplace_back(storage.id, url);
    }
  }

  std::deque<Group> make_groups() const {
    std::deque<Group> groups;
    std::map<std::string, size_t> group_of;
    for (size_t index = 0; index < places_.size(); ++index) {
      const std::string id = places_[index].empty() ? "" : places_[index][0].first;
      const size_t group = group_of.try_emplace(id, group_of.size() % kMostGroups).first->second;
      if (group == groups.size()) groups.emplace_back();
      groups[group].sectors.push_back(index);
    }
    return groups;
  }

  void read(size_t index) {
    std::string causes;
    for (const Place& place : places_[index]) {
      try {
        proofs_.elements[index] = read_from(place, call_.sectors[index]);
        return;
      } catch (const Error& error) {
        throw_if_stopped(stop_);
        if (error.code() == ErrorCode::kOutOfMemory) throw;
        causes += concat(causes.empty() ? "" : "; ", "storage ", place.first, ": ", error.what());
      }
    }
    const std::lock_guard lock(mutex_);
    proofs_.faults[call_.sectors[index].number] =
        causes.empty() ? "the miner knows of no storage that has it" : causes;
  }

  // A connection that breaks says nothing about the sector, so it gets a second try.
  std::string read_from(const Place& place, const SectorChallenge& sector) {
    for (bool is_first_try = true;; is_first_try = false) {
      const Milliseconds limit = time_for(place);
      try {
        std::string element = miner_.read_vanilla_proof(place.second, call_, sector, limit, stop_);
        note(place, /*has_timed_out=*/false);
        check_vanilla_proof(element, call_.type.circuit, sector, paths_);
        return element;
      } catch (const Error& error) {
        note(place, error.code() == ErrorCode::kBusy);
        if (error.code() != ErrorCode::kIo || !is_first_try) throw;
      }
    }
  }

  // Fails if the place is not to be asked any more.
  Milliseconds time_for(const Place& place) {
    const Milliseconds now = since_start_.elapsed();
    const Milliseconds left = 10 * time_limit_ - now;
    require(left.count() > 0, ErrorCode::kBusy, "the partition's time ran out before it was read");
    const std::lock_guard lock(mutex_);
    require(!records_.try_emplace(place, Record{now}).first->second.is_given_up, ErrorCode::kBusy,
            "it was not asked, since it has stopped answering");
    return std::min(time_limit_, left);
  }

  void note(const Place& place, bool has_timed_out) {
    const std::lock_guard lock(mutex_);
    const Milliseconds now = since_start_.elapsed();
    Record& record = records_.at(place);
    if (!has_timed_out) record.last_answer = now;
    record.is_given_up = now - record.last_answer >= 2 * time_limit_;
  }

  const MinerClient& miner_;
  const PostCall& call_;
  const Milliseconds time_limit_;
  const std::stop_token stop_;
  const Paths paths_;
  Stopwatch since_start_;
  std::vector<std::vector<Place>> places_;  // Each sector has one list.
  std::mutex mutex_;
  std::map<Place, Record> records_;
  SectorProofs proofs_;
};

}  // namespace

SectorProofs read_sector_proofs(const MinerClient& miner, const PostCall& call,
                                Milliseconds time_limit, const std::stop_token& stop, Paths paths) {
  return Reading(miner, call, time_limit, stop, paths).run();
}

void check_vanilla_proof(std::string_view element, CircuitId id, const SectorChallenge& sector,
                         Paths hashing) {
  const Request holder{.vanilla_proofs = {std::string(element)}};
  BincodeReader reader(holder, 0);
  reader.enter("sector_id");
  if (const uint64_t number = reader.integer(); number != sector.number) {
    reader.refuse("is ", number, ", not ", sector.number);
  }
  reader.enter("comm_r");
  const Fr comm_r = reader.scalar();
  if (to_bytes(comm_r) != sector.comm_r) reader.refuse("is not the one that the miner asked for");
  reader.enter("inclusion_proofs");
  reader.expect_count(1, "sectors");
  reader.expect_count(sector.leaves.size(), "paths");
  const TreeShape tree = TreeShape::of_replica(id);
  std::vector<MerklePath> paths(sector.leaves.size());
  for (MerklePath& path : paths) path = reader.path(tree);
  reader.enter("comm_r_last");
  const Fr comm_c = reader.scalar();
  const Fr comm_r_last = reader.scalar();
  reader.expect_end();
  // A storage host only repeats the comm_r that it was given.
  if (comm_r_of(comm_c, comm_r_last) != comm_r) {
    reader.refuse("does not lead to the sector's comm_r, so the files are another sector's");
  }
  for (size_t i = 0; i < paths.size(); ++i) {
    reader.enter("inclusion_proofs", i);
    if (paths[i].index != sector.leaves[i]) reader.refuse("does not open the challenged leaf");
    if (paths[i].root != comm_r_last ||
        (hashing == Paths::kHashed && root_of(paths[i], shape_of(id).arities) != comm_r_last)) {
      reader.refuse("does not lead to comm_r_last, so the sector's files are damaged");
    }
  }
}

}  // namespace cuzk::lotus
