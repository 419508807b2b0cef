#pragma once

#include "api/http/message.h"
#include "api/http/metrics.h"
#include "service/jobs/scheduler.h"
#include "service/webhooks/allowed_hosts.h"
#include "service/wire/presets.h"

namespace tidepool::http {

/// What the routes work on. The scheduler and the metrics must outlive the router and its work.
struct Backing {
  jobs::Scheduler& scheduler;
  Metrics& metrics;
  wire::Presets presets;
  webhooks::AllowedHosts webhook_hosts;
};

/// The API that openapi.yaml describes.
[[nodiscard]] Router make_router(Backing backing);

}  // namespace tidepool::http
