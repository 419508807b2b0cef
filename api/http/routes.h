#pragma once

#include "api/http/budget_history.h"
#include "api/http/files/file_options.h"
#include "api/http/message.h"
#include "api/http/metrics.h"
#include "service/net/webhooks/allowed_hosts.h"
#include "service/node/job_service.h"
#include "service/node/roster.h"
#include "service/wire/presets.h"

namespace tidepool::http {

/// The parts of the service that the handlers use. They must outlive the router and its work.
struct RouteContext {
  jobs::JobService& service;
  Metrics& metrics;
  const BudgetHistory& history;
  wire::Presets presets;
  webhooks::AllowedHosts webhook_hosts;
  /// Null unless the service is part of a cluster.
  cluster::Roster* roster = nullptr;
  cluster::NodeRole role = cluster::NodeRole::all;
  /// Empty to turn the routes of files and links off.
  std::optional<FileOptions> files;
};

/// Returns the router for the API that openapi.yaml describes.
[[nodiscard]] Router make_router(RouteContext context);

}  // namespace tidepool::http
