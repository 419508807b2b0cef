#include "api/http/routes.h"

#include <algorithm>
#include <array>
#include <charconv>

#include <boost/url/parse.hpp>
#include <fmt/format.h>

#include "api/http/openapi_text.h"
#include "api/http/problem.h"
#include "service/jobs/errors.h"
#include "service/jobs/forms.h"

namespace tidepool::http {
namespace {

namespace json = wire::json;

constexpr std::size_t largest_page = 1000;

struct Call {
  jobs::Scheduler& scheduler;
  const wire::Presets& presets;
  /// The path's `{id}`.
  std::string id;
  std::vector<std::pair<std::string, std::string>> query;
  std::string body;
};

Response json_text(std::string text, unsigned status = 200) {
  return {status, "application/json", std::move(text) + '\n'};
}

Response json_reply(const json::value& body, unsigned status = 200) {
  return json_text(wire::print(body), status);
}

Result<jobs::Query> read_query(const Call& call) {
  jobs::Query query;
  for (const auto& [name, value] : call.query) {
    if (name == "cursor") {
      query.cursor = value;
    } else if (name == "state") {
      query.state = from_name<jobs::State>(value);
      if (!query.state) {
        return fail(errc::invalid_query, fmt::format("state must be one of {}, not '{}'",
                                                     fmt::join(names_of(jobs::State{}), ", "), value));
      }
    } else if (name == "limit") {
      const char* end = value.data() + value.size();
      const auto parsed = std::from_chars(value.data(), end, query.limit);
      if (parsed.ec != std::errc{} || parsed.ptr != end || query.limit < 1 || query.limit > largest_page) {
        return fail(errc::invalid_query,
                    fmt::format("limit must be from 1 to {}, not '{}'", largest_page, value));
      }
    } else {
      return fail(errc::invalid_query,
                  fmt::format("unknown parameter '{}'; the parameters are state, limit and cursor", name));
    }
  }
  return query;
}

Result<Job> read_job(const Call& call) {
  return wire::parse(call.body).and_then(
      [&](const json::value& job) { return wire::decode(job, Job{}, call.presets); });
}

Result<Response> submit_job(const Call& call) {
  return read_job(call)
      .and_then([&](const Job& job) { return call.scheduler.submit(job); })
      .map([](const jobs::Record& record) {
        Response response = json_reply(to_json(record), 201);
        response.headers.emplace_back("Location", "/v1/jobs/" + record.id);
        return response;
      });
}

Result<Response> list_jobs(const Call& call) {
  return read_query(call)
      .and_then([&](const jobs::Query& query) { return call.scheduler.list(query); })
      .map([](const jobs::Page& page) {
        return json_reply(json::object{{"jobs", wire::to_json(page.jobs)},
                                       {"next_cursor", wire::text_or_null(page.next_cursor)}});
      });
}

Result<Response> get_job(const Call& call) {
  return call.scheduler.get(call.id).map(
      [](const jobs::Record& record) { return json_reply(to_json(record)); });
}

Result<Response> cancel_job(const Call& call) {
  return call.scheduler.cancel(call.id).map([](const jobs::Record& record) {
    return json_reply(to_json(record), is_final(record.state) ? 200 : 202);
  });
}

Result<Response> make_plan(const Call& call) {
  return read_job(call)
      .and_then([&](const Job& job) { return call.scheduler.plan(job); })
      .map([](std::string plan) { return json_text(std::move(plan)); });
}

Result<Response> get_budget(const Call& call) {
  const jobs::Scheduler& scheduler = call.scheduler;
  return json_reply(
      wire::budget_json(scheduler.budget_name(), scheduler.stated_limits(), scheduler.budget()));
}

Result<Response> change_budget(const Call& call) {
  return wire::parse(call.body)
      .and_then([&](const json::value& patch) {
        return call.scheduler.change_limits(
            [&](const StatedLimits& now) { return wire::decode(patch, now); });
      })
      .map_error([](const Error& error) {
        // The decoder takes every document for a job.
        return error.is(errc::invalid_job) ? fail(errc::invalid_setting, error.message, error.field).value()
                                           : error;
      })
      .and_then([&] { return get_budget(call); });
}

Result<Response> list_gpus(const Call& call) {
  return call.scheduler.devices().map([&](const std::vector<Device>& devices) {
    const BudgetSnapshot budget = call.scheduler.budget();
    json::array list;
    for (const Device& device : devices) {
      list.emplace_back(wire::to_json(device)).as_object()["budget"] =
          wire::use_of(budget, Domain::gpu(device.path, !device.memory));
    }
    return json_reply(json::object{{"devices", std::move(list)}});
  });
}

Result<Response> list_presets(const Call& call) {
  return json_reply(json::object{{"presets", wire::to_json(call.presets)}});
}

Result<Response> get_health(const Call& /*call*/) {
  return json_reply(json::object{{"status", "ok"}, {"version", TIDEPOOL_VERSION}});
}

Result<Response> get_description(const Call& /*call*/) {
  return Response{200, "application/yaml", openapi_text};
}

struct Route {
  std::string_view method;
  std::string_view path;
  Lane lane;
  Result<Response> (*handle)(const Call&);
};

constexpr std::array routes{
    Route{"POST", "/v1/jobs", Lane::worker, submit_job},
    Route{"GET", "/v1/jobs", Lane::store, list_jobs},
    Route{"GET", "/v1/jobs/{id}", Lane::store, get_job},
    Route{"POST", "/v1/jobs/{id}/cancel", Lane::cancel, cancel_job},
    Route{"POST", "/v1/plans", Lane::worker, make_plan},
    Route{"GET", "/v1/budget", Lane::store, get_budget},
    Route{"PATCH", "/v1/budget", Lane::store, change_budget},
    Route{"GET", "/v1/devices", Lane::worker, list_gpus},
    Route{"GET", "/v1/presets", Lane::immediate, list_presets},
    Route{"GET", "/healthz", Lane::immediate, get_health},
    Route{"GET", "/openapi.yaml", Lane::immediate, get_description},
};

/// The path's `{id}`, or an empty string for a pattern without one, when the path matches.
std::optional<std::string> match(std::string_view pattern, const boost::urls::segments_view& segments) {
  std::string id;
  for (const std::string& segment : segments) {
    if (pattern.empty()) {
      return std::nullopt;
    }
    const std::string_view expected = pattern.substr(1, pattern.find('/', 1) - 1);
    pattern.remove_prefix(expected.size() + 1);
    if (expected == "{id}" && !segment.empty()) {
      id = segment;
    } else if (expected != segment) {
      return std::nullopt;
    }
  }
  return pattern.empty() ? std::optional{id} : std::nullopt;
}

Work at_once(Response response) {
  return {Lane::immediate, [response = std::move(response)] { return response; }};
}

Work route(jobs::Scheduler& scheduler, const wire::Presets& presets, Request request) {
  const auto url = boost::urls::parse_origin_form(request.target);
  if (!url) {
    return at_once(problem(errc::bad_request, "the request's target is not a valid path"));
  }
  const std::string_view method = request.method == "HEAD" ? "GET" : std::string_view{request.method};
  std::vector<std::string_view> allowed;
  for (const Route& candidate : routes) {
    std::optional<std::string> id = match(candidate.path, url->segments());
    if (id && candidate.method != method) {
      allowed.push_back(candidate.method);
    } else if (id) {
      Call call{scheduler, presets, std::move(*id), {}, std::move(request.body)};
      for (const auto& parameter : url->params()) {
        call.query.emplace_back(parameter.key, parameter.value);
      }
      return {candidate.lane, [handle = candidate.handle, call = std::move(call)] {
                Result<Response> response = handle(call);
                return response ? std::move(*response) : problem(response.error());
              }};
    }
  }
  if (allowed.empty()) {
    return at_once(
        problem(errc::not_found,
                fmt::format("there is nothing at '{}'; /openapi.yaml lists the paths", url->path())));
  }
  const std::string methods = fmt::format("{}", fmt::join(allowed, ", "));
  Response response = problem(errc::method_not_allowed,
                              fmt::format("'{}' takes {}, not {}", url->path(), methods, request.method));
  response.headers.emplace_back("Allow", methods);
  return at_once(std::move(response));
}

}  // namespace

Router make_router(jobs::Scheduler& scheduler, const wire::Presets& presets) {
  return [&scheduler, &presets](Request request) { return route(scheduler, presets, std::move(request)); };
}

}  // namespace tidepool::http
