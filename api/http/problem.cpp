#include "api/http/problem.h"

#include <algorithm>
#include <array>

#include "service/queue/errors.h"
#include "service/wire/forms.h"

namespace tidepool::http {
namespace {

struct Status {
  unsigned number;
  const char* title;
};

constexpr Status unprocessable{422, "Unprocessable Content"};

Status status_of(const Error& error) {
  const auto among = [&](std::initializer_list<ErrorKind> kinds) {
    return std::ranges::any_of(kinds, [&](const ErrorKind& kind) { return error.is(kind); });
  };
  struct Row {
    bool applies;
    Status status;
  };
  using namespace errc;
  const std::array rows{
      Row{among({bad_request, malformed_json, unknown_field, unknown_preset, invalid_job, invalid_query,
                 invalid_setting, invalid_idempotency_key}),
          {400, "Bad Request"}},
      Row{among({unauthorized}), {401, "Unauthorized"}},
      Row{among({forbidden_origin, forbidden_host, forbidden_user}), {403, "Forbidden"}},
      Row{among({not_found, job_not_found, node_not_found}), {404, "Not Found"}},
      Row{among({method_not_allowed}), {405, "Method Not Allowed"}},
      Row{among({request_timeout}), {408, "Request Timeout"}},
      Row{among({output_exists, output_conflict, job_finished, job_unfinished, idempotency_conflict}),
          {409, "Conflict"}},
      Row{among({body_too_large}), {413, "Content Too Large"}},
      Row{among({queue_full}), {429, "Too Many Requests"}},
      Row{among({headers_too_large}), {431, "Request Header Fields Too Large"}},
      Row{among({internal}), {500, "Internal Server Error"}},
      Row{among({disk_full}), {507, "Insufficient Storage"}},
      // It is retryable while another process sets the limit, but the service is not at fault.
      Row{among({budget_too_small}), unprocessable},
      Row{error.retryable || among({cancelled}), {503, "Service Unavailable"}},
      // Whatever else a retry cannot mend is a job that is well formed and cannot be done.
      Row{true, unprocessable},
  };
  return std::ranges::find_if(rows, &Row::applies)->status;
}

}  // namespace

Response problem(const Error& error) {
  const Status status = status_of(error);
  wire::json::object body{{"title", status.title},
                          {"status", status.number},
                          {"code", error.code},
                          {"detail", error.message},
                          {"retryable", error.retryable}};
  if (!error.field.empty()) {
    body["field"] = error.field;
  }
  if (error.shortfall) {
    body["shortfall"] = wire::to_json(*error.shortfall);
  }
  Response response{status.number, "application/problem+json", wire::print(body) + '\n'};
  if (error.retryable && (status.number == 429 || status.number == 503)) {
    // A place in the queue takes a whole job to come free.
    response.headers.emplace_back("Retry-After", error.is(errc::queue_full) ? "10" : "1");
  }
  return response;
}

Response problem(const ErrorKind& kind, std::string message) {
  return problem(fail(kind, std::move(message)).value());
}

}  // namespace tidepool::http
