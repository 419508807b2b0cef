#pragma once

#include "service/net/remote/access.h"
#include "service/pipeline/storage/root.h"

namespace tidepool::jobs {

/// `root`, able to reach the addresses that `access` allows. It loads the clients' module, which stays.
[[nodiscard]] Result<pipeline::Root> with_remote(pipeline::Root root, const remote::Access& access);

}  // namespace tidepool::jobs
