#include "pool/backends/cuda/nvml.h"

#include <cstdint>
#include <span>

#include <fmt/core.h>

#include "pool/backends/cuda/library.h"

namespace tidepool::cuda {
namespace {

/// nvmlProcessInfo_v2_t
struct ProcessInfo {
  unsigned process;
  std::uint64_t bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

constexpr std::uint64_t not_available = ~std::uint64_t{0};
constexpr unsigned most_processes = 1024;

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
  NvmlCall<void*, unsigned*, ProcessInfo*> processes{"nvmlDeviceGetComputeRunningProcesses_v2"};
};

Result<Nvml> load() {
  Nvml nvml;
  return Library::open("libnvidia-ml.so.1")
      .and_then([&](const Library& library) { return library.bind(nvml.init, nvml.device, nvml.processes); })
      .and_then([&] { return nvml.init(); })
      .map([&] { return nvml; });
}

}  // namespace

Result<std::vector<ProcessUse>> processes_on(const std::string& uuid) {
  static const auto& nvml = *new Result<Nvml>{load()};
  if (!nvml) {
    return fail(nvml.error());
  }
  void* device = nullptr;
  std::vector<ProcessInfo> listed(most_processes);
  unsigned count = most_processes;
  return nvml->device(uuid.c_str(), &device)
      .and_then([&] { return nvml->processes(device, &count, listed.data()); })
      .map([&] {
        std::vector<ProcessUse> uses;
        for (const ProcessInfo& info : std::span{listed}.first(count)) {
          if (info.bytes != not_available) {
            uses.push_back({info.process, Bytes{info.bytes}});
          }
        }
        return uses;
      });
}

}  // namespace tidepool::cuda
