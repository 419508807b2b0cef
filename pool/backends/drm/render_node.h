#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <tidepool/pool/domain.h>

namespace tidepool::drm {

inline constexpr std::uint16_t intel_vendor = 0x8086;

struct RenderNode {
  std::string path;
  /// PCI ids; zero for a GPU on another bus.
  std::uint16_t vendor = 0;
  std::uint16_t device = 0;
};

/// Every GPU that libdrm finds, in the order of their paths. A build without VA finds none.
[[nodiscard]] std::vector<RenderNode> render_nodes();

/// The size of a GPU's own memory. Empty when it has none, or its driver is not i915.
[[nodiscard]] std::optional<Bytes> local_memory(const std::string& render_node);

/// The domain of the GPU behind a render node such as `/dev/dri/renderD128`.
///
/// A GPU counts as integrated unless its driver reports memory of its own, which only i915 is asked for. The
/// mistake is on the safe side: it charges the host for memory that the host does not supply.
[[nodiscard]] inline Domain domain_of(const std::string& render_node) {
  return Domain::gpu(render_node, !local_memory(render_node));
}

}  // namespace tidepool::drm
