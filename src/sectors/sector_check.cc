#include "sectors/sector_check.h"

#include <future>

#include "filecoin/challenges.h"
#include "filecoin/cid.h"
#include "sectors/node_io.h"
#include "sectors/tree_builder.h"
#include "sectors/vanilla.h"
#include "sectors/verdict.h"

namespace cuzk {
namespace {

// A replica stays sound until some step finds otherwise, and the later steps then leave it alone.
struct Candidate : CheckedReplica {
  bool is_open() const { return state == ReplicaState::kSound; }
  void judge(Verdict verdict, std::string why) {
    state = verdict == Verdict::kEvidence ? ReplicaState::kFaulty : ReplicaState::kUnchecked;
    cause = std::move(why);
  }
  template <class Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (const std::exception& error) {
      judge(verdict_on_files(error, files.cache), error.what());
    }
  }
  bool has(const Bytes32& comm_r) const { return roots && roots->comm_r == comm_r; }

  std::optional<SectorRoots> roots;
  std::set<uint32_t> discarded_rows;
};

// Runs one read for each replica within the time limits, and judges those whose read fails.
void read_each(std::span<Candidate* const> replicas,
               const std::function<SectorRead(Candidate&)>& read_of, std::string_view verb,
               const ReadLimits& limits, const TreeTools& tools, ThreadPool& pool) {
  // A batch shares one time limit, and its vanilla proofs are all held at once.
  constexpr size_t kBatch = 500;
  for (const Range range : split({0, replicas.size()}, kBatch)) {
    const std::span batch = replicas.subspan(range.begin, range.size());
    std::vector<SectorRead> reads;
    for (Candidate* replica : batch) reads.push_back(read_of(*replica));
    try {
      const std::vector<SectorOutcome> outcomes = read_side_by_side(reads, limits, pool);
      for (size_t i = 0; i < outcomes.size(); ++i) {
        const std::optional<ReadFailure>& failure = outcomes[i].failure;
        if (failure) batch[i]->judge(failure->verdict, failure->cause);
      }
    } catch (const std::exception& error) {
      for (Candidate* replica : batch) replica->judge(Verdict::kOurs, error.what());
    }
    if (replicas.size() <= kBatch) continue;
    tools.note(concat(verb, ' ', range.end, " of ", replicas.size(), " replicas."));
  }
}

Candidate surveyed(Candidate replica) {
  replica.attempt([&] {
    require(!replica.files.cache.empty(), ErrorCode::kIo, replica.files.sealed.string(),
            " has no cache folder in any of the storage folders");
    const ReplicaSurvey survey(replica.files);
    if (survey.is_sealing) {
      replica.state = ReplicaState::kSealing;
      return;
    }
    if (!replica.files.sealed.empty()) replica.size = survey.size;
    replica.discarded_rows = survey.discarded_rows;
    replica.roots.emplace(replica.files.cache);
  });
  return replica;
}

// The reading works on a copy, since it is abandoned if its mount hangs.
SectorRead survey_of(Candidate& replica) {
  return {replica.files, [own = replica, original = &replica](ReadWatch& watch) -> SectorHashing {
            const ReadWatch::Call call(watch, own.files.cache);
            return [original, result = surveyed(own)] {
              *original = result;
              return std::string();
            };
          }};
}

// The chain's commitment is that of either replica, so it is a fault only if neither has it.
void hold_to_commitment(std::span<Candidate> replicas, const Bytes32& comm_r) {
  bool is_any_finished = false;
  for (const Candidate& replica : replicas) {
    // A p_aux that could not be read may be the one.
    if (!replica.roots && replica.state != ReplicaState::kSealing) return;
    is_any_finished |= replica.roots.has_value();
  }
  const auto match =
      std::ranges::find_if(replicas, [&](const Candidate& each) { return each.has(comm_r); });
  const std::string listed = "the listed commitment " + to_cid(comm_r, Commitment::kReplica);
  for (Candidate& replica : replicas) {
    if (replica.has(comm_r) || (match != replicas.end() && match->is_update != replica.is_update)) {
      continue;
    }
    const std::string file = replica.files.cache / kRootsFile;
    if (replica.roots) {
      replica.judge(Verdict::kEvidence,
                    concat(file, " is damaged or belongs to another sector: it gives ",
                           to_cid(replica.roots->comm_r, Commitment::kReplica), ", not ", listed));
    } else if (!is_any_finished) {
      replica.judge(Verdict::kEvidence, concat(file, " is missing, though there is ", listed));
    }
  }
}

// Takes one sector's replicas, once they have been surveyed.
void judge_together(std::vector<Candidate>& replicas, const std::optional<Bytes32>& comm_r) {
  // Once an update is on the chain, the miner may delete the old replica and keep its cache.
  const bool is_updated = std::ranges::any_of(replicas, [](const Candidate& replica) {
    return replica.is_update && replica.state != ReplicaState::kSealing;
  });
  std::erase_if(replicas, [&](const Candidate& replica) {
    return is_updated && !replica.is_update && replica.files.sealed.empty() &&
           !(comm_r && replica.has(*comm_r));
  });
  if (comm_r) hold_to_commitment(replicas, *comm_r);
  for (Candidate& replica : replicas) {
    if (!replica.is_open() || !replica.files.sealed.empty()) continue;
    replica.judge(Verdict::kEvidence,
                  replica.files.cache.string() + " has no replica in any of the storage folders");
  }
}

// Gives each listed commitment to its sector.
struct Expectations {
  Expectations(const StorageListing& storage, const CheckOptions& options) {
    std::multimap<uint64_t, SectorName> by_number;
    for (const auto& entry : storage.sectors) by_number.emplace(entry.first.number, entry.first);
    for (const uint64_t number : options.sectors) {
      if (!by_number.contains(number)) absent.emplace(number, std::nullopt);
    }
    for (const ListedCommitment& listed : options.commitments) {
      if (!options.sectors.empty() && !options.sectors.contains(listed.number)) continue;
      const auto [first, last] = by_number.equal_range(listed.number);
      require(listed.miner || std::distance(first, last) < 2, ErrorCode::kInvalidInput,
              "several miners have a sector ", listed.number,
              " here, so its commitment must be listed under its whole name, such as ",
              first == last ? "" : first->second.text());
      const SectorName name{listed.miner.value_or(first == last ? 0 : first->second.miner),
                            listed.number};
      if (!storage.sectors.contains(name)) {
        absent.erase({listed.number, std::nullopt});
        absent.emplace(listed.number, listed.miner);
      }
      const Bytes32& known = comm_r.emplace(name, listed.comm_r).first->second;
      require(known == listed.comm_r, ErrorCode::kInvalidInput, "sector ", listed.number,
              " is listed with two different commitments");
    }
  }

  std::map<SectorName, Bytes32> comm_r;
  std::set<std::pair<uint64_t, std::optional<uint64_t>>> absent;  // A number, and a miner.
};

// Makes a WindowPoSt's challenges with fresh randomness.
SectorRead challenge_of(const Candidate& replica, ThreadPool& pool) {
  const CircuitId id{ProofKind::kWindow, *replica.size};
  const std::vector<uint64_t> leaves =
      post_challenges(proof_type(id.kind, default_registered_proof(id)),
                      to_bytes(random_nonzero_fr()), replica.number, 0, 0);
  return post_sector_read(id, {replica.number, replica.roots->comm_r, replica.files}, leaves,
                          &pool);
}

// cuzk reads a tree file with any number of rows. The miner reads them all with its own number.
void hold_to_rows(Candidate& replica, std::optional<uint64_t> rows_to_discard) {
  const std::set<uint32_t>& found = replica.discarded_rows;
  const std::string files = "the tree-r-last files in " + replica.files.cache.string();
  const uint32_t wanted = SectorLayout::of(*replica.size).discarded_rows(rows_to_discard);
  if (found.size() > 1) {
    replica.judge(Verdict::kEvidence, files + " leave out different numbers of rows");
  } else if (rows_to_discard && !found.empty() && !found.contains(wanted)) {
    replica.judge(Verdict::kEvidence, concat(files, " leave out ", *found.begin(),
                                             " rows, but the miner expects ", wanted));
  }
}

std::vector<Candidate*> open_among(std::span<Candidate> replicas) {
  std::vector<Candidate*> open;
  for (Candidate& replica : replicas) {
    if (replica.is_open()) open.push_back(&replica);
  }
  return open;
}

// Builds tree R again and compares it with its files, whose roots the challenges have checked.
void check_every_node(const Candidate& replica, LaneCrew& crew) {
  const SectorLayout layout = SectorLayout::of(*replica.size);
  std::vector<File> trees;
  trees.reserve(layout.parts);
  for (size_t part = 0; part < layout.parts; ++part) {
    trees.push_back(File::open(layout.tree_file(replica.files.cache, kTreeR, part)));
  }
  TreeComparison comparison(layout, trees);
  std::optional<uint64_t> leaf;
  try {
    build_replica_tree(crew, "Hashing " + replica.files.sealed.string(),
                       open_nodes(replica.files.sealed, layout.nodes()), layout,
                       comparison.first_row(), comparison.sink());
    leaf = comparison.differing_leaf();
  } catch (const NodeOutsideField& error) {
    leaf = error.position();
  }
  if (!leaf) return;
  // The hasher's word is no evidence. That leaf is opened on the CPU as a PoSt would open it, which
  // also tells which file is the damaged one.
  ReadWatch watch;
  ReplicaOpenings(replica.files, {ProofKind::kWindow, *replica.size}, {*leaf}, watch)
      .paths(replica.roots->comm_c, replica.roots->comm_r, crew.pool());
  fail(ErrorCode::kDevice, replica.files.sealed.string(), " seemed damaged near byte ",
       *leaf * kNodeBytes, ", but is sound there when it is read again and hashed on the CPU; ",
       "the card, the memory or the disk is unreliable");
}

void check_all_nodes(std::span<Candidate* const> open, const TreeTools& tools) {
  if (open.empty()) return;
  const SectorSize largest = *std::ranges::max(open, {}, &Candidate::size)->size;
  LaneCrew crew(tools, SectorLayout::of(largest), 1);
  Stopwatch since_note;
  for (size_t i = 0; i < open.size(); ++i) {
    open[i]->attempt([&] { check_every_node(*open[i], crew); });
    if (since_note.elapsed() < std::chrono::seconds(5)) continue;
    since_note.lap();
    tools.note(concat("Hashed ", i + 1, " of ", open.size(), " replicas."));
  }
}

}  // namespace

std::vector<CheckedReplica> check_sectors(const StorageListing& storage,
                                          const CheckOptions& options, const TreeTools& tools) {
  const Expectations expected(storage, options);
  std::map<SectorName, std::vector<Candidate>> sectors;
  std::vector<Candidate*> all;
  for (const auto& [name, stored] : storage.sectors) {
    if (!options.sectors.empty() && !options.sectors.contains(name.number)) continue;
    for (const StoredReplica& replica : stored) {
      sectors[name].push_back({{name.miner, name.number, replica.is_update, replica.files}});
    }
    for (Candidate& replica : sectors[name]) all.push_back(&replica);
  }
  ThreadPool pool(tools.threads);
  read_each(all, survey_of, "Looked at", options.reading, tools, pool);
  std::vector<Candidate> replicas;
  for (auto& [name, own] : sectors) {
    const auto listed = expected.comm_r.find(name);
    judge_together(own,
                   listed != expected.comm_r.end() ? std::optional(listed->second) : std::nullopt);
    std::ranges::move(own, std::back_inserter(replicas));
  }
  // A card takes a while to start, and can do that during the challenges.
  std::future<std::unique_ptr<TreeHasher>> hasher;
  if (options.is_full) hasher = std::async(std::launch::async, tools.make_hasher);
  const auto challenge = [&](const Candidate& replica) { return challenge_of(replica, pool); };
  read_each(open_among(replicas), challenge, "Challenged", options.reading, tools, pool);
  for (Candidate* replica : open_among(replicas)) hold_to_rows(*replica, options.rows_to_discard);
  TreeTools started = tools;
  started.make_hasher = [&] { return hasher.valid() ? hasher.get() : tools.make_hasher(); };
  if (options.is_full) check_all_nodes(open_among(replicas), started);

  std::vector<CheckedReplica> checked(replicas.begin(), replicas.end());
  for (const auto& [number, miner] : expected.absent) {
    checked.push_back({.miner = miner,
                       .number = number,
                       .state = ReplicaState::kFaulty,
                       .cause = "none of the storage folders has any of its files"});
  }
  return checked;
}

}  // namespace cuzk
