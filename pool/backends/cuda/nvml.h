#pragma once

#include <string>
#include <vector>

#include <tidepool/pool/error.h>

namespace tidepool::cuda {

struct ProcessUse {
  /// As the driver numbers it, which in a container is not as the process does.
  unsigned process = 0;
  Bytes bytes;
};

/// The processes that have a context on a GPU, from NVML, which the first call loads. Those whose use it
/// withholds are left out. Fails with `device_unavailable`. Thread-safe.
[[nodiscard]] Result<std::vector<ProcessUse>> processes_on(const std::string& uuid);

/// What all processes leave free of a GPU. It needs no context, and is otherwise as above.
[[nodiscard]] Result<Bytes> free_memory(const std::string& uuid);

}  // namespace tidepool::cuda
