#include "pool/backends/cuda/nvml.h"

#include <cstdint>
#include <span>

#include <fmt/format.h>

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

/// nvmlMemory_t
struct MemoryInfo {
  std::uint64_t total;
  std::uint64_t free;
  std::uint64_t used;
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
  NvmlCall<void*, MemoryInfo*> memory{"nvmlDeviceGetMemoryInfo"};
};

Result<Nvml> load_nvml() {
  Nvml nvml;
  return Library::open("libnvidia-ml.so.1")
      .and_then([&](const Library& library) {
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
    MemoryInfo memory{};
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
