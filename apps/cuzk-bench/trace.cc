#include "cuzk-bench/trace.h"

#include <map>

#include "base/error.h"
#include "base/json_writer.h"

namespace cuzk {

// The format does not let the slices of one track overlap. A job's time in the queue overlaps its
// work on the host, so it gets a track of its own.
std::string trace_json(std::span<const TimedAnswer> answers) {
  constexpr unsigned kProcess = 1;
  JsonWriter json(0);
  std::map<std::string, size_t> tracks;
  const auto name = [&](const char* what, size_t track, const std::string& text) {
    json.object("name", what, "ph", "M", "pid", kProcess, "tid", track, "args",
                [&] { json.object("name", text); });
  };
  const auto slice = [&](size_t proof, const v1::Span& span) {
    const std::string track =
        span.has_device()
            ? concat("device ", span.device())
            : concat("proof ", proof, span.name() == "queue" ? " waiting" : " on the host");
    const auto [place, is_new] = tracks.emplace(track, tracks.size() + 2);
    if (is_new) name("thread_name", place->second, track);
    const auto parts = [&] {
      for (const v1::StageTime& part : span.parts()) json.field(part.name() + "_ms", part.ms());
    };
    json.object("name",
                span.has_partition() ? concat(span.name(), ' ', span.partition()) : span.name(),
                "ph", "X", "pid", kProcess, "tid", place->second, "ts", span.start_ms() * 1000,
                "dur", span.ms() * 1000, "args", [&] { json.object("proof", proof, parts); });
  };
  size_t proof = 0;
  json.object("displayTimeUnit", "ms", "traceEvents",
              json.array(answers, [&](const TimedAnswer& timed) {
                if (++proof == 1)
                  name("process_name", kProcess, "cuzk " + timed.answer.circuit_id());
                for (const v1::Span& span : timed.answer.spans()) slice(proof, span);
              }));
  return json.text();
}

}  // namespace cuzk
