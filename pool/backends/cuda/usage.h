#pragma once

#include <optional>
#include <string>
#include <utility>

#include <tidepool/cuda/context.h>

namespace tidepool::cuda {

/// A GPU's memory as its driver reports it, for all processes together.
struct DeviceUsage {
  Bytes total;
  Bytes free;

  [[nodiscard]] Bytes used() const { return total - free; }
};

[[nodiscard]] Result<DeviceUsage> usage_of(const Context& context);

/// Reads this process's memory on a context's GPU: all contexts, decoders and allocations. Not thread-safe.
///
/// NVML lists processes by their IDs outside any container. So this process is identified as the only entry
/// that rises and falls with a brief allocation of 2 MiB. Take the first reading while the process allocates
/// nothing else. If identification fails, the next few readings try again.
class ProcessUsageReader {
 public:
  explicit ProcessUsageReader(Context context) : context_(std::move(context)) {}

  /// Empty if NVML is missing, or cannot distinguish this process from others.
  [[nodiscard]] std::optional<Bytes> read();

 private:
  Context context_;
  std::string uuid_;
  std::optional<unsigned> process_;
  int attempts_left_ = 8;
};

}  // namespace tidepool::cuda
