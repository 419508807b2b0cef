// A build without VA uses this in place of render_node.cpp and video_memory.cpp, and so needs no libdrm.

#include "pool/backends/drm/render_node.h"

namespace tidepool::drm {

std::vector<RenderNode> render_nodes() { return {}; }

std::optional<VideoMemory> video_memory(const std::string& /*render_node*/) { return std::nullopt; }

}  // namespace tidepool::drm
