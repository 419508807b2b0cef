#pragma once

#include "api/http/message.h"
#include "service/jobs/scheduler.h"
#include "service/wire/presets.h"

namespace tidepool::http {

/// The API that openapi.yaml describes. The scheduler and the presets must outlive the router and its work.
[[nodiscard]] Router make_router(jobs::Scheduler& scheduler, const wire::Presets& presets);

}  // namespace tidepool::http
