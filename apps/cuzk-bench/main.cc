// A client of the daemon: makes requests, sends them and times them.
#include "base/error.h"
#include "command_line.h"
#include "cuzk-bench/commands.h"
#include "cuzk-bench/proving.h"
#include "cuzk-bench/soak.h"

namespace cuzk {
namespace {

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
  add_number(command, "--registered-proof", options.registered_proof,
             "By default, the type that the network uses today");
  add_number(command, "--sectors", options.sectors, "WindowPoSt; by default a full partition");
  add_number(command, "--partition", options.partition_index, "WindowPoSt: the partition's index");
  command.callback([flags] { write_sample(flags->circuit.id(), flags->options, flags->output); });
}

void add_request_flags(CLI::App& command, RequestFlags& flags) {
  CLI::Option* file = command.add_option("--request", flags.request_file,
                                         "A whole request, such as `sample` writes");
  for (CLI::Option* field : {
           command.add_option("-t,--type", flags.type, "porep, snap, window or winning"),
           command.add_option("--c1", flags.c1_file, "PoRep: the file of commit phase 1"),
           command.add_option("--vanilla", flags.vanilla_file, "Others: the vanilla proofs' file"),
           add_number(command, "--registered-proof", flags.registered_proof, "By default 0"),
           add_number(command, "--sector-num", flags.sector_number, "By default 1"),
           add_number(command, "--miner-id", flags.miner_id, "By default 1000"),
           add_number(command, "--partition", flags.partition, "WindowPoSt; by default 0"),
           command.add_option("--randomness", flags.randomness, "PoSt, in hex; by default zeros"),
           command.add_option("--comm-r-old", flags.comm_r_old, "SnapDeals, in hex"),
           command.add_option("--comm-r-new", flags.comm_r_new, "SnapDeals, in hex"),
           command.add_option("--comm-d-new", flags.comm_d_new, "SnapDeals, in hex"),
       }) {
    file->excludes(field);
  }
}

void add_proving_command(CLI::App& app, const std::string& address, bool is_batch) {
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
  command.callback(
      [flags, &address] { prove_and_report(Client(Address::parse(address)), *flags); });
}

void add_compare_command(CLI::App& app) {
  const auto paths = std::make_shared<std::pair<std::string, std::string>>();
  CLI::App& command =
      *app.add_subcommand("compare", "Say which stages changed between two records");
  command.add_option("OLD", paths->first, "A file that --record wrote")->required();
  command.add_option("NEW", paths->second, "Another")->required();
  command.callback([paths] { compare_files(paths->first, paths->second); });
}

void add_soak_command(CLI::App& app, const std::string& address) {
  const auto flags = std::make_shared<SoakFlags>();
  CLI::App& command =
      *app.add_subcommand("soak", "Send a crowd of jobs, some cancelled and some malformed");
  command.add_option("--request", flags->request_files, "The requests to pick from")->required();
  add_number(command, "-c,--count", flags->count, "How many jobs; by default 1000");
  add_number(command, "-j,--concurrency", flags->concurrency, "How many callers; by default 32");
  command.add_option("--proofs", flags->proof_folder, "Keep the proofs in this folder");
  command.callback([flags, &address] { soak(Address::parse(address), *flags); });
}

// The Rust program's subcommands that ran without a daemon.
void add_retired_commands(CLI::App& app) {
  for (const auto& [name, instead] : std::vector<std::pair<std::string, std::string>>{
           {"gen-vanilla", "`cuzk-bench sample KIND SIZE -o FILE`, then `single --request FILE`"},
           {"synth-only", "`cuzk-bench single`, whose `witness` row is that time"},
           {"pce-bench",
            "`cuzk circuit KIND SIZE`; circuits are recorded in seconds, and not cached"},
           {"pce-pipeline", "`cuzk-bench batch -c N -j N`"},
           {"slotted-bench", "`cuzk-bench batch --trace FILE`; partitions are always pipelined"}}) {
    CLI::App& command = *app.add_subcommand(name)->group("")->prefix_command();
    command.set_help_flag();
    command.callback(
        [text = concat(name, " is gone; use ", instead)] { throw std::runtime_error(text); });
  }
}

void add_preload_command(CLI::App& app, const std::string& address) {
  const auto id = std::make_shared<std::string>();
  CLI::App& command = *app.add_subcommand("preload", "Have the daemon load a key");
  command.add_option("-c,--circuit-id", *id, "Such as porep-32g or wpost-2k")->required();
  command.callback([id, &address] { preload_key(address, *id); });
}

}  // namespace
}  // namespace cuzk

int main(int argc, char** argv) {
  CLI::App app("Makes requests for a cuzk daemon, sends them and times them.", "cuzk-bench");
  std::string address = "http://127.0.0.1:9820";
  app.add_option("-a,--addr", address, "unix:///path or host:port")->capture_default_str();
  app.add_option_function<std::string>(
      "--log-level",
      [](const std::string&) {
        std::cerr << "--log-level has no effect: cuzk-bench keeps no log\n";
      },
      "Accepted for the Rust program's sake");
  app.require_subcommand(1);
  cuzk::add_sample_command(app);
  cuzk::add_proving_command(app, address, /*is_batch=*/false);
  cuzk::add_proving_command(app, address, /*is_batch=*/true);
  cuzk::add_compare_command(app);
  cuzk::add_soak_command(app, address);
  cuzk::add_retired_commands(app);
  app.add_subcommand("status", "Print the daemon's devices, keys and queues")->callback([&] {
    cuzk::print_status(address);
  });
  app.add_subcommand("metrics", "Print the daemon's metrics")->callback([&] {
    cuzk::print_metrics(address);
  });
  cuzk::add_preload_command(app, address);
  return cuzk::run_command_line(app, argc, argv);
}
