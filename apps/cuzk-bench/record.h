// The times of some proofs, with what they were measured on. The comment that opens record.cc
// has the file's format.
#pragma once

#include <iosfwd>
#include <span>

#include "base/timer.h"
#include "frontends/grpc/messages.h"

namespace cuzk {

struct TimedAnswer {
  v1::AwaitProofResponse answer;
  Milliseconds at_client;
};

struct Record {
  static constexpr unsigned kVersion = 1;
  template <class Value>
  using Named = std::vector<std::pair<std::string, Value>>;

  // `answers` are the completed proofs of one request. `status` must have been fetched after them,
  // so that it shows the key that they used.
  static Record of(std::span<const TimedAnswer> answers, size_t concurrency,
                   const v1::GetStatusResponse& status);
  // Fails with kInvalidInput and a message that names the file.
  static Record parse(const std::string& json, const std::string& file_name);
  std::string json() const;
  void print_table(std::ostream& out) const;

  std::string time;
  Named<Named<std::string>> facts;    // The sections are workload, build, devices and settings.
  Named<std::vector<double>> stages;  // A stage has each proof's time in milliseconds.
};

double median_of(std::vector<double> values);

}  // namespace cuzk
