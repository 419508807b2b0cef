#include "tests/support/render-node/paths.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <string_view>

#include <unistd.h>

namespace render_node {
namespace {

constexpr std::array<std::string_view, 4> kRedirectedPrefixes{
    "/dev/dri",
    "/sys/class/drm",
    "/sys/dev/char/226:",
    // If it has permission, iHD 23.1 writes settings files here and reads them in later runs. The emulated
    // tree has no etc/, so the write fails even for root.
    "/etc/igfx_user_feature",
};

bool is_redirected(std::string_view path) {
  return std::ranges::any_of(kRedirectedPrefixes, [path](auto prefix) { return path.starts_with(prefix); });
}

std::optional<int> whole_number(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace

bool is_node_path(const char* path) { return path != nullptr && std::string_view(path) == kNodePath; }

std::optional<int> fdinfo_descriptor(const char* path) {
  constexpr std::string_view kProc = "/proc/";
  constexpr std::string_view kFolder = "/fdinfo/";
  const std::string_view text = path != nullptr ? path : "";
  const size_t folder = text.starts_with(kProc) ? text.find(kFolder, kProc.size()) : std::string_view::npos;
  if (folder == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view process = text.substr(kProc.size(), folder - kProc.size());
  const bool is_own = process == "self" || process == "thread-self" || whole_number(process) == getpid();
  return is_own ? whole_number(text.substr(folder + kFolder.size())) : std::nullopt;
}

RedirectedPath::RedirectedPath(const char* path) : original_(path) {
  if (path == nullptr || !is_redirected(path)) {
    return;
  }
  if (const char* root = std::getenv("RENDER_NODE_ROOT")) {
    redirected_ = std::string(root) + path;
  }
}

}  // namespace render_node
