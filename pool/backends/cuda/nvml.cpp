#include "pool/backends/cuda/nvml.h"

#include <cstdint>
#include <span>

#include <fmt/format.h>

#include "pool/backends/cuda/driver.h"

namespace tidepool::cuda {
namespace {

constexpr std::uint64_t not_available = ~std::uint64_t{0};
constexpr unsigned max_processes = 1024;

template <class... Arguments>
struct NvmlCall {
  const char* name;
  int (*function)(Arguments...) = nullptr;

  Result<> operator()(Arguments... arguments) const {
    if (const int code = function(arguments...); code != 0) {
      return fail(errc::device_unavailable, fmt::format("{} failed with status {}", name, code));
    }
    return {};
  }
};

struct Nvml {
  NvmlCall<> init{"nvmlInit_v2"};
  NvmlCall<const char*, void**> device{"nvmlDeviceGetHandleByUUID"};
  NvmlCall<void*, unsigned*, NvmlProcessInfo*> processes{"nvmlDeviceGetComputeRunningProcesses_v2"};
  NvmlCall<void*, NvmlMemory*> memory{"nvmlDeviceGetMemoryInfo"};
};

Result<Nvml> load_nvml() {
  Nvml nvml;
  return DriverLibrary::open("libnvidia-ml.so.1")
      .and_then([&](const DriverLibrary& library) {
        return library.bind(nvml.init, nvml.device, nvml.processes, nvml.memory);
      })
      .and_then([&] { return nvml.init(); })
      .map([&] { return nvml; });
}

const Result<Nvml>& loaded() {
  static const auto& nvml = *new Result<Nvml>{load_nvml()};
  return nvml;
}

}  // namespace

Result<Bytes> free_memory(const std::string& uuid) {
  return loaded().and_then([&](const Nvml& nvml) {
    void* device = nullptr;
    NvmlMemory memory{};
    return nvml.device(uuid.c_str(), &device).and_then([&] { return nvml.memory(device, &memory); }).map([&] {
      return Bytes{memory.free};
    });
  });
}

Result<std::vector<ProcessUse>> processes_on(const std::string& uuid) {
  const Result<Nvml>& nvml = loaded();
  if (!nvml) {
    return fail(nvml.error());
  }
  void* device = nullptr;
  std::vector<NvmlProcessInfo> listed(max_processes);
  unsigned count = max_processes;
  return nvml->device(uuid.c_str(), &device)
      .and_then([&] { return nvml->processes(device, &count, listed.data()); })
      .map([&] {
        std::vector<ProcessUse> uses;
        for (const NvmlProcessInfo& info : std::span{listed}.first(count)) {
          if (info.bytes != not_available) {
            uses.push_back({info.process, Bytes{info.bytes}});
          }
        }
        return uses;
      });
}

}  // namespace tidepool::cuda
