#pragma once

#include "service/net/remote/s3_session.h"

/// The files beside a ladder's master playlist, in a bucket. These are the calls of `Remote`.
namespace tidepool::remote {

[[nodiscard]] Result<> fill_folder(S3Session& session, const ObjectName& folder,
                                   std::span<const pipeline::Remote::File> files,
                                   const std::stop_token& stop);
[[nodiscard]] Result<> remove_files(S3Session& session, const ObjectName& folder,
                                    const std::function<bool(std::string_view name)>& is_doomed);

}  // namespace tidepool::remote
