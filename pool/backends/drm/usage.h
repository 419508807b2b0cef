#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include <tidepool/pool/bytes.h>

namespace tidepool::drm {

/// What the kernel says that a process has on the GPU behind `render_node`, in all of its memory regions.
/// `process` is that process's folder in /proc.
///
/// The figure includes buffers that have no pages yet and those that a driver has freed into its own cache. A
/// buffer that two clients share counts once for each. Empty when it cannot be observed: the kernel publishes
/// no figures for this driver, the process does not have the node open, or the process is gone.
///
/// Costs one `stat` for each of the process's descriptors, and one small read for each that is the node.
[[nodiscard]] std::optional<Bytes> observed_usage(const std::string& render_node,
                                                  const std::filesystem::path& process = "/proc/self");

}  // namespace tidepool::drm
