#pragma once

#include <cstdint>
#include <filesystem>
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
  /// The GPU is an AMD APU. Its video memory is a small carve-out of system RAM, and allocations that do not
  /// fit there go to host memory.
  bool integrated = false;
  /// How much more host memory an APU can map (its free GTT). Zero for a discrete GPU.
  Bytes free_on_host;
  /// The region's name in the dmem cgroup controller, after the PCI address. Empty for i915, which that
  /// controller does not limit.
  std::string cgroup_region;
};

/// Every GPU that libdrm finds, in the order of their paths. A build without VA finds none.
[[nodiscard]] std::vector<RenderNode> render_nodes();

/// Empty if the GPU has no video memory, the node cannot be opened, or its driver is not i915, xe or amdgpu.
[[nodiscard]] std::optional<VideoMemory> video_memory(const std::string& render_node);

/// What this process could allocate on a GPU now, within the `dmem.max` of its cgroups. Empty if host memory
/// is the only known limit. Cgroup files are looked up under `root`.
[[nodiscard]] std::optional<Bytes> available_memory(const RenderNode& node,
                                                    const std::filesystem::path& root = "/");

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
