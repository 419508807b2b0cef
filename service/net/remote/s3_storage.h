#pragma once

#include "service/net/remote/allow_list.h"
#include "service/net/remote/s3_uploads.h"
#include "service/pipeline/storage/storage.h"

namespace tidepool::remote {

/// Objects in the buckets that `allowed` lists. Outputs are written in the scratch folder, and uploaded when
/// they are staged.
[[nodiscard]] std::shared_ptr<pipeline::WritableStorage> s3_storage(AllowList allowed,
                                                                    const AccessSettings& access,
                                                                    const ClientOptions& options);

[[nodiscard]] StagedUpload upload_for(const pipeline::Destination& to);

}  // namespace tidepool::remote
