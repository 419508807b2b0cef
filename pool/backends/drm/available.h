#pragma once

#include <filesystem>
#include <optional>

#include "pool/backends/drm/render_node.h"

namespace tidepool::drm {

/// What this process could allocate on a GPU now, within the `dmem.max` of its cgroups. Empty when only the
/// host's memory is known to limit that. `root` stands for `/` where the cgroups are looked for.
[[nodiscard]] std::optional<Bytes> available_memory(const RenderNode& node,
                                                    const std::filesystem::path& root = "/");

}  // namespace tidepool::drm
