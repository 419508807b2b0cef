#include "api/cli/client/service.h"

#include <algorithm>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "api/cli/client/errors.h"
#include "api/cli/output/text.h"
#include "pool/text.h"
#include "service/queue/errors.h"
#include "service/wire/conversions.h"

namespace tidepool::cli {
namespace {

namespace json = wire::json;

constexpr std::size_t largest_page = 1000;

/// Printing JSON replaces invalid UTF-8 with U+FFFD, which would name another file.
bool is_all_utf8(const json::value& value) {
  if (const json::object* members = value.if_object()) {
    return std::ranges::all_of(*members, [](const json::key_value_pair& member) {
      return is_utf8(member.key()) && is_all_utf8(member.value());
    });
  }
  return value.is_array() ? std::ranges::all_of(value.get_array(), is_all_utf8)
                          : !value.is_string() || is_utf8(value.get_string());
}

json::value form_of(const jobs::Submission& submission) {
  json::value form = wire::to_json(submission.job);
  json::object& labels = form.as_object()["labels"].emplace_object();
  for (const auto& [name, value] : submission.labels) {
    labels[name] = value;
  }
  if (submission.webhook) {
    form.as_object()["webhook"] = *submission.webhook;
  }
  return form;
}

/// Dots are encoded too, because libcurl would resolve an id of `..` as a path segment.
std::string job_target(const std::string& id) {
  return "/v1/jobs/" + boost::algorithm::replace_all_copy(net::percent_encoded(id), ".", "%2E");
}

std::string file_target(const std::filesystem::path& path) {
  std::string target = "/v1/files";
  for (const std::filesystem::path& name : path) {
    target += '/' + net::percent_encoded(name);
  }
  return target;
}

std::string list_target(const ListOptions& filters, std::size_t limit) {
  std::string target = fmt::format("/v1/jobs?limit={}", limit);
  const auto add = [&](const char* name, const std::optional<std::string>& value) {
    target += value ? fmt::format("&{}={}", name, net::percent_encoded(*value)) : "";
  };
  for (const std::string& states : filters.states) {
    add("state", states);
  }
  for (const std::string& label : filters.labels) {
    add("label", label);
  }
  add("created_after", filters.created_after);
  add("created_before", filters.created_before);
  add("cursor", filters.cursor);
  return target;
}

}  // namespace

Error Service::refusal(const net::TransferReply& reply) const {
  Result<Problem> problem = wire::parse_as<Problem>(reply.body);
  if (!problem && reply.status >= 502 && reply.status <= 504) {
    return fail(errc::service_unreachable,
                fmt::format("the proxy at {} cannot reach the service, and answered {}", url(), reply.status))
        .value();
  }
  if (!problem) {
    return fail(errc::unexpected_reply,
                fmt::format("{} answered {}, and not as a Tidepool service does{}", url(), reply.status,
                            reply.status / 100 == 3 ? "; redirects are not followed" : ""))
        .value();
  }
  Error& error = problem->error;
  if (reply.status == 401) {
    error.message = fmt::format("the service at {} {}", url(),
                                options_.token.empty() ? "needs a token; give TIDEPOOL_TOKEN or --token-file"
                                                       : "does not take the token that was given");
  } else if (error.code == "not_found") {
    error.message += fmt::format("; {} must be where the service's /v1 starts", url());
  }
  return std::move(error);
}

template <class T>
Result<T> Service::read_reply(const net::TransferReply& reply, T base) const {
  if (reply.status / 100 != 2) {
    return fail(refusal(reply));
  }
  const Result<json::value> body = wire::parse(reply.body);
  Result<T> answer =
      body.and_then([&](const json::value& value) { return wire::decode(value, std::move(base)); });
  if (!answer) {
    return fail(errc::unexpected_reply,
                fmt::format("{} answered {}, and not as a Tidepool service does: {}", url(), reply.status,
                            body ? "its JSON has another form" : "the reply is not JSON"));
  }
  return answer;
}

template <class T>
Result<T> Service::fetch(const ServiceRequest& request, T base) {
  return send(request).and_then(
      [&](const net::TransferReply& reply) { return read_reply(reply, std::move(base)); });
}

Result<RemoteJob> Service::submit(const jobs::Submission& submission,
                                  const std::optional<std::string>& idempotency_key) {
  const json::value form = form_of(submission);
  if (!is_all_utf8(form)) {
    return fail(errc::invalid_job, "a service takes only names and labels that are UTF-8");
  }
  ServiceRequest request{"/v1/jobs", wire::print(form)};
  if (const std::optional<std::string>& key = idempotency_key) {
    // libcurl would leave a blank header out, and the job would be made twice.
    if (trimmed(*key).empty() || printable(*key) != *key) {
      return fail(errc::invalid_idempotency_key,
                  "--idempotency-key must be printable text that is not blank");
    }
    request.headers.push_back("Idempotency-Key: " + *key);
  }
  return send(request).and_then([&](const net::TransferReply& reply) {
    return read_reply(reply, RemoteJob{.replayed = reply.header("idempotent-replayed") == "true"});
  });
}

Result<RemoteJob> Service::job(const std::string& id) { return fetch<RemoteJob>({job_target(id)}); }

Result<RemoteJob> Service::cancel(const std::string& id) {
  return fetch<RemoteJob>({job_target(id) + "/cancel", ""});
}

Result<JobPage> Service::list(ListOptions filters, std::size_t most, bool with_forms) {
  JobPage all;
  // A page can be short, or empty, before the end.
  do {
    Result<JobPage> page =
        fetch<JobPage>({list_target(filters, std::min(most - all.jobs.size(), largest_page))});
    if (!page) {
      return page;
    }
    for (RemoteJob& job : page->jobs) {
      if (!with_forms) {
        job.form = nullptr;
      }
      all.jobs.push_back(std::move(job));
    }
    all.next_cursor = filters.cursor = page->next_cursor;
  } while (all.next_cursor && all.jobs.size() < most);
  return all;
}

Result<MemoryUse> Service::memory(MemoryUse known) {
  const std::string query = known.time.empty() ? "" : "?after=" + net::percent_encoded(known.time);
  return fetch({"/v1/budget/history" + query}, std::move(known));
}

Result<> Service::perform(const ServiceRequest& request) {
  return send(request).and_then(
      [&](const net::TransferReply& reply) { return reply.succeeded() ? Result<>{} : fail(refusal(reply)); });
}

Result<> Service::put_file(const std::string& path, net::RequestBody body, OnMoved on_moved) {
  // With `Expect`, the service can refuse the file before any of it is sent.
  return perform({.target = file_target(path),
                  .headers = {"Content-Type: application/octet-stream", "Expect: 100-continue"},
                  .method = "PUT",
                  .upload = std::move(body),
                  .on_moved = std::move(on_moved)});
}

Result<> Service::get_file(const std::string& path, net::BodySink& sink, OnMoved on_moved) {
  return perform({.target = file_target(path), .sink = &sink, .on_moved = std::move(on_moved)});
}

Result<> Service::delete_file(const std::string& path) {
  return perform({.target = file_target(path), .method = "DELETE"});
}

Result<> Service::for_each_entry(const std::string& path,
                                 const std::function<Result<>(const RemoteEntry&)>& visit) {
  std::optional<std::string> cursor;
  do {
    const Result<RemoteListing> page = fetch<RemoteListing>(
        {file_target(path) + (cursor ? "?cursor=" + net::percent_encoded(*cursor) : "")});
    if (!page) {
      return fail(page.error());
    }
    for (const RemoteEntry& entry : page->entries) {
      if (Result<> visited = visit(entry); !visited) {
        return visited;
      }
    }
    cursor = page->next_cursor;
  } while (cursor);
  return {};
}

Result<wire::Presets> Service::presets() {
  return fetch<PresetList>({"/v1/presets"}).map([](PresetList list) { return std::move(list.presets); });
}

}  // namespace tidepool::cli
