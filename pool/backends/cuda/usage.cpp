#include "pool/backends/cuda/usage.h"

#include <algorithm>
#include <vector>

#include "pool/backends/cuda/device_memory.h"
#include "pool/backends/cuda/gpu.h"
#include "pool/backends/cuda/nvml.h"

namespace tidepool::cuda {
namespace {

using Processes = std::vector<ProcessUse>;

Processes listed_on(const std::string& uuid) { return processes_on(uuid).value_or(Processes{}); }

/// Empty unless exactly one entry has that ID. Some sandboxes report all their processes under one ID.
std::optional<Bytes> use_of(unsigned process, const Processes& all) {
  if (std::ranges::count(all, process, &ProcessUse::process) != 1) {
    return std::nullopt;
  }
  return std::ranges::find(all, process, &ProcessUse::process)->bytes;
}

/// Finds this process's ID in NVML's list. `getpid` is no use: in a container it may match another process.
std::optional<unsigned> identify(const Context& context, const std::string& uuid) {
  constexpr Bytes marker = mib(2);
  Processes candidates = listed_on(uuid);
  if (candidates.empty()) {
    return std::nullopt;
  }
  const Processes during = DeviceMemory::allocate(context, marker)
                               .map([&](const DeviceMemory&) { return listed_on(uuid); })
                               .value_or(Processes{});
  const Processes after = listed_on(uuid);
  std::erase_if(candidates, [&](const ProcessUse& before) {
    return use_of(before.process, during) != before.bytes + marker ||
           use_of(before.process, after) != before.bytes;
  });
  return candidates.size() == 1 ? std::optional{candidates.front().process} : std::nullopt;
}

}  // namespace

Result<DeviceUsage> usage_of(const Context& context) {
  std::size_t free = 0;
  std::size_t total = 0;
  return in_context(context, [&](const Driver& cu) { return cu.memory_info(&free, &total); }).map([&] {
    return DeviceUsage{Bytes{total}, Bytes{free}};
  });
}

std::optional<Bytes> ProcessUsageReader::read() {
  if (!process_ && attempts_left_ > 0) {
    --attempts_left_;
    if (const auto gpu = gpu_of(context_)) {
      uuid_ = gpu->uuid;
      process_ = identify(context_, uuid_);
    }
  }
  return process_ ? use_of(*process_, listed_on(uuid_)) : std::nullopt;
}

}  // namespace tidepool::cuda
