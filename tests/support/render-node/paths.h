#pragma once

#include <optional>
#include <string>

namespace render_node {

inline constexpr const char* kNodeName = "renderD128";
inline constexpr const char* kNodePath = "/dev/dri/renderD128";

/// Whether `path`, which may be null, is the node's.
bool is_node_path(const char* path);

/// The descriptor that `path`, which may be null, describes if it is in this process's /proc/PID/fdinfo.
std::optional<int> fdinfo_descriptor(const char* path);

/// A path as the emulated machine sees it. The places where libdrm, libva and oneVPL look for a GPU lead into
/// the tree that `run` keeps at $RENDER_NODE_ROOT. Any other path is left alone and costs no allocation.
class RedirectedPath {
 public:
  /// Borrows `path`, which may be null.
  explicit RedirectedPath(const char* path);

  const char* c_str() const { return redirected_.empty() ? original_ : redirected_.c_str(); }

 private:
  const char* original_;
  std::string redirected_;
};

}  // namespace render_node
