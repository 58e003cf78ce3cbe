#include "cuzk/sector_commands.h"

#include <iostream>

#include "base/input_file.h"
#include "base/json_writer.h"
#include "base/log.h"
#include "base/quantity.h"
#include "base/quote.h"
#include "cpu/cpu_tree_hasher.h"
#include "cuda/cuda_tree_hasher.h"
#include "cuda/runtime/cards.h"
#include "cuzk/check_report.h"
#include "cuzk/processor.h"
#include "cuzk/sector_lists.h"
#include "daemon/config.h"
#include "filecoin/cid.h"
#include "filecoin/formats/base64.h"
#include "sectors/precommit2.h"
#include "sectors/tree_repair.h"

namespace cuzk {
namespace {

std::optional<std::string> variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<std::string>(value);
}

std::optional<uint64_t> number_variable(const std::string& name) {
  const std::optional<std::string> text = variable(name);
  if (!text) return std::nullopt;
  const std::optional<uint64_t> number = parse_whole_number(*text);
  if (!number) refuse(name, ": ", quote(*text), " is not a whole number");
  return number;
}

std::optional<uint64_t> rows_to_discard(const TreeFlags& flags) {
  return flags.rows_to_discard ? flags.rows_to_discard
                               : number_variable("FIL_PROOFS_ROWS_TO_DISCARD");
}

// Returns the ordinal of the card to use, or nothing for the CPU.
std::optional<int> choose_card(const TreeFlags& flags, const Notes& note) {
  if (flags.backend && parse_backend_kind(*flags.backend) == BackendKind::kCpu) {
    if (flags.card) refuse("--card cannot go with --backend cpu");
    return std::nullopt;
  }
  const CudaCards cards = find_cuda_cards();
  if (cards.names.empty()) {
    require(!flags.backend && !flags.card, ErrorCode::kDevice,
            "no card can be used: ", cards.why_none);
    note(concat("No card can be used: ", cards.why_none, ". Hashing on the CPU."));
    return std::nullopt;
  }
  const std::string wanted = flags.card.value_or("0");
  const uint64_t ordinal = parse_whole_number(wanted).value_or(
      std::ranges::find(cards.uuids, wanted) - cards.uuids.begin());
  if (ordinal >= cards.names.size()) {
    refuse("--card: ", quote(wanted), " is neither a card's UUID nor a number from 0 to ",
           cards.names.size() - 1);
  }
  return ordinal;
}

void note_on_standard_error(const std::string& line) { std::cerr << printable(line) + '\n'; }

// The card is not looked for until a hasher is needed.
TreeTools tree_tools(const TreeFlags& flags, const Notes& note = note_on_standard_error) {
  if (flags.backend) parse_backend_kind(*flags.backend);
  return {[flags, note] {
            const std::optional<int> card = choose_card(flags, note);
            return card ? make_cuda_tree_hasher(*card) : make_cpu_tree_hasher();
          },
          note};
}

std::string lotus_variable(const std::string& name) {
  const std::optional<std::string> value = variable(name);
  if (!value) {
    refuse(name, " is not set. This command takes its task from the variables that ",
           "`lotus-worker run --external-pc2` sets");
  }
  return *value;
}

PreCommit1Output precommit1_output_of_lotus() {
  const std::string name = "EXTSEAL_PC2_PC1OUT";
  const std::string base64 = lotus_variable(name);
  Bytes json(base64_size(base64, name));
  ThreadPool pool(1);
  decode_base64(base64, name, json, pool);
  PreCommit1Output sector =
      read_precommit1_output(JsonDocument(as_text(json), name, nullptr).root());
  const auto require_same = [&](const std::string& other, std::optional<uint64_t> value) {
    const std::optional<uint64_t> given = number_variable(other);
    if (given && value && given != value) {
      refuse(other, ": is ", *given, ", but ", name, " is for ", *value);
    }
  };
  require_same("EXTSEAL_PC2_PROOF_TYPE", sector.registered_proof);
  require_same("EXTSEAL_PC2_SECTOR_SIZE", sector.layout.nodes() * sizeof(StoredNode));
  return sector;
}

StorageListing storage_of(const StorageFlags& flags) {
  return list_storage(
      std::vector<std::filesystem::path>(flags.folders.begin(), flags.folders.end()));
}

// Repairs each replica of one sector, and returns whether all of them are now whole.
bool repair_sector(std::span<const StoredReplica> replicas, const TreeFlags& flags) {
  const TreeTools tools = tree_tools(flags);
  bool is_whole = true;
  for (const StoredReplica& replica : replicas) {
    // The old replica of an updated sector may have been deleted on purpose.
    if (replica.files.sealed.empty() && !replica.is_update && replicas.back().is_update) continue;
    const std::string name = replica.name.text() + (replica.is_update ? " (update): " : ": ");
    RepairTask task{.files = replica.files, .rows_to_discard = rows_to_discard(flags)};
    for (const StoredReplica& other : replicas) {
      if (other.files.cache.empty() || other.files.cache == replica.files.cache) continue;
      task.related_caches.push_back(other.files.cache);
    }
    try {
      require(!replica.files.sealed.empty() && !replica.files.cache.empty(), ErrorCode::kIo, "its ",
              replica.files.sealed.empty() ? "replica" : "cache folder",
              " is in none of the storage folders");
      const std::vector<std::filesystem::path> written = repair_tree(task, tools);
      for (const auto& path : written)
        std::cout << name << "wrote " << printable(path.string()) << '\n';
      if (written.empty()) std::cout << name << "the replica and its tree files are sound\n";
    } catch (const std::exception& error) {
      std::cout << name << "not repaired: " << printable(error.what()) << '\n';
      is_whole = false;
    }
  }
  return is_whole;
}

}  // namespace

void run_precommit2_command(const TreeFlags& flags) {
  const PreCommit1Output sector = precommit1_output_of_lotus();
  const PreCommit2Task task{sector, lotus_variable("EXTSEAL_PC2_CACHE"),
                            lotus_variable("EXTSEAL_PC2_SEALED"),
                            sector.layout.discarded_rows(rows_to_discard(flags))};
  const Bytes32 comm_r = precommit2(task, tree_tools(flags));
  std::cout << "d:" << to_cid(task.sector.comm_d, Commitment::kData)
            << " r:" << to_cid(comm_r, Commitment::kReplica) << '\n';
}

void run_pc2_processor(const TreeFlags& flags) {
  // A second task keeps the card busy while the first waits for its disk.
  constexpr size_t kTasksAtOnce = 2;
  const std::optional<uint64_t> rows = rows_to_discard(flags);
  if (flags.backend) parse_backend_kind(*flags.backend);
  const damocles::Streams streams = standard_streams();
  const auto work = [&](uint64_t id, const std::string& line, const std::stop_token& /*ended*/) {
    const JsonDocument document(line, "line", nullptr);
    const JsonValue json = document.root()["task"];
    const JsonValue seal = json["pc1out"]["registered_proof"];
    const PreCommit1Output sector = read_precommit1_output(json["pc1out"]);
    const PreCommit2Task task{sector, json["cache_dir"].string(), json["sealed_file"].string(),
                              sector.layout.discarded_rows(rows)};
    const Notes note = [&](const std::string& text) {
      damocles::note(streams, "pc2", concat("task ", id, " (", task.sealed.string(), "): ", text));
    };
    const Bytes32 comm_r = precommit2(task, tree_tools(flags, note));
    JsonLineWriter out;
    const auto write_byte = [&](uint8_t byte) { out.value(byte); };
    out.object("registered_proof", seal.string(), "comm_r", out.array(comm_r, write_byte), "comm_d",
               out.array(task.sector.comm_d, write_byte));
    return out.written();
  };
  damocles::serve_stage("pc2", {kTasksAtOnce, size_t{1} << 20}, work, streams);
  flush_lines();
}

void run_check_command(const StorageFlags& flags) {
  CheckOptions options{.is_full = flags.is_full, .rows_to_discard = rows_to_discard(flags.trees)};
  if (flags.sectors) options.sectors = parse_sector_numbers(*flags.sectors);
  if (flags.commitments) {
    options.commitments =
        parse_commitments(read_input_file(*flags.commitments), *flags.commitments);
  }
  if (flags.read_timeout) options.reading.per_sector = parse_duration(*flags.read_timeout);
  if (options.reading.per_sector.count() <= 0) refuse("--read-timeout must be more than zero");
  const StorageListing storage = storage_of(flags);
  const CheckReport report{check_sectors(storage, options, tree_tools(flags.trees)), storage.strays,
                           flags.is_full};
  std::cout << (flags.prints_json ? report.json() : report.text()) << std::flush;
  require(report.count(ReplicaState::kFaulty) == 0, ErrorCode::kIo, "some sectors are faulty");
  require(report.count(ReplicaState::kUnchecked) == 0, ErrorCode::kIo,
          "some sectors could not be checked");
}

void run_repair_command(const StorageFlags& flags) {
  const std::set<uint64_t> numbers = parse_sector_numbers(flags.sectors.value_or(""));
  const StorageListing storage = storage_of(flags);
  std::set<uint64_t> absent = numbers;
  for (const auto& entry : storage.sectors) absent.erase(entry.first.number);
  if (!absent.empty()) refuse("none of the storage folders has sector ", *absent.begin());
  bool is_whole = true;
  for (const auto& [name, replicas] : storage.sectors) {
    if (numbers.contains(name.number)) is_whole &= repair_sector(replicas, flags.trees);
  }
  std::cout.flush();
  require(is_whole, ErrorCode::kIo, "some sectors could not be repaired");
}

}  // namespace cuzk
