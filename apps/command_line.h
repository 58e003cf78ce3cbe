// What the two programs' command lines share.
#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <charconv>
#include <iostream>
#include <stdexcept>

#include "base/quote.h"
#include "filecoin/catalog.h"

namespace cuzk {

// A daemon listens here if its settings name no other address.
inline constexpr const char* kDefaultSocket = "unix:///run/curio/cuzk.sock";

// Holds the arguments KIND and SIZE.
struct CircuitArguments {
  std::string kind;
  std::string size;

  void add_to(CLI::App& command) {
    command.add_option("KIND", kind, "porep, snap, window or winning")->required();
    command.add_option("SIZE", size, "2KiB, 8MiB, 512MiB, 32GiB or 64GiB")->required();
  }
  CircuitId id() const { return {parse_proof_kind(kind), parse_sector_size(size)}; }
};

// Adds an option that takes a decimal number. CLI11 alone would read -1 as 2^64 - 1, and 010 as 8.
template <class Number>
CLI::Option* add_number(CLI::App& command, const std::string& name, Number& number,
                        const std::string& help) {
  const auto normalise = [](std::string& text) -> std::string {
    uint64_t value = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error != std::errc() || stop != end) return quote(text) + " is not a whole number";
    text = std::to_string(value);
    return {};
  };
  return command.add_option(name, number, help)->transform(CLI::Validator(normalise, ""));
}

// Parses the command line, which runs the chosen command's callback. Returns the exit status: 0 on
// success, 1 if the command failed, or 2 if the command line itself is wrong.
inline int run_command_line(CLI::App& app, int argc, const char* const* argv) {
  try {
    app.parse(argc, argv);
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
    return 0;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::exception& error) {
    std::cerr << app.get_name() << ": " << error.what() << '\n';
    return 1;
  }
}

}  // namespace cuzk
