#pragma once

#include <tidepool/pipeline/job.h>

#include "service/pipeline/storage/root.h"

namespace tidepool::cli {

/// The root from which a command opens a job's paths. For a job with a URL, this reads the service's settings
/// from the environment and from the file that `TIDEPOOL_CONFIG` names, so call it before there is a second
/// thread.
[[nodiscard]] Result<pipeline::Root> root_for(const Job& job);

}  // namespace tidepool::cli
