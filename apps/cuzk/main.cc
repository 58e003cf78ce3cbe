// The daemon, and the commands that work on circuits, keys and sectors.
#include "base/error.h"
#include "circuits/report.h"
#include "command_line.h"
#include "cuzk/benchmark.h"
#include "cuzk/doctor.h"
#include "cuzk/key_check.h"
#include "cuzk/key_commands.h"
#include "cuzk/key_fetch.h"
#include "cuzk/processor.h"
#include "cuzk/program.h"
#include "cuzk/sector_commands.h"
#include "cuzk/version.h"
#include "daemon/signals.h"

namespace cuzk {
namespace {

void add_daemon_flags(CLI::App& app, const std::shared_ptr<DaemonFlags>& flags) {
  app.add_option("-c,--config", flags->config, "The settings, in TOML")->capture_default_str();
  app.add_option("-l,--listen", flags->listen, "unix:///path or host:port; beats daemon.listen");
  app.add_option("--log-level", flags->log_level, "Beats logging.level");
  app.callback([flags, &app] {
    if (app.get_subcommands().empty()) run_daemon(*flags, build_facts(), make_daemon_backends);
  });

  CLI::App& doctor = *app.add_subcommand("doctor", "Check the driver, cards, memory and keys");
  doctor.add_option("-c,--config", flags->config, "The settings, in TOML")->capture_default_str();
  CLI::Option* proves = doctor.add_flag("--prove")->description(
      "Prove and verify a sample with each key on each card");
  CLI::Option* spares =
      doctor.add_flag("--no-card")->description("Take no card memory from a running daemon");
  spares->excludes(proves);
  doctor.callback([=] {
    const CardUse use = *spares ? CardUse::kNone : *proves ? CardUse::kProves : CardUse::kMeasures;
    run_doctor(flags->config, use, std::cout);
  });
}

void add_tree_flags(CLI::App& command, TreeFlags& flags, const std::string& rows_help,
                    const std::string& usual_rows = "2") {
  command.add_option("--backend", flags.backend, "cpu or cuda; by default a card if there is one");
  command.add_option("--card", flags.card, "The card's number or UUID; by default 0");
  add_number(command, "--rows-to-discard", flags.rows_to_discard,
             rows_help + "; by default FIL_PROOFS_ROWS_TO_DISCARD, or " + usual_rows);
}

void add_sectors_command(CLI::App& app) {
  const auto flags = std::make_shared<StorageFlags>();
  CLI::App& sectors = *app.add_subcommand("sectors", "Build, check and repair sectors' trees")
                           ->require_subcommand(1);
  CLI::App& precommit2 =
      *sectors.add_subcommand("precommit2", "The command for `lotus-worker run --external-pc2`");
  add_tree_flags(precommit2, flags->trees, "How many rows tree R's files leave out");
  precommit2.callback([flags] { run_precommit2_command(flags->trees); });

  CLI::App& check = *sectors.add_subcommand("check", "Find the faulty sectors in storage folders");
  check.add_option("FOLDER", flags->folders, "A folder that has sealed/ or cache/")->required();
  check.add_option("--sectors", flags->sectors, "Only these, such as 3,9");
  check.add_flag("--full", flags->is_full, "Hash each whole replica, and not just ten places");
  check.add_flag("--json", flags->prints_json, "Print the result for every replica as JSON");
  check.add_option("--commitments", flags->commitments,
                   "A file with a sector's number and its sealed CID on each line");
  check.add_option("--read-timeout", flags->read_timeout,
                   "How long a sector's storage may be silent; by default 2m");
  add_tree_flags(check, flags->trees, "A tree that leaves out another number of rows is faulty",
                 "any number");
  check.callback([flags] { run_check_command(*flags); });

  CLI::App& repair = *sectors.add_subcommand("repair", "Rebuild the files of tree R");
  repair.add_option("FOLDER", flags->folders, "A folder that has sealed/ or cache/")->required();
  repair.add_option("--sectors", flags->sectors, "Which to repair, such as 3,9")->required();
  add_tree_flags(repair, flags->trees, "Counts only if none of the sector's files tells it");
  repair.callback([flags] { run_repair_command(*flags); });
}

void add_processor_command(CLI::App& app) {
  const auto trees = std::make_shared<TreeFlags>();
  const auto flags = std::make_shared<ProcessorFlags>();
  flags->address = kDefaultSocket;
  CLI::App& command = *app.add_subcommand("processor", "Take tasks from Venus's damocles");
  command.add_option("STAGE", flags->stage, "pc2, c2, snap_prove, window_post or winning_post")
      ->required();
  command.add_option("-a,--addr", flags->address, "The daemon: unix:///path or host:port")
      ->capture_default_str();
  command.add_option("--read-timeout", flags->read_timeout,
                     "How long a sector's storage may be silent or in trouble; by default 2m");
  add_tree_flags(*command.add_option_group("For pc2, which needs no daemon"), *trees,
                 "How many rows tree R's files leave out");
  command.callback([=] {
    if (flags->stage == "pc2") return run_pc2_processor(*trees);
    require(!trees->backend && !trees->card && !trees->rows_to_discard, ErrorCode::kInvalidInput,
            "--backend, --card and --rows-to-discard are for the stage pc2 alone");
    run_processor_command(*flags);
  });
}

// Holds the arguments SIZE and KIND..., for a command that works on several circuits of one size.
struct CircuitsArguments {
  static constexpr const char* kUsualSize = "32GiB";
  std::string size = kUsualSize;
  std::vector<std::string> kinds;

  // Returns the argument SIZE.
  CLI::Option* add_to(CLI::App& command) {
    CLI::Option* option = command.add_option("SIZE", size, "2KiB, 8MiB, 512MiB, 32GiB or 64GiB");
    command.add_option("KIND", kinds, "porep, snap, window or winning; by default all");
    return option;
  }
  // Lets the size come after the kinds, or be left out. Only a size starts with a digit.
  void allow_any_order() {
    const auto is_size = [](const std::string& word) {
      return word.find_first_of("0123456789") == 0;
    };
    if (is_size(size)) return;
    kinds.insert(kinds.begin(), std::exchange(size, kUsualSize));
    const auto found = std::ranges::find_if(kinds, is_size);
    if (found == kinds.end()) return;
    size = *found;
    kinds.erase(found);
  }
  std::vector<CircuitId> ids() const {
    const std::vector<std::string> all = {"winning", "window", "porep", "snap"};
    const SectorSize sector_size = parse_sector_size(size);
    std::vector<CircuitId> ids;
    for (const std::string& kind : kinds.empty() ? all : kinds) {
      const CircuitId id{parse_proof_kind(kind), sector_size};
      if (std::ranges::count(ids, id) == 0) ids.push_back(id);
    }
    return ids;
  }
};

// --config may stand before or after the subcommand, so both options fill `daemon`.
void add_benchmark_command(CLI::App& app, const std::shared_ptr<DaemonFlags>& daemon) {
  const auto circuits = std::make_shared<CircuitsArguments>();
  const auto flags = std::make_shared<BenchmarkFlags>();
  CLI::App& command = *app.add_subcommand("benchmark", "Time each kind of proof on this machine");
  circuits->add_to(command)->capture_default_str();
  command.add_option("-c,--config", daemon->config, "The settings, in TOML")->capture_default_str();
  command.add_option("--backend", flags->backend, "cpu or cuda; beats gpus.backend");
  command.add_option("--keys", flags->keys, "The folder of key files; beats srs.param_cache");
  command.add_option("--test-keys", flags->test_keys,
                     "Keep test keys in this folder; by default each is deleted after use");
  command.add_flag("--prepared", flags->prepared, "Give test keys their prepared keys too");
  add_number(command, "--runs", flags->runs, "How many proofs to time; by default 3");
  command.callback([=] {
    flags->config = daemon->config;
    circuits->allow_any_order();
    run_benchmark(circuits->ids(), *flags, std::cout);
  });
}

void add_circuit_command(CLI::App& app) {
  struct Flags {
    CircuitArguments circuit;
    std::optional<size_t> rows;
  };
  const auto flags = std::make_shared<Flags>();
  CLI::App& command = *app.add_subcommand("circuit", "Print a circuit's sizes and fingerprints");
  flags->circuit.add_to(command);
  add_number(command, "--rows", flags->rows, "Stop after this many rows");
  command.callback([flags] {
    ThreadPool pool;
    std::cout << circuit_report(flags->circuit.id(), flags->rows, pool) << '\n';
  });
}

struct KeyArguments {
  CircuitArguments circuit;
  std::string folder;
  std::string prepared_folder;
  std::optional<std::string> backend;
  bool prepared = false;

  void add_to(CLI::App& command) {
    circuit.add_to(command);
    command.add_option("--keys", folder, "The folder of key files")->required();
    command.add_option("--prepared-dir", prepared_folder,
                       "The prepared key's; by default the same");
    command.add_option("--backend", backend, "cpu or cuda; by default a card if there is one");
  }
  KeyFlags flags() const {
    return {folder, prepared_folder,
            backend ? std::optional(parse_backend_kind(*backend)) : std::nullopt};
  }
};

void add_fetch_command(CLI::App& keys) {
  struct Flags {
    CircuitsArguments circuits;
    std::string folder;
    std::string gateway;
    std::optional<std::string> mirror;
  };
  const auto flags = std::make_shared<Flags>();
  CLI::App& command = *keys.add_subcommand("fetch", "Download the published keys");
  flags->circuits.add_to(command)->required();
  command.add_option("--keys", flags->folder, "The folder of key files")->required();
  command
      .add_option("--gateway", flags->gateway, "An IPFS gateway to use in place of the public ones")
      ->envname("IPFS_GATEWAY");
  command.add_option("--mirror", flags->mirror, "Instead, a web folder that has them by name");
  command.callback([flags] {
    std::vector<WantedKey> wanted;
    for (const CircuitId id : flags->circuits.ids()) wanted.push_back(wanted_key(id));
    FetchOptions options{.folder = flags->folder,
                         .sources = public_gateways(),
                         .is_by_name = flags->mirror.has_value(),
                         .stop = stop_on_signal()};
    if (flags->mirror || !flags->gateway.empty())
      options.sources = {flags->mirror.value_or(flags->gateway)};
    fetch_keys(wanted, options, std::cout);
  });
}

void add_keys_command(CLI::App& app) {
  const auto given = std::make_shared<KeyArguments>();
  CLI::App& keys = *app.add_subcommand("keys", "Work on key files")->require_subcommand(1);
  add_fetch_command(keys);
  CLI::App& generate = *keys.add_subcommand("generate", "Write an INSECURE key for tests");
  given->add_to(generate);
  generate.add_flag("--prepared", given->prepared, "Write its prepared key too");
  generate.callback(
      [given] { generate_keys(given->circuit.id(), given->flags(), given->prepared); });
  CLI::App& prepare = *keys.add_subcommand("prepare", "Make a key faster to prove with");
  given->add_to(prepare);
  prepare.callback([given] { prepare_keys(given->circuit.id(), given->flags()); });
  CLI::App& check = *keys.add_subcommand("check", "Compare key files with the published digests");
  check.add_option("--keys", given->folder, "The folder of key files")->required();
  check.callback([given] { check_key_folder(given->folder, published_keys(), std::cout); });
}

}  // namespace
}  // namespace cuzk

int main(int argc, char** argv) {
  CLI::App app("A Groth16 proving daemon for Filecoin. Without a subcommand it serves.", "cuzk");
  app.set_version_flag("--version", cuzk::kBuildDescription, "Print what this build is made of");
  app.require_subcommand(0, 1);
  const auto flags = std::make_shared<cuzk::DaemonFlags>();
  cuzk::add_daemon_flags(app, flags);
  cuzk::add_processor_command(app);
  cuzk::add_benchmark_command(app, flags);
  cuzk::add_circuit_command(app);
  cuzk::add_keys_command(app);
  cuzk::add_sectors_command(app);
  return cuzk::run_command_line(app, argc, argv);
}
