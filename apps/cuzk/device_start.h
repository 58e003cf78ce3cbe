// How `cuzk doctor` and `cuzk benchmark` bring up a device and describe it.
#pragma once

#include <string>

#include "groth16/backend.h"

namespace cuzk {

struct StartedDevice {
  DeviceReport report;      // It is taken after tuning, so its profile is the measured one.
  std::string description;  // The device's name, and its free and total memory if it reports them.
};

// Fails as the device's start() or tune() does.
StartedDevice start_and_tune(Backend& device);

}  // namespace cuzk
