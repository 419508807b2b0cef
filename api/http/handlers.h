#pragma once

#include "api/http/routes.h"
#include "service/wire/json.h"

namespace tidepool::http {

/// The names and values of a query, decoded.
using Parameters = std::vector<std::pair<std::string, std::string>>;

/// A request that has found its route.
struct Call {
  const Backing& backing;
  Request request;
  /// What stands in the path for the route's `{...}`, decoded.
  std::string subject;
  Parameters query;
};

[[nodiscard]] inline Response json_text(std::string text, unsigned status = 200) {
  return {status, "application/json", std::move(text) + '\n'};
}

[[nodiscard]] inline Response json_reply(const wire::json::value& body, unsigned status = 200) {
  return json_text(wire::print(body), status);
}

// job_handlers.cpp
[[nodiscard]] Result<Response> submit_job(const Call& call);
[[nodiscard]] Result<Response> list_jobs(const Call& call);
[[nodiscard]] Result<Response> get_job(const Call& call);
[[nodiscard]] Result<Response> cancel_job(const Call& call);
[[nodiscard]] Result<Response> delete_job(const Call& call);
[[nodiscard]] Result<Response> make_plan(const Call& call);

// event_stream.cpp
[[nodiscard]] Result<Response> stream_events(const Call& call);

// node_handlers.cpp
[[nodiscard]] Result<Response> list_nodes(const Call& call);
[[nodiscard]] Result<Response> drain_node(const Call& call);
[[nodiscard]] Result<Response> resume_node(const Call& call);

// service_handlers.cpp
[[nodiscard]] Result<Response> get_budget(const Call& call);
[[nodiscard]] Result<Response> change_budget(const Call& call);
[[nodiscard]] Result<Response> get_budget_history(const Call& call);
[[nodiscard]] Result<Response> list_gpus(const Call& call);
[[nodiscard]] Result<Response> list_presets(const Call& call);
[[nodiscard]] Result<Response> get_health(const Call& call);
[[nodiscard]] Result<Response> get_readiness(const Call& call);
[[nodiscard]] Result<Response> get_metrics(const Call& call);
[[nodiscard]] Result<Response> get_description(const Call& call);

// web_handlers.cpp
[[nodiscard]] Result<Response> get_dashboard(const Call& call);
[[nodiscard]] Result<Response> get_dashboard_file(const Call& call);

}  // namespace tidepool::http
