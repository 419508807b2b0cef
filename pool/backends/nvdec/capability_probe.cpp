#include "pool/backends/nvdec/capability_probe.h"

#include <algorithm>
#include <cctype>
#include <fstream>
#include <map>
#include <mutex>

#include "pool/backends/cuda/context.h"
#include "pool/backends/cuda/nvml.h"
#include "pool/backends/cuda/usage.h"
#include "pool/backends/nvdec/context.h"
#include "pool/backends/nvdec/probe_cache.h"

namespace tidepool::nvdec {
namespace {

/// The driver allocates this much for a process without attributing it to that process.
constexpr Bytes unattributed = mib(14);
constexpr Bytes tolerance = mib(32);

struct ProbeAttempt {
  NvdecProbe probe;
  /// No other allocation or release was noticed during the measurement.
  bool undisturbed = false;
};

bool agree(Bytes a, Bytes b) { return std::max(a, b) - std::min(a, b) <= tolerance; }

/// Measures a context in two ways, since either can be disturbed: the GPU's free memory also changes with
/// other processes, and this process's usage includes any other contexts that it has.
Result<ProbeAttempt> measure(const cuda::NvidiaGpu& gpu, const Result<Bytes>& free_before) {
  const auto context = cuda::create_context(gpu.ordinal.value_or(0));
  const auto fresh = context.and_then(cuda::usage_of);
  if (!fresh) {
    return fail(fresh.error());
  }
  const Result<Bytes> free_after = cuda::free_memory(gpu.uuid);
  cuda::ProcessUsageReader own{*context};
  const std::optional<Bytes> own_fresh = own.read();
  const auto stackless = free_thread_stacks(*context).and_then([&] { return cuda::usage_of(*context); });
  const std::optional<Bytes> own_stackless = own.read();
  return stackless.and_then([&](const cuda::DeviceUsage& /*read*/) { return capabilities_of(*context); })
      .map([&](std::vector<Capability> capabilities) {
        const Bytes fall = free_before && free_after ? *free_before - *free_after
                                                     : std::min(fresh->used(), probe_context_bytes);
        const Bytes cost = own_fresh.value_or(fall > Bytes{} ? fall : probe_context_bytes);
        const Bytes stacks =
            own_fresh && own_stackless ? *own_fresh - *own_stackless : stackless->free - fresh->free;
        return ProbeAttempt{{cost + unattributed, cost - stacks + unattributed, own_fresh.has_value(),
                             std::move(capabilities)},
                            agree(cost, fall)};
      });
}

Result<ProbeAttempt> run_probe(const cuda::NvidiaGpu& gpu) {
  const Result<Bytes> free_before = cuda::free_memory(gpu.uuid);
  return measure(gpu, free_before).map([&](ProbeAttempt attempt) {
    NvdecProbe& probe = attempt.probe;
    // If free memory was the only measure, it must be back at its first value now that the context is gone.
    if (!probe.usage_observable && free_before) {
      attempt.undisturbed =
          attempt.undisturbed && agree(*free_before, cuda::free_memory(gpu.uuid).value_or(Bytes{}));
    }
    // A disturbance can only inflate this process's usage, but can move free memory either way. So the
    // default replaces a disturbed result, unless that came from this process's usage and is no larger.
    if (!attempt.undisturbed && (!probe.usage_observable || probe.new_context > probe_context_bytes)) {
      probe.new_context = probe.context = probe_context_bytes;
    }
    return attempt;
  });
}

}  // namespace

Result<NvdecProbe> probe_capabilities(const cuda::NvidiaGpu& gpu) {
  static std::mutex mutex;
  static std::map<std::string, NvdecProbe> uncached;
  const std::scoped_lock lock{mutex};
  if (const auto known = uncached.find(gpu.uuid); known != uncached.end()) {
    return known->second;
  }
  const ProbeCache file{gpu.uuid};
  file.lock();
  if (auto kept = file.read()) {
    return std::move(*kept);
  }
  return run_probe(gpu).map([&](const ProbeAttempt& attempt) {
    if (attempt.undisturbed) {
      file.write(attempt.probe);
    }
    if (!file.read()) {
      uncached.emplace(gpu.uuid, attempt.probe);
    }
    return attempt.probe;
  });
}

bool has_cached_probe(const std::string& uuid) { return ProbeCache{uuid}.read().has_value(); }

std::string driver_version() {
  std::ifstream file{"/proc/driver/nvidia/version"};
  for (std::string word; file >> word;) {
    if (std::isdigit(static_cast<unsigned char>(word.front())) != 0 && word.find('.') != std::string::npos) {
      return word;
    }
  }
  return {};
}

}  // namespace tidepool::nvdec
