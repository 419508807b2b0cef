// The input is requests, with a line of `---` between them. Each is `METHOD TARGET`, lines of headers, an
// empty line and a body. `{id}` in a target stands for the newest job, and `{link}` for the newest signed
// link. Nothing here uses the network.

#include "api/http/routes.h"

#include <algorithm>

#include <boost/beast/core/string.hpp>
#include <unistd.h>

#include "api/http/access.h"
#include "api/http/web_files.h"
#include "service/node/job_service.h"
#include "service/queue/sqlite/store.h"
#include "tests/fuzz/target.h"
#include "tests/support/service/fake_workers.h"
#include "tests/support/service/http_client.h"
#include "tests/support/service/scratch.h"

namespace tidepool::test {
namespace {

constexpr int most_requests = 8;

/// Returns the part of `text` before `separator`, and removes both from `text`.
std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + separator.size(), text.size()));
  return taken;
}

http::ServerRequest request_from(std::string_view text, const std::string& id, const std::string& link) {
  std::string_view head = take_until(text, "\n\n");
  std::string_view line = take_until(head, "\n");
  http::ServerRequest request{
      .method = std::string{take_until(line, " ")}, .body = std::string{text}, .user = ::geteuid()};
  request.target = line;
  if (const std::size_t at = request.target.find("{id}"); at != std::string::npos) {
    request.target.replace(at, 4, id);
  }
  if (request.target.starts_with("{link}")) {
    request.target.replace(0, 6, link);
  }
  while (!head.empty()) {
    line = take_until(head, "\n");
    const std::string_view name = take_until(line, ": ");
    request.headers.emplace_back(name, line);
  }
  return request;
}

bool only_reads(const http::ServerRequest& request) {
  return request.method == "GET" || request.method == "HEAD";
}

bool reads_link(const http::ServerRequest& request) {
  return (only_reads(request) || request.method == "OPTIONS") && request.target.starts_with("/v1/links/");
}

/// A service with no token, one job that has ended, and two secret files with links that lead to them.
struct TestService {
  TestService() {
    folder.write("secret", secret);
    folder.write("media/.hidden", secret);
    std::filesystem::create_symlink("..", media / "out");
    std::filesystem::create_symlink(".hidden", media / "to-hidden");
    newest = must(scheduler->cancel(
                      must(scheduler->submit({FakeWorkers::job("first", 1), {{"a", "b"}}})).record.id))
                 .id;
  }

  /// No input can guess it.
  const std::string secret = jobs::Record::create({}).id;
  ScratchFolder folder;
  const std::filesystem::path media = folder.write("media/a.mp4", "a film").parent_path();
  http::Metrics metrics;
  http::BudgetHistory history{kib(1)};
  std::unique_ptr<jobs::JobQueue> store = must(store::open_sqlite_store(folder / "jobs.sqlite"));
  Budget budget{{mib(100), mib(50)}};
  FakeWorkers workers{budget};
  std::unique_ptr<jobs::JobService> scheduler = must(jobs::JobService::start(
      *store, workers, must(jobs::MediaRoot::open(media)), budget, {.max_jobs = 1, .max_queued = 2}));
  http::Router router = http::guard(
      {}, http::make_router({*scheduler, metrics, history, wire::built_in_presets(),
                             must(webhooks::AllowedHosts::parse({"hooks.invalid", "*.hooks.invalid:8443"})),
                             nullptr, cluster::NodeRole::all,
                             http::FileOptions{kib(1), std::make_shared<http::LinkSigner>(
                                                           store->database(), std::vector<std::string>{})}}));
  std::string newest;
  std::string link;
};

void check_token_guard(const http::ServerRequest& request) {
  static const std::string token = "a-token-for-fuzzing";
  static const http::Router guarded =
      http::guard({{token}}, [](const http::ServerRequest&) { return http::Work{}; });
  const std::string path = request.target.substr(0, request.target.find('?'));
  const bool open = reads_link(request) || (only_reads(request) && (path == "/healthz" || path == "/readyz" ||
                                                                    path == "/openapi.yaml" ||
                                                                    http::find_web_file(path) != nullptr));
  const std::string offered = request.header("Authorization").value_or("");
  const http::Work work = guarded(request);
  if (work.refuses) {
    require(!open && offered != "Bearer " + token, "the token admits, and public paths need none");
    require(work.respond().status == 401, "a request without the token is unauthorized");
  } else {
    require(open || offered.ends_with(" " + token), "nothing private is served without the token", offered);
  }
}

void check_stream(http::ResponseStream& stream) {
  const std::string text = stream.next().value_or("");
  require(text.empty() || text.ends_with("\n\n"), "events are sent whole", text);
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = take_until(rest, "\n");
    const bool known = line.starts_with("data: ") ? wire::parse(line.substr(6)).has_value()
                                                  : line.empty() || line.starts_with("id: ") ||
                                                        line.starts_with("event: ") || line.starts_with(':');
    require(known && line.find('\r') == std::string_view::npos, "users' text makes no line of a stream",
            text);
  }
}

/// Does what a connection does with a request's body and a reply's.
http::Response reply_to(const http::Work& work, const http::ServerRequest& request) {
  http::Response response = work.respond();
  if (const std::shared_ptr<http::RequestBodySink> sink = response.sink) {
    std::optional<http::Response> refusal = sink->write(request.body);
    return refusal ? std::move(*refusal) : sink->finish();
  }
  if (response.source) {
    response.body = response.source->read();
  }
  return response;
}

void check_files(const TestService& service, const http::Response& response) {
  require(response.body.find(service.secret) == std::string::npos, "no secret file is served");
  require(contents_of(service.folder / "secret") == service.secret &&
              contents_of(service.media / ".hidden") == service.secret,
          "no secret file is changed");
  for (const auto& entry : std::filesystem::directory_iterator{service.folder.path()}) {
    const std::string name = entry.path().filename();
    require(name == "media" || name == "secret" || name.starts_with("jobs.sqlite"),
            "nothing is made outside the root", name);
  }
  if (std::ranges::count(response.headers, "Accept-Ranges", &http::Headers::value_type::first) > 0) {
    require(response.content_type.find("html") == std::string::npos &&
                response.content_type.find("svg") == std::string::npos,
            "a stored file is not a page", response.content_type);
  }
}

void check_reply(const http::Response& response) {
  require(response.status >= 200 && response.status < 500, "no request is the service's fault",
          response.body);
  require((response.status >= 400) == (response.content_type == "application/problem+json"),
          "errors, and only errors, are problems", response.body);
  if (response.content_type.ends_with("json")) {
    require(wire::parse(response.body).has_value(), "a reply is the JSON that it says it is", response.body);
  }
  if (response.status >= 400) {
    const wire::json::value problem = must(wire::parse(response.body));
    require(number_at(problem, "/status") == response.status && !text_at(problem, "/code").empty() &&
                problem.at("retryable").is_bool(),
            "a problem has its status, a code, and whether to retry", response.body);
  }
  if (response.stream) {
    check_stream(*response.stream);
  }
}

void check_accepted(TestService& service, const http::ServerRequest& request, const http::Response& created) {
  const wire::json::value job = must(wire::parse(created.body));
  service.newest = text_at(job, "/id");
  const jobs::Record stored = must(service.scheduler->view().get(service.newest));
  for (const Output& output : stored.request.outputs) {
    require(output.path.is_relative() && std::ranges::count(output.path, "..") == 0,
            "an output is inside the media root", output.path.native());
  }
  const http::Response again = service.router(request).respond();
  if (request.header("Idempotency-Key")) {
    require(again.status == 201 && text_at(must(wire::parse(again.body)), "/id") == service.newest,
            "a request with a key can be repeated", again.body);
  } else if (!is_final(must(service.scheduler->view().get(service.newest)).state)) {
    require(again.status >= 400, "two jobs do not write one path", again.body);
  }
}

}  // namespace

void fuzz(std::string_view input) {
  // The service is reused until an input changes it, so that every input starts from the same state.
  static std::optional<TestService> service;
  if (!service) {
    service.emplace();
  }
  bool changed = false;
  for (int count = 0; count < most_requests && !input.empty(); ++count) {
    const http::ServerRequest request =
        request_from(take_until(input, "\n---\n"), service->newest, service->link);
    check_token_guard(request);
    const http::Work work = service->router(request);
    const http::Response response = reply_to(work, request);
    check_reply(response);
    check_files(*service, response);
    require(!work.refuses || (work.executor == http::Executor::immediate && response.status >= 400),
            "a refusal is an error, and comes at once");
    if (const std::optional<std::string> origin = request.header("Origin");
        origin && !work.refuses && !reads_link(request)) {
      require(boost::beast::iequals(*origin, "http://" + request.header("Host").value_or("")),
              "only the service's own pages are served", *origin);
    }
    changed = changed || (!only_reads(request) && response.status < 400);
    if (response.status != 201 || request.method == "PUT") {
      continue;
    }
    if (const std::string link = text_at(must(wire::parse(response.body)), "/url"); link != "absent") {
      service->link = link;
    } else {
      check_accepted(*service, request, response);
    }
  }
  if (changed) {
    service.reset();
  }
}

}  // namespace tidepool::test
