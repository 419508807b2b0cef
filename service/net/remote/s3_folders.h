#pragma once

#include "service/net/remote/s3_session.h"

// A package's segment folder in a bucket. Playlists are written last and deleted first, so that none ever
// lacks its segments.
namespace tidepool::remote {

[[nodiscard]] Result<> upload_folder(S3Session& session, const ObjectName& folder,
                                     const pipeline::PackageFormat& format,
                                     std::span<const pipeline::PackageFile> files,
                                     const std::stop_token& stop);
/// Deletes only the objects that the format writes.
[[nodiscard]] Result<> delete_folder(S3Session& session, const ObjectName& folder,
                                     const pipeline::PackageFormat& format);

}  // namespace tidepool::remote
