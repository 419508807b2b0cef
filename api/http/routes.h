#pragma once

#include "api/http/budget_history.h"
#include "api/http/message.h"
#include "api/http/metrics.h"
#include "service/net/webhooks/allowed_hosts.h"
#include "service/node/roster.h"
#include "service/queue/desk.h"
#include "service/wire/presets.h"

namespace tidepool::http {

/// What the routes work on. What it refers to must outlive the router and its work.
struct Backing {
  jobs::JobService& desk;
  Metrics& metrics;
  const BudgetHistory& history;
  wire::Presets presets;
  webhooks::AllowedHosts webhook_hosts;
  /// Null for a service with a store of its own.
  cluster::Roster* roster = nullptr;
  cluster::Role role = cluster::Role::all;
};

/// The API that openapi.yaml describes.
[[nodiscard]] Router make_router(Backing backing);

}  // namespace tidepool::http
