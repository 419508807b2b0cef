#include "api/http/routes.h"

#include <array>

#include <boost/url/parse.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "api/http/handlers.h"
#include "api/http/problem.h"

namespace tidepool::http {
namespace {

struct Route {
  std::string_view method;
  std::string_view path;
  Lane lane;
  Result<Response> (*handle)(const Call&);
  /// It concerns this machine alone, so a node that only runs jobs has it too.
  bool is_local = false;
};

constexpr std::array routes{
    Route{"POST", "/v1/jobs", Lane::worker, submit_job},
    Route{"GET", "/v1/jobs", Lane::store, list_jobs},
    Route{"GET", "/v1/jobs/{id}", Lane::store, get_job},
    Route{"DELETE", "/v1/jobs/{id}", Lane::cancel, delete_job},
    Route{"POST", "/v1/jobs/{id}/cancel", Lane::cancel, cancel_job},
    Route{"GET", "/v1/events", Lane::store, stream_events},
    Route{"POST", "/v1/plans", Lane::worker, make_plan},
    Route{"GET", "/v1/nodes", Lane::store, list_nodes},
    Route{"POST", "/v1/nodes/{name}/drain", Lane::cancel, drain_node},
    Route{"POST", "/v1/nodes/{name}/resume", Lane::cancel, resume_node},
    Route{"GET", "/v1/budget", Lane::store, get_budget, true},
    Route{"PATCH", "/v1/budget", Lane::cancel, change_budget, true},
    Route{"GET", "/v1/budget/history", Lane::store, get_budget_history, true},
    Route{"GET", "/v1/devices", Lane::worker, list_gpus, true},
    Route{"GET", "/v1/presets", Lane::immediate, list_presets},
    Route{"GET", "/healthz", Lane::immediate, get_health, true},
    Route{"GET", "/readyz", Lane::immediate, get_readiness, true},
    Route{"GET", "/metrics", Lane::store, get_metrics, true},
    Route{"GET", "/openapi.yaml", Lane::immediate, get_description, true},
    Route{"GET", "/", Lane::immediate, get_dashboard, true},
    Route{"GET", "/web/{file}", Lane::immediate, get_dashboard_file, true},
};

/// When the path matches: what stands for the pattern's `{...}`, or an empty string if it has none.
std::optional<std::string> match(std::string_view pattern, const boost::urls::segments_view& segments) {
  if (segments.empty()) {
    return pattern == "/" ? std::optional{std::string{}} : std::nullopt;
  }
  std::string subject;
  for (const std::string& segment : segments) {
    if (pattern.empty()) {
      return std::nullopt;
    }
    const std::string_view expected = pattern.substr(1, pattern.find('/', 1) - 1);
    pattern.remove_prefix(expected.size() + 1);
    if (expected.starts_with('{') && !segment.empty()) {
      subject = segment;
    } else if (expected != segment) {
      return std::nullopt;
    }
  }
  return pattern.empty() ? std::optional{subject} : std::nullopt;
}

Parameters parameters_of(const boost::urls::url_view& url) {
  Parameters parameters;
  for (const auto& parameter : url.params()) {
    // A stray `?` or `&` makes an empty one.
    if (!parameter.key.empty() || parameter.has_value) {
      parameters.emplace_back(parameter.key, parameter.value);
    }
  }
  return parameters;
}

Response respond(const Route& route, const Call& call) {
  Result<Response> reply = route.handle(call);
  Response response = reply ? std::move(*reply) : problem(reply.error());
  call.backing.metrics.count_reply(route.method, route.path, response.status);
  return response;
}

Work route(const std::shared_ptr<const Backing>& backing, Request request) {
  const auto url = boost::urls::parse_origin_form(request.target);
  if (!url) {
    return refusal(problem(errc::bad_request, "the request's target is not a valid path"));
  }
  const std::string_view method = request.method == "HEAD" ? "GET" : std::string_view{request.method};
  std::vector<std::string_view> allowed;
  for (const Route& candidate : routes) {
    std::optional<std::string> subject = match(candidate.path, url->segments());
    if (!subject) {
      continue;
    }
    if (!candidate.is_local && backing->role == cluster::Role::worker) {
      return refusal(problem(errc::not_found, "this node only runs jobs; ask one whose role is api or all"));
    }
    if (candidate.method == method) {
      Call call{*backing, {}, std::move(*subject), parameters_of(*url)};
      call.request = std::move(request);  // Last, since `url` points into it.
      return {candidate.lane,
              [&candidate, backing, call = std::move(call)] { return respond(candidate, call); }};
    }
    allowed.push_back(candidate.method);
  }
  if (allowed.empty()) {
    return refusal(
        problem(errc::not_found,
                fmt::format("there is nothing at '{}'; /openapi.yaml lists the paths", url->path())));
  }
  const std::string methods = fmt::format("{}", fmt::join(allowed, ", "));
  Response response = problem(errc::method_not_allowed,
                              fmt::format("'{}' takes {}, not {}", url->path(), methods, request.method));
  response.headers.emplace_back("Allow", methods);
  return refusal(std::move(response));
}

}  // namespace

Router make_router(Backing backing) {
  for (const Route& each : routes) {
    backing.metrics.add_route(each.method, each.path);
  }
  return [shared = std::make_shared<const Backing>(std::move(backing))](Request request) {
    return route(shared, std::move(request));
  };
}

}  // namespace tidepool::http
