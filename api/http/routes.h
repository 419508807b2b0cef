#pragma once

#include "api/http/message.h"
#include "service/jobs/scheduler.h"

namespace tidepool::http {

/// The API that openapi.yaml describes. The scheduler must outlive the router and its work.
[[nodiscard]] Router make_router(jobs::Scheduler& scheduler);

}  // namespace tidepool::http
