#include "frontends/damocles/stage.h"

#include <mutex>
#include <ostream>
#include <thread>

#include "base/json_writer.h"
#include "base/log.h"
#include "base/quote.h"
#include "frontends/damocles/line_reader.h"
#include "frontends/damocles/line_scans.h"

namespace cuzk::damocles {

void note(const Streams& streams, std::string_view stage, std::string_view text) {
  streams.log(concat("cuzk processor ", stage, ": ", printable(text), '\n'));
}

std::string output_answer(uint64_t id, std::string_view output) {
  return json_object("id", id, "err_msg", nullptr, "output", RawJson{output}) + '\n';
}

// damocles drops an answer that is not valid UTF-8, and then waits for ever.
std::string error_answer(uint64_t id, std::string_view message) {
  return json_object("id", id, "err_msg", printable(message), "output", nullptr) + '\n';
}

void serve_stage(std::string_view stage, const StageLimits& limits, const StageWork& work,
                 const Streams& streams) {
  streams.answers << stage << " processor ready\n" << std::flush;
  std::mutex input_mutex;
  std::mutex answers_mutex;
  LineReader lines(streams.input, limits.longest_line);
  std::stop_source input_ended;
  const auto next_line = [&] {
    const std::lock_guard lock(input_mutex);
    std::optional<LineReader::Line> line = lines.next();
    if (!line) input_ended.request_stop();
    return line;
  };
  const auto answer = [&](uint64_t id, LineReader::Line& line) {
    try {
      require(!line.is_cut, ErrorCode::kInvalidInput, "the task's line is longer than ",
              format_bytes(limits.longest_line));
      return output_answer(id, work(id, std::move(line.text), input_ended.get_token()));
    } catch (const std::exception& error) {
      note(streams, stage, concat("task ", id, " failed: ", error.what()));
      return error_answer(id, concat("cuzk: ", error.what()));
    }
  };
  const auto serve = [&] {
    while (std::optional<LineReader::Line> line = next_line()) {
      if (line->text.find_first_not_of(" \t\r") == std::string::npos) continue;
      if (const std::optional<uint64_t> id = read_id(line->text)) {
        const std::string text = answer(*id, *line);
        const std::lock_guard lock(answers_mutex);
        streams.answers << text << std::flush;
      } else {
        note(streams, stage, "a line has no id, so it cannot be answered: " + quote(line->text));
      }
    }
  };
  std::vector<std::jthread> threads(limits.tasks_at_once);
  for (std::jthread& thread : threads) thread = std::jthread(serve);
}

}  // namespace cuzk::damocles
