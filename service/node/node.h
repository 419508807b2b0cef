#pragma once

#include "service/node/job_service.h"

namespace tidepool::jobs {

using ServiceNode = JobService;

}  // namespace tidepool::jobs
