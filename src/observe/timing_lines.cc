// These fields of the Rust daemon's CUZK_TIMING are left out, because cuzk has no such steps.
//
//   split_vectors_ms, setup_to_split_ms, prep_msm_ms, pre_lock_cpu_ms
//       The witness is made with its bits already apart, and the card packs the other scalars.
//   pin_abc_ms, async_dealloc_ms
//       The vectors a, b and c never exist on the host.
//   num_circuits
//       A quotient always belongs to one partition, and the sums to the whole job.
//   mutex_wait_ms, barrier_wait_ms, mutex_held_ms, total_start_fn_ms
//       The stage `queue` has the waits, and gpu_total_ms has the rest.
//
// So is its CUZK_NTT_H line, whose times are the stages `rows`, `ntt` and `msm_h`.
#include "observe/timing_lines.h"

namespace cuzk {
namespace {

std::string ms_field(const char* name, Milliseconds time) {
  return concat(name, "_ms=", whole_ms(time));
}

std::string timeline(const char* name, const StageOfJob& at, const std::string& more = {}) {
  std::string detail;
  for (const std::string& part : {at.device ? concat("worker=", *at.device) : "",
                                  at.partition ? concat("partition=", *at.partition) : "", more}) {
    if (!part.empty()) detail += (detail.empty() ? "" : ",") + part;
  }
  return concat("TIMELINE,", whole_ms(at.at), ',', name, ',', at.id, ',', detail, '\n');
}

std::string task_times(const StageFinished& task) {
  StageTimes times = task.backend;
  std::string line = concat("CUZK_TIMING: gpu_tid=", task.device.value_or(0), " job=", task.id);
  const auto add = [&](const char* name, Milliseconds time) { line += ' ' + ms_field(name, time); };
  if (task.partition) {
    line += concat(" partition=", *task.partition);
    add("ntt_msm_h", times[Stage::kRows] + times[Stage::kNtt] + times[Stage::kMsmH]);
  } else {
    add("batch_add", times[Stage::kBitSums]);
    add("tail_msm", times[Stage::kWideG1]);
    add("b_g2_msm", times[Stage::kWideG2]);
  }
  add("upload", times[Stage::kUpload]);
  add("gpu_total", task.time);
  return line + '\n';
}

}  // namespace

std::string timing_lines(const Event& event) {
  if (const auto* started = std::get_if<StageStarted>(&event)) {
    if (started->stage == JobStage::kWitness) return timeline("SYNTH_START", *started);
    if (started->device) return timeline("GPU_PICKUP", *started) + timeline("GPU_START", *started);
  }
  if (const auto* finished = std::get_if<StageFinished>(&event)) {
    if (finished->stage == JobStage::kWitness) {
      return timeline("SYNTH_END", *finished, ms_field("synth", finished->time)) +
             timeline("GPU_QUEUE", *finished);
    }
    if (finished->device) {
      return timeline("GPU_END", *finished, ms_field("gpu", finished->time)) +
             task_times(*finished);
    }
  }
  return {};
}

}  // namespace cuzk
