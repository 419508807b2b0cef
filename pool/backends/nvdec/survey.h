#pragma once

#include <string>
#include <vector>

#include "pool/backends/cuda/gpu.h"
#include "pool/backends/nvdec/capability.h"

namespace tidepool::nvdec {

/// What only a context can tell of a GPU and its driver.
struct Survey {
  /// What a context takes of the GPU when it is new, and once it has dropped its stacks.
  Bytes new_context;
  Bytes context;
  /// The driver tells this process's use from that of others.
  bool usage_observable = false;
  std::vector<Capability> capabilities;

  bool operator==(const Survey&) const = default;
};

/// What taking a survey is charged, since its context has not been measured yet. An H200's takes 527 MiB.
inline constexpr Bytes survey_device_bytes = mib(768);
/// What the driver takes of the host once it is loaded, and what a context adds.
inline constexpr Bytes driver_host_bytes = mib(28);
inline constexpr Bytes context_host_bytes = mib(104);

/// Of a usable GPU. The first of a user's processes to ask makes a context for about half a second, while any
/// others wait, and leaves the answer beside the named budgets for as long as the driver stays the same.
/// Thread-safe.
[[nodiscard]] Result<Survey> survey(const cuda::Gpu& gpu);

/// Whether `survey` would answer without a context. It loads no driver.
[[nodiscard]] bool is_surveyed(const std::string& uuid);

/// Such as `580.178.04`; empty where the kernel does not say. It loads no driver.
[[nodiscard]] std::string driver_version();

}  // namespace tidepool::nvdec
