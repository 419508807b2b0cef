#pragma once

#include <optional>
#include <string>
#include <utility>

#include <tidepool/cuda/context.h>

namespace tidepool::cuda {

/// A GPU's memory as its driver reports it, with every process's use.
struct Usage {
  Bytes total;
  Bytes free;

  [[nodiscard]] Bytes used() const { return total - free; }
};

[[nodiscard]] Result<Usage> usage_of(const Context& context);

/// Reads what this process has on a context's GPU: all of its contexts, decoders and allocations. For one
/// thread at a time.
///
/// NVML lists processes by the numbers that they have outside any container. So this one is found as the only
/// entry that rises and falls with a brief allocation of 2 MiB. Make the first reading while the process
/// allocates nothing else; a few later ones try again.
class OwnUsage {
 public:
  explicit OwnUsage(Context context) : context_(std::move(context)) {}

  /// Empty when it cannot be observed: NVML is missing, or does not tell this process from others.
  [[nodiscard]] std::optional<Bytes> read();

 private:
  Context context_;
  std::string uuid_;
  std::optional<unsigned> process_;
  int attempts_left_ = 8;
};

}  // namespace tidepool::cuda
