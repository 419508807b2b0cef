#include <tidepool/pipeline/devices.h>

#include "service/pipeline/backends/gpu_family.h"

namespace tidepool {

Result<std::vector<Device>> list_devices() {
  return pipeline::initialise().and_then([]() -> Result<std::vector<Device>> {
    std::vector<Device> devices;
    for (const pipeline::GpuFamily* family : pipeline::gpu_families()) {
      const auto more = family->devices();
      if (!more) {
        return fail(more.error());
      }
      devices.insert(devices.end(), more->begin(), more->end());
    }
    return devices;
  });
}

}  // namespace tidepool
