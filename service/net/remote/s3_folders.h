#pragma once

#include "service/net/remote/s3_session.h"

// A package's segment folder in a bucket. Playlists are written last and deleted first, so that none ever
// lacks its segments.
namespace tidepool::remote {

/// Calls `visit` with each page of the keys that start with `prefix` and have no further slash.
[[nodiscard]] Result<> list_keys(S3Session& session, const ObjectName& prefix,
                                 const std::function<Result<>(std::span<const std::string> keys)>& visit,
                                 const std::stop_token& stop = {});
/// Deletes `count` keys, some hundreds at a time.
[[nodiscard]] Result<> delete_keys(S3Session& session, const std::string& bucket, std::size_t count,
                                   const std::function<std::string(std::size_t index)>& key_at);

[[nodiscard]] Result<> upload_folder(S3Session& session, const ObjectName& folder,
                                     const pipeline::PackageFormat& format,
                                     std::span<const pipeline::PackageFile> files,
                                     const std::stop_token& stop);
/// Deletes only the objects that the format writes.
[[nodiscard]] Result<> delete_folder(S3Session& session, const ObjectName& folder,
                                     const pipeline::PackageFormat& format);

}  // namespace tidepool::remote
