#include "pool/backends/cuda/inventory.h"

#include <algorithm>
#include <cctype>
#include <chrono>
#include <sstream>

#include "pool/backends/cuda/driver.h"
#include "pool/backends/host/command.h"
#include "pool/text.h"

namespace tidepool::cuda {
namespace {

/// Without persistence mode, the driver takes a second or two to start each GPU.
constexpr std::chrono::seconds nvidia_smi_timeout{20};

/// nvidia-smi writes `00000000:3B:00.0`.
std::string canonical_pci_address(std::string address) {
  std::ranges::transform(address, address.begin(),
                         [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
  return address.starts_with("0000") && address.find(':') == 8 ? address.substr(4) : address;
}

std::vector<NvidiaGpu> ask_nvidia_smi() {
  for (const char* program : {"nvidia-smi", "/usr/local/nvidia/bin/nvidia-smi"}) {
    if (const auto output = host::output_of(
            {program, "--query-gpu=uuid,pci.bus_id,memory.total,name", "--format=csv,noheader,nounits"},
            nvidia_smi_timeout)) {
      return parse_inventory(*output);
    }
  }
  return {};
}

}  // namespace

std::vector<NvidiaGpu> parse_inventory(std::string_view text) {
  std::vector<NvidiaGpu> gpus;
  std::istringstream lines{std::string{text}};
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields{line};
    const auto next = [&](char end) {
      std::string field;
      std::getline(fields, field, end);
      return std::string{trimmed(field)};
    };
    NvidiaGpu gpu;
    gpu.uuid = next(',');
    gpu.pci_address = canonical_pci_address(next(','));
    gpu.memory = parse_bytes(next(',') + "MiB").value_or(Bytes{});
    gpu.name = next('\n');
    if (gpu.uuid.starts_with("GPU-") && !gpu.name.empty()) {
      gpus.push_back(std::move(gpu));
    }
  }
  return gpus;
}

std::vector<NvidiaGpu> installed_gpus() {
  static const auto& listed = *new std::vector<NvidiaGpu>{ask_nvidia_smi()};
  return listed.empty() && DriverLibrary::is_loaded(driver_library) ? usable_gpus().value_or(listed) : listed;
}

}  // namespace tidepool::cuda
