// A client of the daemon: makes requests, sends them and times them.
#include "command_line.h"
#include "cuzk-bench/commands.h"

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

void add_single_command(CLI::App& app, const std::string& address) {
  struct Flags {
    RequestFlags request;
    std::string output;
  };
  const auto flags = std::make_shared<Flags>();
  CLI::App& command = *app.add_subcommand("single", "Ask for one proof, and print its times");
  add_request_flags(command, flags->request);
  command.add_option("-o,--output", flags->output, "Write the proof to this file");
  command.callback([flags, &address] { prove_single(address, flags->request, flags->output); });
}

void add_batch_command(CLI::App& app, const std::string& address) {
  struct Flags {
    RequestFlags request;
    size_t count = 3;
    size_t concurrency = 1;
  };
  const auto flags = std::make_shared<Flags>();
  CLI::App& command = *app.add_subcommand("batch", "Ask for the same proof several times");
  add_request_flags(command, flags->request);
  add_number(command, "-c,--count", flags->count, "How many; by default 3");
  add_number(command, "-j,--concurrency", flags->concurrency, "How many at once; by default 1");
  command.callback([flags, &address] {
    prove_batch(address, flags->request, flags->count, flags->concurrency);
  });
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
  app.require_subcommand(1);
  cuzk::add_sample_command(app);
  cuzk::add_single_command(app, address);
  cuzk::add_batch_command(app, address);
  app.add_subcommand("status", "Print the daemon's devices, keys and queues")->callback([&] {
    cuzk::print_status(address);
  });
  app.add_subcommand("metrics", "Print the daemon's metrics")->callback([&] {
    cuzk::print_metrics(address);
  });
  cuzk::add_preload_command(app, address);
  return cuzk::run_command_line(app, argc, argv);
}
