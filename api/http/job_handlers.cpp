#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "api/http/handlers.h"
#include "service/queue/forms.h"

namespace tidepool::http {
namespace {

namespace json = wire::json;

constexpr std::int64_t max_page_length = 1000;

Result<> add_states(std::vector<jobs::State>& states, std::string_view names) {
  for (std::size_t start = 0; start <= names.size();) {
    const std::string_view name = names.substr(start, names.find(',', start) - start);
    const std::optional<jobs::State> state = from_name<jobs::State>(name);
    if (!state) {
      return fail(errc::invalid_query, fmt::format("state must be one of {}, not '{}'",
                                                   fmt::join(names_of(jobs::State{}), ", "), name));
    }
    if (std::ranges::count(states, *state) == 0) {
      states.push_back(*state);
    }
    start += name.size() + 1;
  }
  return {};
}

Result<> add_label(jobs::JobQuery& query, const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) {
    return fail(errc::invalid_query, fmt::format("label must be NAME=VALUE, not '{}'", text));
  }
  if (query.labels.size() == jobs::most_labels) {
    return fail(errc::invalid_query, fmt::format("no job has more than {} labels", jobs::most_labels));
  }
  query.labels.emplace_back(text.substr(0, equals), text.substr(equals + 1));
  return {};
}

Result<> add_parameter(jobs::JobQuery& query, const std::string& name, const std::string& value) {
  if (name == "cursor") {
    query.cursor = value;
    return {};
  }
  if (name == "state") {
    return add_states(query.states, value);
  }
  if (name == "search") {
    query.search = value;
    return {};
  }
  if (name == "order") {
    query.order = value == "finished" ? jobs::JobOrder::finished : jobs::JobOrder::created;
    return value == "finished" || value == "created"
               ? Result<>{}
               : fail(errc::invalid_query, fmt::format("order must be created or finished, not '{}'", value));
  }
  if (name == "label") {
    return add_label(query, value);
  }
  if (name == "limit") {
    return read_number(name, value, 1, max_page_length).map([&](std::int64_t limit) {
      query.limit = static_cast<std::size_t>(limit);
    });
  }
  if (name != "created_after" && name != "created_before") {
    return unknown_parameter(name,
                             "state, label, search, created_after, created_before, order, limit and cursor");
  }
  return read_time(name, value).map([&](jobs::Time time) {
    (name == "created_after" ? query.created_after : query.created_before) = time;
  });
}

Result<jobs::Submission> read_submission(const RouteCall& call, const json::value& body) {
  return wire::decode(body, jobs::Submission{}, call.context.presets).and_then([&](jobs::Submission read) {
    return (read.webhook ? call.context.webhook_hosts.check(*read.webhook) : Result<>{}).map([&] {
      return std::move(read);
    });
  });
}

Result<jobs::Accepted> accept(const RouteCall& call, const json::value& body) {
  jobs::JobService& service = call.context.service;
  std::optional<jobs::Idempotency> key;
  // The key is looked up before the job is decoded. A repeated request must succeed even if the presets or
  // the allowed hosts have changed since the first.
  if (const std::optional<std::string> header = call.request.header("Idempotency-Key")) {
    Result<std::optional<jobs::Record>> earlier =
        jobs::Idempotency::of(*header, body).and_then([&](jobs::Idempotency given) {
          return service.view().recall(key.emplace(std::move(given)));
        });
    if (!earlier) {
      return fail(earlier.error());
    }
    if (*earlier) {
      return jobs::Accepted{std::move(**earlier), true};
    }
  }
  return read_submission(call, body).and_then([&](const jobs::Submission& submission) {
    return service.submit(submission, key);
  });
}

std::string page_text(const jobs::Page& page) {
  std::string text = R"({"jobs":[)";
  const char* separator = "";
  for (const jobs::ListedJob& job : page.jobs) {
    text.append(std::exchange(separator, ",")).append(job.json);
  }
  return text.append(R"(],"next_cursor":)").append(wire::print(wire::text_or_null(page.next_cursor))) + '}';
}

}  // namespace

Result<Response> submit_job(const RouteCall& call) {
  return wire::parse(call.request.body)
      .and_then([&](const json::value& body) { return accept(call, body); })
      .map([](const jobs::Accepted& accepted) {
        Response response = json_reply(to_json(accepted.record), 201);
        response.headers.emplace_back("Location", "/v1/jobs/" + accepted.record.id);
        if (accepted.replayed) {
          response.headers.emplace_back("Idempotent-Replayed", "true");
        }
        return response;
      });
}

Result<Response> list_jobs(const RouteCall& call) {
  jobs::JobQuery query;
  for (const auto& [name, value] : call.query) {
    if (const Result<> added = add_parameter(query, name, value); !added) {
      return fail(added.error());
    }
  }
  return call.context.service.view().list(query).map(
      [](const jobs::Page& page) { return json_text(page_text(page)); });
}

Result<Response> get_job(const RouteCall& call) {
  return call.context.service.view().get(call.path_parameter).map([](const jobs::Record& record) {
    return json_reply(to_json(record));
  });
}

Result<Response> cancel_job(const RouteCall& call) {
  return call.context.service.cancel(call.path_parameter).map([](const jobs::Record& record) {
    return json_reply(to_json(record), is_final(record.state) ? 200 : 202);
  });
}

Result<Response> delete_job(const RouteCall& call) {
  return call.context.service.remove(call.path_parameter).map([] { return Response{204}; });
}

Result<Response> make_probe(const RouteCall& call) {
  return wire::parse_as<wire::ProbeRequest>(call.request.body)
      .and_then([&](const wire::ProbeRequest& request) { return call.context.service.probe(request.input); })
      .map([](const MediaInfo& media) { return json_reply(wire::to_json(media)); });
}

Result<Response> make_plan(const RouteCall& call) {
  return wire::parse(call.request.body)
      .and_then([&](const json::value& body) { return read_submission(call, body); })
      .and_then([&](const jobs::Submission& submission) { return call.context.service.plan(submission.job); })
      .map([](std::string plan) { return json_text(std::move(plan)); });
}

}  // namespace tidepool::http
