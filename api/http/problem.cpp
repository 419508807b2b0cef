#include "api/http/problem.h"

#include <algorithm>
#include <vector>

#include "service/queue/errors.h"
#include "service/queue/file_uses.h"
#include "service/wire/conversions.h"

namespace tidepool::http {
namespace {

struct HttpStatus {
  unsigned number;
  const char* title;
};

constexpr HttpStatus unprocessable{422, "Unprocessable Content"};

HttpStatus status_of(const Error& error) {
  using namespace errc;
  static const std::vector<std::pair<HttpStatus, std::vector<ErrorKind>>> table{
      {{400, "Bad Request"},
       {bad_request, malformed_json, unknown_field, unknown_preset, invalid_job, invalid_query,
        invalid_setting, invalid_idempotency_key, invalid_path}},
      {{401, "Unauthorized"}, {unauthorized}},
      {{403, "Forbidden"},
       {forbidden_origin, forbidden_host, forbidden_user, path_forbidden, link_invalid, link_expired}},
      {{404, "Not Found"}, {not_found, job_not_found, node_not_found, file_not_found, file_routes_off}},
      {{405, "Method Not Allowed"}, {method_not_allowed}},
      {{408, "Request Timeout"}, {request_timeout}},
      {{409, "Conflict"},
       {output_exists, output_conflict, job_finished, job_unfinished, idempotency_conflict, file_exists,
        file_in_use, folder_not_empty}},
      {{411, "Length Required"}, {length_required}},
      {{412, "Precondition Failed"}, {precondition_failed}},
      {{413, "Content Too Large"}, {body_too_large, upload_too_large}},
      {{416, "Range Not Satisfiable"}, {range_not_satisfiable}},
      // This error is retryable while another process sets the limit, but the service is not at fault.
      {unprocessable, {budget_too_small}},
      {{429, "Too Many Requests"}, {queue_full}},
      {{431, "Request Header Fields Too Large"}, {headers_too_large}},
      {{500, "Internal Server Error"}, {internal}},
      {{507, "Insufficient Storage"}, {disk_full}},
  };
  for (const auto& [status, kinds] : table) {
    if (std::ranges::count(kinds, error.code, &ErrorKind::code) > 0) {
      return status;
    }
  }
  // Any other error that a retry cannot fix means that the job is well formed but cannot be done.
  return error.retryable || error.is(cancelled) ? HttpStatus{503, "Service Unavailable"} : unprocessable;
}

}  // namespace

Response problem(const Error& error) {
  const HttpStatus status = status_of(error);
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
    // A full queue has room again only when a job ends, so that wait is longer.
    response.headers.emplace_back("Retry-After", error.is(errc::queue_full) ? "10" : "1");
  }
  return response;
}

Response problem(const ErrorKind& kind, std::string message) {
  return problem(fail(kind, std::move(message)).value());
}

}  // namespace tidepool::http
