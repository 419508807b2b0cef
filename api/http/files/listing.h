#pragma once

#include "api/http/files/media_tree.h"

namespace tidepool::http {

struct FolderPage {
  /// In the order of the names' bytes.
  std::map<std::string, FileStatus> entries;
  bool has_more = false;
};

/// The first `limit` entries whose names follow `after`. It reads the folder once, and holds only one page
/// however large the folder is.
[[nodiscard]] pipeline::SystemResult<FolderPage> list_folder(const MediaTree& tree, const TreeEntry& folder,
                                                             const std::string& after, std::size_t limit);

}  // namespace tidepool::http
