#pragma once

#include <tidepool/pipeline/job.h>

#include "service/pipeline/storage/root.h"

namespace tidepool::cli {

/// What a command opens a job's paths with. For a job with an address it reads the service's settings from
/// the environment and from the file that `TIDEPOOL_CONFIG` names, so call it before there is a second
/// thread.
[[nodiscard]] Result<pipeline::Root> root_for(const Job& job);

}  // namespace tidepool::cli
