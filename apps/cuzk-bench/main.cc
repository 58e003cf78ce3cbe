// A client of the daemon: makes requests, sends them and times them.
#include "base/error.h"
#include "command_line.h"
#include "cuzk-bench/commands.h"
#include "cuzk-bench/gen_vanilla.h"
#include "cuzk-bench/history.h"
#include "cuzk-bench/inspect.h"
#include "cuzk-bench/proof_types.h"
#include "cuzk-bench/proving.h"
#include "cuzk-bench/soak.h"
#include "cuzk-bench/typed_input.h"
#include "cuzk/version.h"
#include "filecoin/kind_names.h"

namespace cuzk {
namespace {

// Stands for the daemon that --addr names, or the default one.
struct DaemonFlag {
  static constexpr const char* kUsual = "http://127.0.0.1:9820";
  std::optional<std::string> given;

  Address address() const {
    if (given) return Address::parse(*given);
    return choose_address(Address::parse(kUsual), Address::parse(kDefaultSocket));
  }
};

// Adds --registered-proof. CLI11 reads options in the order in which they were added, so `kind` may
// depend on an earlier one.
template <class Number>
CLI::Option* add_proof_type(CLI::App& command, Number& number,
                            const std::function<ProofKind()>& kind, const std::string& otherwise) {
  const auto to_number = [kind](std::string& text) -> std::string {
    try {
      text = std::to_string(parse_proof_type(kind(), text));
      return {};
    } catch (const Error& error) {
      return error.what();
    }
  };
  return command
      .add_option("--registered-proof", number,
                  "The proof type's number, name or size; by default " + otherwise)
      ->transform(CLI::Validator(to_number, ""))
      ->type_name("TYPE");
}

void add_sample_command(CLI::App& app) {
  struct Flags {
    CircuitArguments circuit;
    SampleOptions options;
    std::string output;
  };
  const auto flags = std::make_shared<Flags>();
  CLI::App& command = *app.add_subcommand("sample", "Write a valid request, without sealing");
  flags->circuit.add_to(command);
  SampleOptions& options = flags->options;
  command.add_option("-o,--output", flags->output, "The request's file")->required();
  add_number(command, "--seed", options.seed, "Decides every byte")->capture_default_str();
  add_proof_type(
      command, options.registered_proof, [flags] { return flags->circuit.id().kind; },
      "the one that the network uses today");
  add_number(command, "--sectors", options.sectors, "WindowPoSt; by default a full partition");
  add_number(command, "--partition", options.partition_index, "WindowPoSt: the partition's index");
  command.add_flag("--empty", options.is_empty,
                   "PoRep: a sector of zeros, as committed capacity is");
  command.callback([flags] { write_sample(flags->circuit.id(), flags->options, flags->output); });
}

void add_sample_sector_command(CLI::App& app) {
  const auto flags = std::make_shared<std::pair<CircuitArguments, std::string>>();
  CLI::App& command =
      *app.add_subcommand("sample-sector", "Write a sector's files for a PoSt, without sealing");
  flags->first.add_to(command);
  command.add_option("FOLDER", flags->second, "A new or empty folder")->required();
  command.callback([flags] { write_sample_sector(flags->first.id(), flags->second); });
}

// Returns an empty text for a miner that can be read. Any other is a fault of the command line.
std::string why_no_miner(const std::string& text) try {
  parse_miner("the miner", text);
  return {};
} catch (const Error& error) {
  return error.what();
}

void add_request_flags(CLI::App& command, RequestFlags& flags) {
  CLI::Option* file = command.add_option("--request", flags.request_file,
                                         "A whole request, such as `sample` writes");
  for (CLI::Option* field : {
           command.add_option("-t,--type", flags.type, "porep, snap, window or winning"),
           command.add_option("--c1", flags.c1_file, "PoRep: the file of commit phase 1"),
           command.add_option("--vanilla", flags.vanilla_file, "Others: the vanilla proofs' file"),
           add_proof_type(
               command, flags.registered_proof, [&flags] { return parse_proof_kind(flags.type); },
               "what the input shows"),
           add_number(command, "--sector-num", flags.sector_number,
                      "By default the SectorNum of --c1, or else 1"),
           command.add_option("--miner-id", flags.miner, "Such as f01000; by default 1000")
               ->check(why_no_miner),
           add_number(command, "--partition", flags.partition, "WindowPoSt; by default 0"),
           command.add_option("--randomness", flags.randomness,
                              "PoSt, in hex or base64; by default zeros"),
           command.add_option("--comm-r-old", flags.comm_r_old, "SnapDeals, as a CID or in hex"),
           command.add_option("--comm-r-new", flags.comm_r_new, "SnapDeals, as a CID or in hex"),
           command.add_option("--comm-d-new", flags.comm_d_new, "SnapDeals, as a CID or in hex"),
       }) {
    file->excludes(field);
  }
}

void add_proving_command(CLI::App& app, const DaemonFlag& daemon, bool is_batch) {
  const auto flags = std::make_shared<ProvingFlags>();
  CLI::App& command = is_batch
                          ? *app.add_subcommand("batch", "Ask for the same proof several times")
                          : *app.add_subcommand("single", "Ask for one proof, and print its times");
  add_request_flags(command, flags->request);
  if (is_batch) {
    flags->count = 3;
    add_number(command, "-c,--count", flags->count, "How many; by default 3");
    add_number(command, "-j,--concurrency", flags->concurrency, "How many at once; by default 1");
  }
  command.add_option("-o,--output", flags->proof_path, "Write the last proof to this file");
  command.add_option("--record", flags->record_path,
                     "Save the times and the daemon's build, for `compare`");
  command.add_option("--trace", flags->trace_path, "Write a timeline that Perfetto opens");
  command.callback([flags, &daemon] { prove_and_report(Client(daemon.address()), *flags); });
}

void add_inspect_command(CLI::App& app) {
  const auto flags = std::make_shared<InspectFlags>();
  CLI::App& command =
      *app.add_subcommand("inspect", "List and check a saved request's sectors, without a daemon");
  command.add_option("FILE", flags->request_file, "A request that the daemon or `sample` saved")
      ->required();
  CLI::Option* proof =
      command.add_option("--proof", flags->proof_file, "Also verify this proof of it");
  proof->needs(
      command.add_option("--keys", flags->key_folder, "The folder of key files")->needs(proof));
  command.callback([flags] { inspect_request(*flags, std::cout); });
}

void add_compare_command(CLI::App& app) {
  const auto paths = std::make_shared<std::pair<std::string, std::string>>();
  CLI::App& command =
      *app.add_subcommand("compare", "Say which stages changed between two records");
  command.add_option("OLD", paths->first, "A file that --record wrote")->required();
  command.add_option("NEW", paths->second, "Another")->required();
  command.callback([paths] { compare_files(paths->first, paths->second); });
}

void add_soak_command(CLI::App& app, const DaemonFlag& daemon) {
  const auto flags = std::make_shared<SoakFlags>();
  CLI::App& command =
      *app.add_subcommand("soak", "Send a crowd of jobs, some cancelled and some malformed");
  command.add_option("--request", flags->request_files, "The requests to pick from")->required();
  add_number(command, "-c,--count", flags->count, "How many jobs; by default 1000");
  add_number(command, "-j,--concurrency", flags->concurrency, "How many callers; by default 32");
  command.add_option("--proofs", flags->proof_folder, "Keep the proofs in this folder");
  command.callback([flags, &daemon] { soak(daemon.address(), *flags); });
}

// Adds a subcommand that also answers to every other name of its kind.
CLI::App& add_kind_subcommand(CLI::App& parent, ProofKind kind, const std::string& name,
                              const std::string& help) {
  CLI::App& command = *parent.add_subcommand(name, help)->ignore_case();
  for (const std::string& alias : names_of(kind)) {
    if (alias != name) command.alias(alias);
  }
  return command;
}

constexpr const char* kTypeOfTheFile = "today's for the files' size";

void add_post_vanilla_command(CLI::App& parent, ProofKind kind) {
  const bool is_window = kind == ProofKind::kWindow;
  const auto flags = std::make_shared<PostVanillaFlags>();
  flags->output = is_window ? "wpost-vanilla.json" : "winning-vanilla.json";
  CLI::App& command = add_kind_subcommand(parent, kind, is_window ? "window-post" : "winning-post",
                                          "Open the leaves that a PoSt challenges in one sector");
  add_proof_type(
      command, flags->registered_proof, [kind] { return kind; }, kTypeOfTheFile);
  add_number(command, "--sector-number,--sector-num", flags->sector_number, "The sector's number")
      ->capture_default_str();
  command.add_option("--miner-id", flags->miner, "Such as f01000")->capture_default_str();
  command.add_option("--randomness", flags->randomness, "In hex or base64; by default zeros");
  command.add_option("--comm-r", flags->comm_r, "A CID, hex, or a file with d:CID r:CID")
      ->required();
  command.add_option("--sealed", flags->sealed, "The sealed file")->required();
  command.add_option("--cache", flags->cache, "The sector's cache folder")->required();
  command.add_option("-o,--output", flags->output, "The file to write")->capture_default_str();
  command.callback([kind, flags] { generate_post_vanilla(kind, *flags); });
}

void add_gen_vanilla_command(CLI::App& app) {
  CLI::App& parent = *app.add_subcommand("gen-vanilla", "Make vanilla proofs from a sealed sector")
                          ->require_subcommand(1);
  add_post_vanilla_command(parent, ProofKind::kWinning);
  add_post_vanilla_command(parent, ProofKind::kWindow);

  const auto flags = std::make_shared<SnapVanillaFlags>();
  CLI::App& command = add_kind_subcommand(parent, ProofKind::kSnap, "snap-prove",
                                          "Open the leaves that a SnapDeals update challenges");
  add_proof_type(
      command, flags->registered_proof, [] { return ProofKind::kSnap; }, kTypeOfTheFile);
  for (CLI::Option* path : {
           command.add_option("--orig-commdr", flags->old_commdr, "The old sector's d:CID r:CID"),
           command.add_option("--update-commdr", flags->new_commdr, "The new sector's d:CID r:CID"),
           command.add_option("--sector-key", flags->old_sealed, "The old sealed file"),
           command.add_option("--sector-key-cache", flags->old_cache, "The old cache folder"),
           command.add_option("--replica", flags->new_sealed, "The updated sealed file"),
           command.add_option("--replica-cache", flags->new_cache, "The update's cache folder"),
       }) {
    path->required()->type_name("PATH");
  }
  command.add_option("-o,--output", flags->output, "The file to write")->capture_default_str();
  command.callback([flags] { generate_snap_vanilla(*flags); });
}

// The daemon reads the filters' values, so they take the same forms here as at /history.
void add_history_command(CLI::App& app, const DaemonFlag& daemon) {
  const auto flags = std::make_shared<HistoryFlags>();
  CLI::App& command = *app.add_subcommand("history", "List the jobs that have ended, newest first");
  const auto add_filter = [&](const char* flag, const char* filter, const char* help) {
    command.add_option_function<std::string>(
        flag, [flags, filter](const std::string& value) { flags->filters[filter] = value; }, help);
  };
  add_filter("-t,--kind,--type", "kind", "porep, snap, window or winning");
  add_filter("--circuit", "circuit", "Such as wpost-32g");
  add_filter("--outcome", "outcome", "Such as completed, failed, cancelled, skipped or refused");
  add_filter("--request-id", "request_id", "The caller's id of the request");
  add_filter("--miner,--miner-id", "miner", "Such as f01000");
  add_filter("--sector,--sector-num", "sector", "The sector's number");
  add_filter("--since", "since", "An age such as 2h, or a time such as 2025-03-01T12:00Z");
  add_filter("--until", "until", "An age or a time");
  add_filter("--id", "id", "One job, with every faulty sector");
  add_filter("--before", "before", "The jobs that are listed after the one with this id");
  add_filter("-n,--limit", "limit", "How many jobs at most; by default 100");
  command.add_flag("--json", flags->prints_json, "Print everything that is kept, as /history does");
  command.callback([flags, &daemon] { print_history(daemon.address(), *flags); });
}

void add_key_commands(CLI::App& app, const DaemonFlag& daemon) {
  const auto id = std::make_shared<std::string>();
  const auto add = [&](const char* name, const char* help, auto run) {
    CLI::App& command = *app.add_subcommand(name, help);
    command.add_option("-c,--circuit-id", *id, "Such as porep-32g or wpost-2k")->required();
    command.callback([id, run, &daemon] { run(daemon.address(), *id); });
  };
  add("preload", "Have the daemon load a key", preload_key);
  add("evict", "Have the daemon unload a key, once its jobs are done", evict_key);
}

void add_cancel_command(CLI::App& app, const DaemonFlag& daemon) {
  const auto id = std::make_shared<std::string>();
  CLI::App& command = *app.add_subcommand("cancel", "Have the daemon stop a job");
  command.add_option("JOB", *id, "Its request id, which `status` shows")->required();
  command.callback([id, &daemon] { cancel_job(daemon.address(), *id); });
}

}  // namespace
}  // namespace cuzk

int main(int argc, char** argv) {
  CLI::App app("Makes requests for a cuzk daemon, sends them and times them.", "cuzk-bench");
  app.set_version_flag("--version", cuzk::kBuildDescription, "Print what this build is made of");
  cuzk::DaemonFlag daemon;
  app.add_option("-a,--addr", daemon.given,
                 cuzk::concat("unix:///path or host:port; by default ", cuzk::DaemonFlag::kUsual,
                              ", or else ", cuzk::kDefaultSocket));
  app.add_option_function<std::string>(
      "--log-level",
      [](const std::string&) {
        std::cerr << "--log-level has no effect: cuzk-bench keeps no log\n";
      },
      "Has no effect; the Rust program took it");
  app.require_subcommand(1);
  cuzk::add_sample_command(app);
  cuzk::add_sample_sector_command(app);
  cuzk::add_proving_command(app, daemon, /*is_batch=*/false);
  cuzk::add_proving_command(app, daemon, /*is_batch=*/true);
  cuzk::add_inspect_command(app);
  cuzk::add_compare_command(app);
  cuzk::add_soak_command(app, daemon);
  cuzk::add_gen_vanilla_command(app);
  cuzk::add_history_command(app, daemon);
  app.add_subcommand("status", "Print the daemon's devices, keys and jobs")->callback([&] {
    cuzk::print_status(daemon.address());
  });
  app.add_subcommand("metrics", "Print the daemon's metrics")->callback([&] {
    cuzk::print_metrics(daemon.address());
  });
  cuzk::add_key_commands(app, daemon);
  cuzk::add_cancel_command(app, daemon);
  return cuzk::run_command_line(app, argc, argv);
}
