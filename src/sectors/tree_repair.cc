#include "sectors/tree_repair.h"

#include "sectors/node_io.h"
#include "sectors/seal_records.h"
#include "sectors/tree_builder.h"

namespace cuzk {
namespace {

namespace fs = std::filesystem;

// Any of the files may be the damaged one, so each gives a vote for a number of discarded rows.
class RowVotes {
 public:
  explicit RowVotes(const SectorLayout& layout) : layout_(layout) {}

  void hear(const fs::path& cache) {
    for (size_t part = 0; part < layout_.parts; ++part) {
      hear_tree_file(layout_.tree_file(cache, kTreeR, part));
    }
    hear_t_aux(cache / kStoresFile);
  }

  bool are_only_lengths() const {
    return std::ranges::all_of(votes_, [](const auto& vote) { return vote.second < kRecord; });
  }

  std::optional<uint64_t> winner() const {
    if (votes_.empty()) return std::nullopt;
    return std::ranges::max_element(votes_, {}, [](const auto& vote) { return vote.second; })
        ->first;
  }

 private:
  // One vote of each kind outweighs all those of the kinds before it. A file may have been cut to a
  // length that happens to fit, but then it does not end in a root.
  static constexpr size_t kLength = 1;
  static constexpr size_t kRecord = 100;
  static constexpr size_t kLengthAndRoot = 10000;

  void hear_tree_file(const fs::path& path) try {
    const File file = File::open(path);
    const std::optional<uint32_t> rows = layout_.discarded_rows_of_file(file.size());
    if (!rows) return;
    votes_[*rows] += kLength;
    std::array<StoredNode, 9> top;
    if (file.size() < sizeof(top)) return;
    load_nodes(file, file.size() / kNodeBytes - top.size(), top);
    if (hashes_to(std::span(top).first(8), top.back())) votes_[*rows] += kLengthAndRoot;
  } catch (const Error&) {
    // A file that cannot be read has no vote.
  }

  void hear_t_aux(const fs::path& path) try {
    const std::optional<uint64_t> rows = discarded_rows_in_t_aux(read_file(path));
    if (rows && *rows < layout_.height) votes_[*rows] += kRecord;
  } catch (const Error&) {
    // Lotus does not need t_aux once a sector is sealed, so it may be absent.
  }

  SectorLayout layout_;
  std::map<uint64_t, size_t> votes_;
};

uint32_t find_discarded_rows(const RepairTask& task, const SectorLayout& layout,
                             const Notes& note) {
  RowVotes votes(layout);
  votes.hear(task.files.cache);
  // Another cache may have another number, and must not outvote this one's sound files.
  if (votes.are_only_lengths()) {
    for (const fs::path& cache : task.related_caches) votes.hear(cache);
  }
  const uint32_t rows = layout.discarded_rows(task.rows_to_discard);
  if (const std::optional<uint64_t> own = votes.winner()) {
    if (task.rows_to_discard && *own != rows) {
      note(concat("The sector's files leave out ", *own, " rows, so that number is kept, and not ",
                  rows, '.'));
    }
    return *own;
  }
  note(concat("No file in ", task.files.cache.string(),
              " says how many rows tree R leaves out, so it is taken to be ", rows, '.'));
  return rows;
}

void require_same(bool is_same) {
  require(is_same, ErrorCode::kDevice,
          "tree R came out differently the second time; the card or the memory is unreliable");
}

// A right root does not show that each node came back from the card unharmed. So the rows are
// hashed once more, from the lowest that the files will hold.
void check_rebuilt_rows(LaneCrew& crew, const SectorLayout& layout, uint32_t first_row,
                        std::span<const Buffer<StoredNode>> parts, const StoredNode& root) {
  if (first_row == layout.height) return;
  const SectorLayout upper{layout.height - first_row, layout.parts};
  const uint64_t width = upper.width(0);
  TreeBuilder tree(
      crew, upper, 1, 1, [&](size_t part, uint64_t position, std::span<const StoredNode> nodes) {
        require_same(std::equal(nodes.begin(), nodes.end(), &parts[part][width + position]));
      });
  const size_t leaves = crew.piece_leaves(upper);
  crew.for_each(upper.nodes() / leaves, [&](LaneWorker& worker, uint64_t piece) {
    const uint64_t first = piece * leaves;
    std::copy_n(&parts[first / width][first % width], leaves, worker.lane->input().begin());
    tree.add(worker, first, {});
  });
  require_same(tree.finish() == root);
}

bool holds(const fs::path& path, ByteView contents) try {
  return File::open(path).size() == contents.size() && read_file(path) == as_text(contents);
} catch (const Error&) {
  return false;
}

// The replica does not hash to the root in p_aux. If it still hashes to its tree files, it is
// whole.
[[noreturn]] void fail_on_root(const SectorFiles& files, bool has_its_tree_files) {
  const std::string roots = files.cache / kRootsFile;
  fail(ErrorCode::kIo, files.sealed.string(), " does not hash to the root in ", roots,
       has_its_tree_files ? ". It does hash to its tree files, so p_aux is the wrong one"
                          : ". One of the two is damaged, and no tree file can mend that");
}

}  // namespace

std::vector<fs::path> repair_tree(const RepairTask& task, const TreeTools& tools) {
  const ReplicaSurvey survey(task.files);
  const fs::path& cache = task.files.cache;
  require(!survey.is_sealing, ErrorCode::kInvalidInput, cache.string(),
          " has no p_aux, since the sector is still sealing");
  const StoredNode root = to_bytes(SectorRoots(cache).comm_r_last);
  const SectorLayout layout = SectorLayout::of(survey.size);
  const File replica = open_nodes(task.files.sealed, layout.nodes());
  const uint32_t first_row = find_discarded_rows(task, layout, tools.note) + 1;

  std::vector<Buffer<StoredNode>> parts;
  while (parts.size() < layout.parts) parts.emplace_back(layout.file_nodes(first_row));
  LaneCrew crew(tools, layout, 1);
  const auto rebuild = [&] {
    return build_replica_tree(
        crew, "Hashing " + replica.path().string(), replica, layout, first_row,
        [&](size_t part, uint64_t position, std::span<const StoredNode> nodes) {
          std::ranges::copy(nodes, &parts[part][position]);
        });
  };
  const auto differing_parts = [&] {
    std::vector<size_t> differing;
    for (size_t part = 0; part < parts.size(); ++part) {
      if (!holds(layout.tree_file(cache, kTreeR, part), bytes_in(parts[part]))) {
        differing.push_back(part);
      }
    }
    return differing;
  };
  if (const StoredNode rebuilt = rebuild(); rebuilt != root) {
    // An operator may give the sector up for this, so one wrong hash must not be enough.
    require_same(rebuild() == rebuilt);
    fail_on_root(task.files, differing_parts().empty());
  }
  check_rebuilt_rows(crew, layout, first_row, parts, root);

  std::vector<fs::path> written;
  for (const size_t part : differing_parts()) {
    written.push_back(layout.tree_file(cache, kTreeR, part));
    // The miner must be able to read the file, whoever repairs it and with whatever umask.
    replace_file(written.back(), bytes_in(parts[part]), cache / kRootsFile);
  }
  return written;
}

}  // namespace cuzk
