// The side of a child process in damocles's protocol: a task on each line of the input, and one
// line in answer to each.
#pragma once

#include <functional>
#include <iosfwd>
#include <stop_token>
#include <string>

namespace cuzk::damocles {

struct Streams {
  int input;  // This is a file descriptor.
  std::ostream& answers;
  // Takes a line with its newline. Any thread may call it, and it must not wait for a reader.
  std::function<void(std::string)> log;
};

struct StageLimits {
  // Further lines stay in the pipe. A 32 GiB C2 holds about 100 MB here until it is answered.
  size_t tasks_at_once = 32;
  // This is over three times a 64 GiB C2, and the request still fits in a gRPC message.
  size_t longest_line = size_t{128} << 20;
};

// Returns the JSON text of a task's output. What it throws becomes the answer's error.
using StageWork =
    std::function<std::string(uint64_t id, std::string line, const std::stop_token& input_ended)>;

// Says that the stage is ready. Returns when the input has ended and every task has been answered.
void serve_stage(std::string_view stage, const StageLimits& limits, const StageWork& work,
                 const Streams& streams);

// Writes one line to the log, under the stage's name.
void note(const Streams& streams, std::string_view stage, std::string_view text);

// Each of these returns a whole answer, with its newline.
std::string output_answer(uint64_t id, std::string_view output);
std::string error_answer(uint64_t id, std::string_view message);

}  // namespace cuzk::damocles
