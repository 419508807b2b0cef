#include <algorithm>
#include <fstream>

#include <fmt/format.h>

#include "pool/backends/cuda/inventory.h"
#include "pool/backends/nvdec/context.h"
#include "service/pipeline/backends/nvidia/nvidia.h"

namespace tidepool::pipeline::nvidia {
namespace {

std::string pci_id_of(const cuda::NvidiaGpu& gpu) {
  const auto read = [&](const char* name) {
    unsigned id = 0;
    std::ifstream{fmt::format("/sys/bus/pci/devices/{}/{}", gpu.pci_address, name)} >> std::hex >> id;
    return id;
  };
  const unsigned vendor = read("vendor");
  return vendor == 0 ? "" : fmt::format("{:04x}:{:04x}", vendor, read("device"));
}

Device identify(const cuda::NvidiaGpu& gpu) {
  const std::string version = nvdec::driver_version();
  return {gpu.uuid, pci_id_of(gpu), gpu.name + (version.empty() ? "" : ", driver " + version),
          gpu.integrated ? std::nullopt : std::optional{gpu.memory}};
}

}  // namespace

Result<std::vector<Device>> devices() {
  std::vector<Device> listed;
  const auto usable = cuda::usable_gpus();
  if (!usable) {
    for (const cuda::NvidiaGpu& gpu : cuda::installed_gpus()) {
      listed.emplace_back(identify(gpu)).problem = usable.error().message;
    }
    return listed;
  }
  for (const cuda::NvidiaGpu& gpu : *usable) {
    Device& device = listed.emplace_back(identify(gpu));
    const auto probe = nvdec::load_decoder().and_then([&] { return nvdec::probe_capabilities(gpu); });
    if (!probe) {
      if (probe.error().retryable) {
        return fail(probe.error());
      }
      device.problem = probe.error().message;
      continue;
    }
    device.usage_observable = probe->usage_observable;
    for (const nvdec::Capability& capability : probe->capabilities) {
      std::erase_if(device.decoders,
                    [&](const Device::Decoder& shallower) { return shallower.codec == capability.codec; });
      device.decoders.push_back({capability.codec, capability.bit_depth});
    }
  }
  return listed;
}

}  // namespace tidepool::pipeline::nvidia
