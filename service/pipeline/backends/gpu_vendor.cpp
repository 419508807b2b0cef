#include "service/pipeline/backends/gpu_vendor.h"

#include <algorithm>

#include "service/pipeline/backends/gpu_folders.h"

namespace tidepool::pipeline {

#define TIDEPOOL_DECLARE_VENDOR(folder) \
  namespace folder {                    \
  const GpuVendor& vendor();            \
  }
TIDEPOOL_FOR_EACH_GPU_FOLDER(TIDEPOOL_DECLARE_VENDOR)

std::span<const GpuVendor* const> gpu_vendors() {
#define TIDEPOOL_LIST_VENDOR(folder) &folder::vendor(),
  static const std::vector<const GpuVendor*> vendors{TIDEPOOL_FOR_EACH_GPU_FOLDER(TIDEPOOL_LIST_VENDOR)};
  return vendors;
}

std::vector<Domain> installed_gpu_domains() {
  std::vector<Domain> gpus;
  for (const GpuVendor* vendor : gpu_vendors()) {
    std::ranges::copy(vendor->installed(), std::back_inserter(gpus));
  }
  return gpus;
}

Demand gpu_probe_demand() {
  Demand sum;
  for (const GpuVendor* vendor : gpu_vendors()) {
    sum += vendor->probe_demand();
  }
  return sum;
}

std::vector<Engine> engines_on(const Device& device) {
  std::vector<Engine> engines;
  std::ranges::transform(device.encoders, std::back_inserter(engines), &Device::Encoder::engine);
  for (const GpuVendor* vendor : gpu_vendors()) {
    if (const std::optional<Engine> engine = vendor->decoding_engine(device)) {
      engines.push_back(*engine);
    }
  }
  return engines;
}

}  // namespace tidepool::pipeline
