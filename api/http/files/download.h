#pragma once

#include "api/http/files/media_tree.h"
#include "api/http/message.h"

namespace tidepool::http {

/// Percent-encodes a path for a URL or a header, and keeps its slashes.
[[nodiscard]] std::string encoded_path(const std::filesystem::path& path);

/// The reply to a GET or a HEAD of a regular file, which honours the request's conditions and its range. The
/// media type comes from the extension of `path`, and is never one that a browser runs script in.
[[nodiscard]] Result<Response> file_reply(const ServerRequest& request, const TreeEntry& file,
                                          const std::filesystem::path& path, bool as_attachment);

}  // namespace tidepool::http
