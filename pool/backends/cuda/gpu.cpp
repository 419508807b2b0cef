#include "pool/backends/cuda/gpu.h"

#include <array>

#include <fmt/format.h>

#include "pool/backends/cuda/context.h"

namespace tidepool::cuda {
namespace {

std::string uuid_text(const CUuuid& uuid) {
  std::string text = "GPU";
  for (std::size_t i = 0; i < sizeof uuid.bytes; ++i) {
    const bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    text += fmt::format("{}{:02x}", starts_group ? "-" : "", static_cast<unsigned char>(uuid.bytes[i]));
  }
  return text;
}

Result<NvidiaGpu> describe(const Driver& cu, CUdevice device) {
  std::array<char, 256> name{};
  CUuuid uuid{};
  std::size_t memory = 0;
  int domain = 0;
  int bus = 0;
  int slot = 0;
  int integrated = 0;
  return cu.device_name(name.data(), name.size() - 1, device)
      .and_then([&] { return cu.device_uuid(&uuid, device); })
      .and_then([&] { return cu.device_total_memory(&memory, device); })
      .and_then([&] { return cu.device_attribute(&domain, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, device); })
      .and_then([&] { return cu.device_attribute(&bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, device); })
      .and_then([&] { return cu.device_attribute(&slot, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, device); })
      .and_then([&] { return cu.device_attribute(&integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED, device); })
      .map([&] {
        // The driver's handle of a GPU is its ordinal.
        return NvidiaGpu{.ordinal = device,
                         .name = name.data(),
                         .uuid = uuid_text(uuid),
                         .pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", domain, bus, slot),
                         .memory = Bytes{memory},
                         .integrated = integrated != 0};
      });
}

}  // namespace

Result<std::vector<NvidiaGpu>> usable_gpus() {
  int count = 0;
  if (auto counted = driver().and_then([&](const Driver* cu) { return cu->device_count(&count); });
      !counted) {
    return fail(counted.error());
  }
  if (count == 0) {
    return fail(errc::device_unavailable, "NVIDIA's driver shows no GPU to this process");
  }
  std::vector<NvidiaGpu> gpus;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    auto gpu = device_at(ordinal).and_then([](CUdevice device) { return describe(**driver(), device); });
    if (!gpu) {
      return fail(gpu.error());
    }
    gpus.push_back(std::move(*gpu));
  }
  return gpus;
}

Result<NvidiaGpu> gpu_of(const Context& context) {
  return device_of(context.handle()).and_then([](CUdevice device) { return describe(**driver(), device); });
}

}  // namespace tidepool::cuda
