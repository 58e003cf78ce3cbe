// What the Scheduler asks to have done. The comment beside an action names the functions, of the
// Scheduler or its KeyStore, through which the outcome must be reported.
#pragma once

#include <variant>

#include "engine/events.h"

namespace cuzk {

// Names one of a job's unfinished tasks, and orders them: the lowest runs first.
using TaskNumber = uint32_t;

namespace action {

struct StartDevice {  // device_started, device_is_full or retire
  size_t device;
};

struct TuneDevice {  // device_tuned or retire
  size_t device;
};

// Nothing more is asked of the device, and whatever it still reports is ignored.
struct RetireDevice {
  size_t device;
};

// Check the key's files and open them.
struct OpenKey {  // opened, is_downloading or cannot_open
  CircuitId circuit;
};

struct CloseKey {
  CircuitId circuit;
};

struct LoadKey {  // loaded, lacks_room, refused or retire
  size_t device;
  CircuitId circuit;
  // The device holds an idle key that could be freed. If the backend is short of room, the
  // answer should then be that it lacks room, so that the idle key goes first.
  bool could_make_room;
};

struct FreeKey {  // freed
  size_t device;
  CircuitId circuit;
};

// The first device has the key, so its jobs can start.
struct KeyIsReady {
  CircuitId circuit;
};

// No device can load the key. Its jobs and preloads fail, unless it `has_fallback`: then they wait
// while it is opened again.
struct KeyFailed {
  CircuitId circuit;
  Error error;
  bool has_fallback;
  bool may_pass = false;  // Nothing is known against the key or the devices, so a PoSt tries again.
};

struct ReadJob {  // read_ended, after job_read or end_job
  JobId job;
};

// Make the job's witnesses, for which it now has the memory, and add its tasks.
struct StartJob {
  JobId job;
};

struct RunTask {  // task_ended, task_lacks_room, task_is_too_large or retire
  size_t device;
  Lane lane;
  JobId job;
  TaskNumber task;
};

// Stop the job's running task. It has been queued again, so its result is not wanted.
struct InterruptTask {
  JobId job;
  TaskNumber task;
};

// Drop the job's work. It has met trouble that may pass, and gets another StartJob after a pause.
struct PauseJob {
  JobId job;
  Error error;
  bool is_first;  // The job has not paused before.
};

// Answer the job: with its proof, unless there is an error. This comes exactly once for each job.
struct EndJob {
  JobId job;
  std::optional<Error> error;
};

struct Tell {
  Event event;
};

}  // namespace action

using Action =
    std::variant<action::StartDevice, action::TuneDevice, action::RetireDevice, action::OpenKey,
                 action::CloseKey, action::LoadKey, action::FreeKey, action::KeyIsReady,
                 action::KeyFailed, action::ReadJob, action::StartJob, action::RunTask,
                 action::InterruptTask, action::PauseJob, action::EndJob, action::Tell>;

}  // namespace cuzk
