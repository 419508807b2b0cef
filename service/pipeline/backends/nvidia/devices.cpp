#include <algorithm>
#include <fstream>

#include <fmt/format.h>

#include "pool/backends/cuda/inventory.h"
#include "pool/backends/nvdec/context.h"
#include "service/pipeline/backends/nvidia/nvidia.h"

namespace tidepool::pipeline::nvidia {
namespace {

std::string pci_id_of(const cuda::Gpu& gpu) {
  const auto read = [&](const char* name) {
    unsigned id = 0;
    std::ifstream{fmt::format("/sys/bus/pci/devices/{}/{}", gpu.pci_address, name)} >> std::hex >> id;
    return id;
  };
  const unsigned vendor = read("vendor");
  return vendor == 0 ? "" : fmt::format("{:04x}:{:04x}", vendor, read("device"));
}

Device outline(const cuda::Gpu& gpu) {
  const std::string version = nvdec::driver_version();
  return {gpu.uuid, pci_id_of(gpu), gpu.name + (version.empty() ? "" : ", driver " + version),
          gpu.integrated ? std::nullopt : std::optional{gpu.memory}};
}

}  // namespace

Result<std::vector<Device>> devices() {
  std::vector<Device> listed;
  const auto usable = cuda::usable_gpus();
  if (!usable) {
    for (const cuda::Gpu& gpu : cuda::installed_gpus()) {
      listed.emplace_back(outline(gpu)).problem = usable.error().message;
    }
    return listed;
  }
  for (const cuda::Gpu& gpu : *usable) {
    Device& device = listed.emplace_back(outline(gpu));
    const auto survey = nvdec::load_decoder().and_then([&] { return nvdec::survey(gpu); });
    if (!survey) {
      if (survey.error().retryable) {
        return fail(survey.error());
      }
      device.problem = survey.error().message;
      continue;
    }
    device.usage_observable = survey->usage_observable;
    for (const nvdec::Capability& capability : survey->capabilities) {
      std::erase_if(device.decoders,
                    [&](const Device::Decoder& shallower) { return shallower.codec == capability.codec; });
      device.decoders.push_back({capability.codec, capability.bit_depth});
    }
  }
  return listed;
}

}  // namespace tidepool::pipeline::nvidia
