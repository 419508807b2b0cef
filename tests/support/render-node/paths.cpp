#include "tests/support/render-node/paths.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

namespace render_node {
namespace {

constexpr std::array<std::string_view, 4> kRedirectedPrefixes{
    "/dev/dri",
    "/sys/class/drm",
    "/sys/dev/char/226:",
    // Given the right to, iHD 23.1 writes settings files here and reads them in later runs. The tree has no
    // etc/, so the driver fails to, for root as for anyone else.
    "/etc/igfx_user_feature",
};

bool is_redirected(std::string_view path) {
  return std::ranges::any_of(kRedirectedPrefixes, [path](auto prefix) { return path.starts_with(prefix); });
}

}  // namespace

bool is_node_path(const char* path) { return path != nullptr && std::string_view(path) == kNodePath; }

RedirectedPath::RedirectedPath(const char* path) : original_(path) {
  if (path == nullptr || !is_redirected(path)) {
    return;
  }
  if (const char* root = std::getenv("RENDER_NODE_ROOT")) {
    redirected_ = std::string(root) + path;
  }
}

}  // namespace render_node
