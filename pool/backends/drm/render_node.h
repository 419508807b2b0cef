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
  /// Such as `0000:03:00.0`; empty for a GPU on another bus.
  std::string pci_address;
};

/// The memory that a GPU's kernel driver manages as video memory.
struct VideoMemory {
  Bytes size;
  /// i915 and xe may report all of it as free to a process without CAP_PERFMON.
  Bytes free;
  /// The GPU is an AMD APU. Its video memory is a small part of the machine's that the firmware has set
  /// aside, and what does not fit there goes to the host's memory.
  bool integrated = false;
  /// How much more of the host's memory such a GPU can map (its GTT). Zero for a discrete GPU.
  Bytes free_on_host;
  /// The last part of its name in the files of the dmem cgroup controller. Empty for i915, which that
  /// controller does not limit.
  std::string cgroup_region;
};

/// Every GPU that libdrm finds, in the order of their paths. A build without VA finds none.
[[nodiscard]] std::vector<RenderNode> render_nodes();

/// Empty when the GPU has none, when the node cannot be opened, and when its driver is not i915, xe or
/// amdgpu.
[[nodiscard]] std::optional<VideoMemory> video_memory(const std::string& render_node);

/// The size of a discrete GPU's memory. Empty for any other GPU.
[[nodiscard]] inline std::optional<Bytes> local_memory(const std::string& render_node) {
  const std::optional<VideoMemory> memory = video_memory(render_node);
  return memory && !memory->integrated ? std::optional{memory->size} : std::nullopt;
}

/// The domain of the GPU behind a render node such as `/dev/dri/renderD128`.
///
/// A GPU counts as integrated unless its driver says that it is discrete. A mistake is then on the safe side:
/// it charges the host for memory that the host does not supply.
[[nodiscard]] inline Domain domain_of(const std::string& render_node) {
  return Domain::gpu(render_node, !local_memory(render_node));
}

}  // namespace tidepool::drm
