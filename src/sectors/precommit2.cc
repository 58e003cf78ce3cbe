#include "sectors/precommit2.h"

#include "base/hash.h"
#include "filecoin/challenges.h"
#include "sectors/encoder.h"
#include "sectors/node_io.h"
#include "sectors/storage_folder.h"
#include "sectors/tree_builder.h"

namespace cuzk {
namespace {

namespace fs = std::filesystem;

constexpr size_t kSampledLeaves = 512;
constexpr std::string_view kUnreliable =
    "; the card, the memory or the disk is unreliable. The sector is unharmed, so run this again";

std::vector<File> open_layers(const PreCommit2Task& task) {
  std::vector<File> layers;
  layers.reserve(task.sector.layers.size());
  for (const StoreRecord& layer : task.sector.layers) {
    layers.push_back(
        open_nodes(task.cache / store_file_name(layer.id), task.sector.layout.nodes()));
  }
  return layers;
}

File open_tree_d(const PreCommit2Task& task) {
  const uint64_t nodes = 2 * task.sector.layout.nodes() - 1;
  File file = open_nodes(task.cache / store_file_name(kTreeD), nodes);
  require(load_node(file, nodes - 1) == task.sector.comm_d, ErrorCode::kIo, file.path().string(),
          " is damaged or belongs to another sector: its root is not comm_d");
  return file;
}

// Tree D vouches for the data, but not for whose sealed file is about to be filled with it.
void require_one_sector(const PreCommit2Task& task) {
  const auto of_sealed = SectorName::parse(task.sealed.filename().native());
  const auto of_cache = SectorName::parse((task.cache / "").parent_path().filename().native());
  require(!of_sealed || !of_cache || of_sealed == of_cache, ErrorCode::kInvalidInput,
          task.sealed.string(), " and ", task.cache.string(), " are named after different sectors");
}

// Returns the roots of trees C and R, or nothing unless an earlier run has finished.
std::optional<std::array<StoredNode, 2>> earlier_roots(const fs::path& cache) {
  std::array<StoredNode, 2> roots;
  std::error_code absent;
  if (file_size(cache / kRootsFile, absent) != sizeof(roots)) return std::nullopt;
  load_nodes(File::open(cache / kRootsFile), 0, roots);
  return roots;
}

void keep_no_nodes(size_t /*part*/, uint64_t /*position*/, std::span<const StoredNode> /*nodes*/) {}

File open_and_lock_sealed(const PreCommit2Task& task, const TreeTools& tools) {
  require_one_sector(task);
  const uint64_t bytes = File::open(task.sealed).size();
  const uint64_t wanted = task.sector.layout.nodes() * kNodeBytes;
  require(bytes == wanted, ErrorCode::kIo, task.sealed.string(), " has ", bytes, " bytes, not ",
          wanted);
  File file = File::open_or_create(task.sealed);
  for (bool has_waited = false; !file.try_lock(); has_waited = true) {
    if (!has_waited)
      tools.note(task.sealed.string() + " is in use by another run. Waiting for it.");
    tools.clock->sleep_until(tools.clock->now() + std::chrono::seconds(1), {});
  }
  return file;
}

TreeSink writing_to(const std::vector<File>& files) {
  return [&files](size_t part, uint64_t position, std::span<const StoredNode> nodes) {
    store_nodes(files[part], position, nodes);
  };
}

class PreCommit2 {
 public:
  // Refuses bad input, and changes nothing.
  PreCommit2(const PreCommit2Task& task, const TreeTools& tools)
      : task_(task),
        tools_(tools),
        layout_(task.sector.layout),
        layers_(open_layers(task)),
        tree_d_(open_tree_d(task)),
        sealed_(open_and_lock_sealed(task, tools)) {}

  Bytes32 run() {
    const std::vector<PlannedFile> outputs = planned_outputs();
    require_room(outputs);
    LaneCrew crew(tools_, layout_, layout_.layers);
    end_phase("opening lanes");
    if (const auto roots = earlier_roots(task_.cache)) spare_sound_sector(crew, *roots);
    // From here on the files may be other than those that an old p_aux speaks for.
    remove_for_good(task_.cache / kRootsFile);
    open_outputs(outputs);
    end_phase("reserving files");
    const std::array<StoredNode, 2> roots = build_trees(crew);
    end_phase("building");
    for (const std::vector<File>* tree : {&tree_c_, &tree_r_}) {
      for (const File& file : *tree) file.flush();
    }
    sealed_.flush();
    end_phase("flushing");
    check_tree_r(crew, roots[1]);
    end_phase("checking tree R");
    check_tree_c(crew.pool());
    end_phase("checking tree C");
    replace_file(task_.cache / kStoresFile,
                 as_bytes(t_aux_of(task_.sector, task_.cache, task_.discarded_rows)));
    replace_file(task_.cache / kRootsFile, bytes_in(roots));
    tools_.note(concat("Finished in ", in_seconds(whole_.elapsed()), ": ", phases_, '.'));
    return to_bytes(comm_r_of(*fr_from_bytes(roots[0]), *fr_from_bytes(roots[1])));
  }

 private:
  void end_phase(std::string_view name) {
    phases_ += concat(phases_.empty() ? "" : ", ", in_seconds(phase_.lap()), ' ', name);
  }

  std::vector<PlannedFile> planned_outputs() const {
    // The sealed file of an empty sector is one hole.
    std::vector<PlannedFile> plan = {{task_.sealed, layout_.nodes()}};
    for (size_t part = 0; part < layout_.parts; ++part) {
      plan.push_back({layout_.tree_file(task_.cache, kTreeC, part), layout_.file_nodes(0)});
      plan.push_back({layout_.tree_file(task_.cache, kTreeR, part),
                      layout_.file_nodes(task_.discarded_rows + 1)});
    }
    for (const PlannedFile& output : plan) refuse_if_input(output.path);
    return plan;
  }

  // A wrong path or link must not make an output of a file that only PreCommit1 can bring back.
  void refuse_if_input(const fs::path& output) const {
    const auto refuse_if_same = [&](const File& input) {
      std::error_code absent;
      require(!equivalent(output, input.path(), absent), ErrorCode::kIo, "cannot write ",
              output.string(), ": it is the same file as the input ", input.path().string());
    };
    std::ranges::for_each(layers_, refuse_if_same);
    refuse_if_same(tree_d_);
  }

  // If the labels have been damaged since a run finished, another run would replace a sector that
  // may be on the chain by one that is not.
  void spare_sound_sector(LaneCrew& crew, const std::array<StoredNode, 2>& roots) {
    TreeBuilder tree_c(crew, layout_, layout_.layers, layout_.height, keep_no_nodes);
    crew.for_each_piece(
        "Comparing the labels with the last run's", layers_, layout_,
        [&](LaneWorker& worker, uint64_t first) { tree_c.add(worker, first, layers_); });
    require(tree_c.finish() == roots[0] || !replica_hashes_to(crew, roots[1]), ErrorCode::kIo,
            task_.sealed.string(), " is finished and sound, but the layers in ",
            task_.cache.string(),
            " do not hash to its p_aux, so they or that file are damaged. Nothing was changed");
    end_phase("comparing with the last run");
  }

  bool replica_hashes_to(LaneCrew& crew, const StoredNode& root) const try {
    return build_replica_tree(crew, "Hashing " + task_.sealed.string(), sealed_, layout_,
                              layout_.height, keep_no_nodes) == root;
  } catch (const NodeOutsideField&) {
    return false;
  }

  void open_outputs(std::span<const PlannedFile> plan) {
    reserve_files(plan);
    for (size_t part = 0; part < layout_.parts; ++part) {
      tree_c_.push_back(File::open_or_create(layout_.tree_file(task_.cache, kTreeC, part)));
      tree_r_.push_back(File::open_or_create(layout_.tree_file(task_.cache, kTreeR, part)));
    }
  }

  // One pass does all three jobs. The last layer is then read only once, and the replica is written
  // while the card is busy with columns. Returns the roots of trees C and R.
  std::array<StoredNode, 2> build_trees(LaneCrew& crew) {
    TreeBuilder tree_c(crew, layout_, layout_.layers, 0, writing_to(tree_c_));
    TreeBuilder tree_r(crew, layout_, 1, task_.discarded_rows + 1, writing_to(tree_r_));
    Encoder encoder(sealed_, tree_d_, task_.sector.comm_d, layout_.nodes());
    const size_t leaves = crew.piece_leaves(layout_);
    crew.for_each_piece("Building the trees and the replica", layers_, layout_,
                        [&](LaneWorker& worker, uint64_t first) {
                          tree_c.add(worker, first, layers_);
                          encoder.encode(
                              worker, first,
                              worker.lane->input().subspan((layout_.layers - 1) * leaves, leaves));
                          tree_r.add(worker, first, {});
                        });
    note_mended(encoder.wrong_in_sealed_file(), sealed_, tree_d_);
    note_mended(encoder.wrong_in_tree_d(), tree_d_, sealed_);
    return {tree_c.finish(), tree_r.finish()};
  }

  void note_mended(uint64_t count, const File& wrong, const File& right) const {
    if (count == 0) return;
    tools_.note(concat(count, " nodes of ", wrong.path().string(), " did not hash to comm_d. ",
                       "The replica was made from those of ", right.path().string(),
                       ", which do."));
  }

  // A wrong node in tree R would stay for the sector's life, so the whole tree is built again.
  void check_tree_r(LaneCrew& crew, const StoredNode& root) const {
    TreeComparison comparison(layout_, tree_r_);
    const StoredNode again = build_replica_tree(crew, "Checking tree R", sealed_, layout_,
                                                comparison.first_row(), comparison.sink());
    require(again == root && !comparison.differing_leaf(), ErrorCode::kDevice, "tree R of ",
            task_.sealed.string(), " came out differently the second time", kUnreliable);
  }

  void check_tree_c(ThreadPool& pool) const {
    std::vector<uint64_t> draws(std::min<uint64_t>(kSampledLeaves, layout_.nodes()));
    fill_from_system_random({reinterpret_cast<uint8_t*>(draws.data()), 8 * draws.size()});
    // One leaf is drawn from each of as many equal stretches, so every file has its share.
    const uint64_t stretch = layout_.nodes() / draws.size();
    pool.for_each(draws.size(), [&](size_t i) { check_path(i * stretch + draws[i] % stretch); });
  }

  void check_path(uint64_t leaf) const {
    const File& file = tree_c_[leaf / layout_.width(0)];
    std::vector<StoredNode> children;
    children.reserve(layers_.size());
    for (const File& layer : layers_) children.push_back(load_node(layer, leaf));
    for (uint32_t row = 0; row <= layout_.height; ++row) {
      const uint64_t index = leaf % layout_.width(0) >> (3 * row);
      if (row > 0) {
        children.resize(8);
        load_nodes(file, layout_.row_start(0, row - 1) + 8 * index, children);
      }
      const uint64_t position = layout_.row_start(0, row) + index;
      require(hashes_to(children, load_node(file, position)), ErrorCode::kDevice,
              "the node at byte ", position * kNodeBytes, " of ", file.path().string(),
              " is not what the CPU computes", kUnreliable);
    }
  }

  const Stopwatch whole_;
  Stopwatch phase_;
  std::string phases_;
  const PreCommit2Task& task_;
  const TreeTools& tools_;
  const SectorLayout layout_;
  const std::vector<File> layers_;
  const File tree_d_;
  const File sealed_;
  std::vector<File> tree_c_;
  std::vector<File> tree_r_;
};

}  // namespace

Bytes32 precommit2(const PreCommit2Task& task, const TreeTools& tools) {
  return PreCommit2(task, tools).run();
}

}  // namespace cuzk
