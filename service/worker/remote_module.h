#pragma once

#include "service/net/remote/access.h"
#include "service/pipeline/storage/root.h"

namespace tidepool::jobs {

/// Loads the remote module, and returns `root` with stores for the URLs that `access` allows.
[[nodiscard]] Result<pipeline::Root> with_remote(pipeline::Root root, const remote::AccessSettings& access);

}  // namespace tidepool::jobs
