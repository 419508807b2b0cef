#include "service/pipeline/backends/gpu_backend.h"

#include <algorithm>

#include "service/pipeline/backends/gpu_folders.h"

namespace tidepool::pipeline {

#define TIDEPOOL_DECLARE_BACKEND(folder) \
  namespace folder {                     \
  const GpuBackend& backend();           \
  }
TIDEPOOL_FOR_EACH_BUILT_GPU_FOLDER(TIDEPOOL_DECLARE_BACKEND)

std::span<const GpuBackend* const> gpu_backends() {
#define TIDEPOOL_LIST_BACKEND(folder) &folder::backend(),
  static const std::vector<const GpuBackend*> backends{
      TIDEPOOL_FOR_EACH_BUILT_GPU_FOLDER(TIDEPOOL_LIST_BACKEND)};
  return backends;
}

const GpuBackend* backend_for_engine(Engine engine) {
  const auto all = gpu_backends();
  const auto found =
      std::ranges::find_if(all, [&](const GpuBackend* one) { return one->has_engine(engine); });
  return found == all.end() ? nullptr : *found;
}

const GpuBackend* backend_for_device(const std::string& device) {
  const auto all = gpu_backends();
  const auto found =
      std::ranges::find_if(all, [&](const GpuBackend* one) { return one->is_device_name(device); });
  return found == all.end() ? nullptr : *found;
}

}  // namespace tidepool::pipeline

namespace tidepool {

Result<std::vector<Device>> list_devices() {
  return pipeline::initialise().and_then([]() -> Result<std::vector<Device>> {
    std::vector<Device> devices;
    for (const pipeline::GpuBackend* backend : pipeline::gpu_backends()) {
      const auto more = backend->devices();
      if (!more) {
        return fail(more.error());
      }
      devices.insert(devices.end(), more->begin(), more->end());
    }
    return devices;
  });
}

}  // namespace tidepool
