// The daemon, and the commands that work on circuits and keys.
#include "circuits/report.h"
#include "command_line.h"
#include "cuzk/daemon.h"
#include "cuzk/generate_keys.h"
#include "cuzk/version.h"

namespace cuzk {
namespace {

void add_daemon_flags(CLI::App& app) {
  const auto flags = std::make_shared<DaemonFlags>();
  app.add_option("-c,--config", flags->config, "The settings, in TOML")->capture_default_str();
  app.add_option("-l,--listen", flags->listen, "unix:///path or host:port; beats daemon.listen");
  app.add_option("--log-level", flags->log_level, "Beats logging.level");
  app.callback([flags, &app] {
    if (app.get_subcommands().empty()) run_daemon(*flags);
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

void add_keys_command(CLI::App& app) {
  struct Flags {
    CircuitArguments circuit;
    std::string folder;
    std::optional<std::string> backend;
  };
  const auto flags = std::make_shared<Flags>();
  CLI::App& keys = *app.add_subcommand("keys", "Work on key files")->require_subcommand(1);
  CLI::App& command = *keys.add_subcommand("generate", "Write an INSECURE key for tests");
  flags->circuit.add_to(command);
  command.add_option("--keys", flags->folder, "The folder to write to")->required();
  command.add_option("--backend", flags->backend, "cpu or cuda; by default a card if there is one");
  command.callback([flags] {
    std::optional<BackendKind> backend;
    if (flags->backend) backend = parse_backend_kind(*flags->backend);
    generate_keys(flags->circuit.id(), flags->folder, backend);
  });
}

}  // namespace
}  // namespace cuzk

int main(int argc, char** argv) {
  CLI::App app("A Groth16 proving daemon for Filecoin. Without a subcommand it serves.", "cuzk");
  app.set_version_flag("--version", cuzk::kBuildDescription, "Print what this build is made of");
  app.require_subcommand(0, 1);
  cuzk::add_daemon_flags(app);
  cuzk::add_circuit_command(app);
  cuzk::add_keys_command(app);
  return cuzk::run_command_line(app, argc, argv);
}
