#pragma once

#include <charconv>

#include <boost/beast/core/string.hpp>
#include <fmt/format.h>

#include "api/http/routes.h"
#include "service/queue/errors.h"
#include "service/wire/json.h"
#include "service/wire/times.h"

/// The handlers of the routes, and what they share.
namespace tidepool::http {

/// The decoded names and values of a URL's query.
using Parameters = std::vector<std::pair<std::string, std::string>>;

/// A request that has been matched to a route.
struct RouteCall {
  const RouteContext& context;
  ServerRequest request;
  /// The decoded path segments that matched the route's `{...}`, joined with slashes.
  std::string path_parameter;
  Parameters query;
};

[[nodiscard]] inline Response json_text(std::string text, unsigned status = 200) {
  return {status, "application/json", std::move(text) + '\n'};
}

[[nodiscard]] inline Response json_reply(const wire::json::value& body, unsigned status = 200) {
  return json_text(wire::print(body), status);
}

[[nodiscard]] inline Result<std::int64_t> read_number(std::string_view name, std::string_view text,
                                                      std::int64_t least, std::int64_t most) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || number < least || number > most) {
    return fail(errc::invalid_query,
                fmt::format("{} must be from {} to {}, not '{}'", name, least, most, text));
  }
  return number;
}

[[nodiscard]] inline Result<bool> read_switch(std::string_view name, std::string_view text) {
  // Some generated clients send Python's spelling.
  if (!boost::beast::iequals(text, "true") && !boost::beast::iequals(text, "false")) {
    return fail(errc::invalid_query, fmt::format("{} must be true or false, not '{}'", name, text));
  }
  return boost::beast::iequals(text, "true");
}

[[nodiscard]] inline Result<wire::Time> read_time(std::string_view name, std::string_view text) {
  if (const std::optional<wire::Time> time = wire::parse_time(text)) {
    return *time;
  }
  return fail(errc::invalid_query,
              fmt::format("{} must be a time such as 2030-01-31T12:00:00Z, or a date, not '{}'", name, text));
}

[[nodiscard]] inline tl::unexpected<Error> unknown_parameter(std::string_view name, std::string_view known) {
  return fail(errc::invalid_query, fmt::format("unknown parameter '{}'; this path takes {}", name, known));
}

// job_handlers.cpp
[[nodiscard]] Result<Response> submit_job(const RouteCall& call);
[[nodiscard]] Result<Response> list_jobs(const RouteCall& call);
[[nodiscard]] Result<Response> get_job(const RouteCall& call);
[[nodiscard]] Result<Response> cancel_job(const RouteCall& call);
[[nodiscard]] Result<Response> delete_job(const RouteCall& call);
[[nodiscard]] Result<Response> make_probe(const RouteCall& call);
[[nodiscard]] Result<Response> make_plan(const RouteCall& call);

// file_handlers.cpp
inline constexpr std::string_view file_route = "/v1/files/{path}";
[[nodiscard]] Result<Response> get_file(const RouteCall& call);
[[nodiscard]] Result<Response> put_file(const RouteCall& call);
[[nodiscard]] Result<Response> delete_file(const RouteCall& call);

// link_handlers.cpp
[[nodiscard]] Result<Response> create_link(const RouteCall& call);
[[nodiscard]] Result<Response> get_linked_file(const RouteCall& call);
[[nodiscard]] Result<Response> answer_link_preflight(const RouteCall& call);

// event_stream.cpp
[[nodiscard]] Result<Response> stream_events(const RouteCall& call);

// service_handlers.cpp
[[nodiscard]] Result<Response> list_nodes(const RouteCall& call);
[[nodiscard]] Result<Response> drain_node(const RouteCall& call);
[[nodiscard]] Result<Response> resume_node(const RouteCall& call);
[[nodiscard]] Result<Response> get_budget(const RouteCall& call);
[[nodiscard]] Result<Response> change_budget(const RouteCall& call);
[[nodiscard]] Result<Response> get_budget_history(const RouteCall& call);
[[nodiscard]] Result<Response> list_gpus(const RouteCall& call);
[[nodiscard]] Result<Response> list_presets(const RouteCall& call);
[[nodiscard]] Result<Response> get_health(const RouteCall& call);
[[nodiscard]] Result<Response> get_readiness(const RouteCall& call);
[[nodiscard]] Result<Response> get_metrics(const RouteCall& call);
[[nodiscard]] Result<Response> get_openapi(const RouteCall& call);

// web_handlers.cpp
[[nodiscard]] Result<Response> get_dashboard_file(const RouteCall& call);

}  // namespace tidepool::http
