#include "api/http/routes.h"

#include <array>

#include <boost/url/parse.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "api/http/handlers.h"
#include "api/http/problem.h"

namespace tidepool::http {
namespace {

struct ApiRoute {
  std::string_view method;
  std::string_view path;
  Executor executor;
  Result<Response> (*handle)(const RouteCall&);
  /// The route concerns only this machine, so a node with the `worker` role serves it too.
  bool is_local = false;

  [[nodiscard]] bool uses_files() const {
    return executor == Executor::file || executor == Executor::file_change;
  }
};

constexpr std::array routes{
    ApiRoute{"POST", "/v1/jobs", Executor::worker, submit_job},
    ApiRoute{"GET", "/v1/jobs", Executor::list, list_jobs},
    ApiRoute{"GET", "/v1/jobs/{id}", Executor::store, get_job},
    ApiRoute{"DELETE", "/v1/jobs/{id}", Executor::cancel, delete_job},
    ApiRoute{"POST", "/v1/jobs/{id}/cancel", Executor::cancel, cancel_job},
    ApiRoute{"GET", "/v1/events", Executor::store, stream_events},
    ApiRoute{"POST", "/v1/probes", Executor::worker, make_probe},
    ApiRoute{"POST", "/v1/plans", Executor::worker, make_plan},
    ApiRoute{"GET", file_route, Executor::file, get_file},
    ApiRoute{"PUT", file_route, Executor::file_change, put_file},
    ApiRoute{"DELETE", file_route, Executor::file_change, delete_file},
    ApiRoute{"POST", "/v1/links", Executor::file, create_link},
    ApiRoute{"GET", "/v1/links/{signature}/{path}", Executor::file, get_linked_file},
    ApiRoute{"OPTIONS", "/v1/links/{signature}/{path}", Executor::file, answer_link_preflight},
    ApiRoute{"GET", "/v1/nodes", Executor::store, list_nodes},
    ApiRoute{"POST", "/v1/nodes/{name}/drain", Executor::cancel, drain_node},
    ApiRoute{"POST", "/v1/nodes/{name}/resume", Executor::cancel, resume_node},
    ApiRoute{"GET", "/v1/budget", Executor::store, get_budget, true},
    ApiRoute{"PATCH", "/v1/budget", Executor::cancel, change_budget, true},
    ApiRoute{"GET", "/v1/budget/history", Executor::store, get_budget_history, true},
    ApiRoute{"GET", "/v1/devices", Executor::worker, list_gpus, true},
    ApiRoute{"GET", "/v1/presets", Executor::immediate, list_presets},
    ApiRoute{"GET", "/healthz", Executor::immediate, get_health, true},
    ApiRoute{"GET", "/readyz", Executor::immediate, get_readiness, true},
    ApiRoute{"GET", "/metrics", Executor::store, get_metrics, true},
    ApiRoute{"GET", "/openapi.yaml", Executor::immediate, get_openapi, true},
    ApiRoute{"GET", "/", Executor::immediate, get_dashboard_file, true},
    ApiRoute{"GET", "/web/{file}", Executor::immediate, get_dashboard_file, true},
};

/// Matches a path against a route's pattern. On a match it returns the segment at the pattern's `{...}`, or
/// an empty string if the pattern has none. A last `{path}` takes all the segments that are left, if any.
std::optional<std::string> match(std::string_view pattern, const boost::urls::segments_view& segments) {
  if (segments.empty()) {
    return pattern == "/" ? std::optional{std::string{}} : std::nullopt;
  }
  constexpr std::string_view rest = "/{path}";
  std::vector<std::string> parameters;
  for (const std::string& segment : segments) {
    if (pattern == rest) {
      parameters.push_back(segment);
      continue;
    }
    if (pattern.empty()) {
      return std::nullopt;
    }
    const std::string_view expected = pattern.substr(1, pattern.find('/', 1) - 1);
    pattern.remove_prefix(expected.size() + 1);
    if (expected.starts_with('{') && !segment.empty()) {
      parameters.push_back(segment);
    } else if (expected != segment) {
      return std::nullopt;
    }
  }
  if (!pattern.empty() && pattern != rest) {
    return std::nullopt;
  }
  return fmt::format("{}", fmt::join(parameters, "/"));
}

Parameters parameters_of(const boost::urls::url_view& url) {
  Parameters parameters;
  for (const auto& parameter : url.params()) {
    // A stray `?` or `&` produces an empty parameter, which is ignored.
    if (!parameter.key.empty() || parameter.has_value) {
      parameters.emplace_back(parameter.key, parameter.value);
    }
  }
  return parameters;
}

Response respond(const ApiRoute& route, const RouteCall& call) {
  Result<Response> reply = route.handle(call);
  Response response = reply ? std::move(*reply) : problem(reply.error());
  // A sink counts the reply that it makes.
  if (!response.sink) {
    call.context.metrics.count_reply(route.method, route.path, response.status);
  }
  return response;
}

Work route(const std::shared_ptr<const RouteContext>& context, ServerRequest request) {
  const auto url = boost::urls::parse_origin_form(request.target);
  if (!url) {
    return refusal(problem(errc::bad_request, "the request's target is not a valid path"));
  }
  const std::string_view method = request.method == "HEAD" ? "GET" : std::string_view{request.method};
  std::vector<std::string_view> allowed;
  for (const ApiRoute& candidate : routes) {
    std::optional<std::string> path_parameter = match(candidate.path, url->segments());
    if (!path_parameter) {
      continue;
    }
    if (!candidate.is_local && context->role == cluster::NodeRole::worker) {
      return refusal(problem(errc::not_found, "this node only runs jobs; ask one whose role is api or all"));
    }
    if (candidate.uses_files() && !context->files) {
      return refusal(problem(errc::file_routes_off, "this service does not serve files: file_routes is off"));
    }
    if (candidate.method == method) {
      RouteCall call{*context, {}, std::move(*path_parameter), parameters_of(*url)};
      call.request = std::move(request);  // This comes last, because `url` points into the request.
      return {.executor = candidate.executor,
              .respond = [&candidate, context, call = std::move(call)] { return respond(candidate, call); },
              .streams_body = candidate.handle == put_file};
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

Router make_router(RouteContext context) {
  for (const ApiRoute& each : routes) {
    context.metrics.add_route(each.method, each.path);
  }
  return [shared = std::make_shared<const RouteContext>(std::move(context))](ServerRequest request) {
    return route(shared, std::move(request));
  };
}

}  // namespace tidepool::http
