#pragma once

#include <string>
#include <vector>

#include <tidepool/pool/error.h>

namespace tidepool::cuda {

struct ProcessUse {
  /// The process ID on the host, which differs from the one that a process sees inside a container.
  unsigned process = 0;
  Bytes bytes;
};

/// Lists the processes that have a context on a GPU, except those whose usage NVML does not report. The first
/// call loads NVML. Fails with `device_unavailable`. Thread-safe.
[[nodiscard]] Result<std::vector<ProcessUse>> processes_on(const std::string& uuid);

/// A GPU's free memory, from NVML, which needs no context. Fails with `device_unavailable`. Thread-safe.
[[nodiscard]] Result<Bytes> free_memory(const std::string& uuid);

}  // namespace tidepool::cuda
