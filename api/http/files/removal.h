#pragma once

#include "api/http/files/media_tree.h"
#include "api/http/message.h"
#include "service/queue/file_uses.h"

namespace tidepool::http {

/// Removes a file, a link but not its target, or an empty folder, if the request's conditions are met. A
/// manifest that a job wrote takes its segments with it, unless another manifest shares them. Nothing is
/// removed if an unfinished job needs any of it.
[[nodiscard]] Result<> remove_path(const MediaTree& tree, jobs::FileUses& uses,
                                   const std::filesystem::path& path, const ServerRequest& request);

}  // namespace tidepool::http
