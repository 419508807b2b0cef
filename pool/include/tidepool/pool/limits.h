#pragma once

#include <optional>

#include <tidepool/pool/domain.h>

namespace tidepool {

/// The most that the holders of a budget may have together. A figure that is left out is zero.
struct Limits {
  Bytes host;
  /// For each GPU.
  Bytes device;

  /// Four fifths of the host memory that is available now, within the limits of this process's cgroups. For
  /// GPUs it is the same, or, where any has video memory, four fifths of the least that one of them has
  /// available. It asks the kernel and the GPUs' drivers, so it is not for a hot path.
  [[nodiscard]] static Limits automatic();

  [[nodiscard]] Bytes of(const Domain& domain) const { return domain.is_host() ? host : device; }
  bool operator==(const Limits&) const = default;
};

/// What one member of a named budget says that its limits are. An empty figure leaves it to the others.
struct StatedLimits {
  std::optional<Bytes> host;
  std::optional<Bytes> device;

  bool operator==(const StatedLimits&) const = default;
};

}  // namespace tidepool
