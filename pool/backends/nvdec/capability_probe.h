#pragma once

#include <string>
#include <vector>

#include "pool/backends/cuda/gpu.h"
#include "pool/backends/nvdec/capability.h"

// A probe that other processes or contexts disturb is not cached, and counts 768 MiB for what it could not
// measure.
namespace tidepool::nvdec {

/// The facts about a GPU and its driver that can only be learned by creating a context.
struct NvdecProbe {
  /// The GPU memory of a new context, and of one whose thread stacks have been freed.
  Bytes new_context;
  Bytes context;
  /// The driver distinguishes this process's usage from that of others.
  bool usage_observable = false;
  std::vector<Capability> capabilities;

  bool operator==(const NvdecProbe&) const = default;
};

/// The GPU memory charged for a probe, whose context has not been measured yet. An H200's takes 527 MiB.
inline constexpr Bytes probe_context_bytes = mib(768);
/// The host memory that the loaded driver takes, and what a context adds to it.
inline constexpr Bytes driver_host_bytes = mib(28);
inline constexpr Bytes context_host_bytes = mib(104);

/// Probes a usable GPU. The first of a user's processes to ask creates a context for about half a second
/// while others wait, and caches the result beside the named budgets until the driver changes. Thread-safe.
[[nodiscard]] Result<NvdecProbe> probe_capabilities(const cuda::NvidiaGpu& gpu);

/// Whether `probe_capabilities` can answer without creating a context. This does not load the driver.
[[nodiscard]] bool has_cached_probe(const std::string& uuid);

/// The kernel module's version, such as `580.178.04`, or empty if unknown. This does not load the driver.
[[nodiscard]] std::string driver_version();

}  // namespace tidepool::nvdec
