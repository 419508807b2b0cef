#pragma once

#include <optional>

#include <tidepool/pool/domain.h>

namespace tidepool {

/// The most memory that all holders of a budget may have together. A limit that is not set is zero.
struct Limits {
  Bytes host;
  /// This limit applies to each GPU separately.
  Bytes device;

  /// The host limit is four fifths of the memory that is available now, within the limits of this process's
  /// cgroups. The device limit is four fifths of the smallest amount available on any GPU that has video
  /// memory, or equals the host limit if no GPU has any. This queries the kernel and the GPU drivers, so keep
  /// it off hot paths.
  [[nodiscard]] static Limits automatic();

  [[nodiscard]] Bytes of(const Domain& domain) const { return domain.is_host() ? host : device; }
  bool operator==(const Limits&) const = default;
};

/// The limits that one member of a named budget asks for. An empty limit is left to the other members.
struct StatedLimits {
  std::optional<Bytes> host;
  std::optional<Bytes> device;

  bool operator==(const StatedLimits&) const = default;
};

}  // namespace tidepool
