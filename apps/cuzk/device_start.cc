#include "cuzk/device_start.h"

#include "base/bytes.h"
#include "base/error.h"

namespace cuzk {

StartedDevice start_and_tune(Backend& device) {
  device.start();
  device.tune();
  const DeviceReport report = device.report();
  std::string description = device.name();
  if (report.total_bytes != 0) {
    description += concat(", ", format_bytes(report.free_bytes), " free of ",
                          format_bytes(report.total_bytes));
  }
  return {report, description};
}

}  // namespace cuzk
