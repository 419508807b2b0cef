#include "service/net/remote/errors.h"

#include <fmt/format.h>

namespace tidepool::remote {

Error as_job_error(Error cause, const ErrorKind& if_refused, const std::string& lead, std::string field) {
  if (cause.is(errc::cancelled)) {
    return cause;
  }
  if (cause.is(errc::remote_refused)) {
    cause.code = if_refused.code;
  }
  cause.message = fmt::format("{}: {}", lead, cause.message);
  cause.field = std::move(field);
  return cause;
}

Error refusal(long status, std::string_view code) {
  const char* meaning = status == 401 || status == 403   ? "access is denied"
                        : status == 404 || status == 410 ? "it is not there"
                                                         : "the request was refused";
  return fail(errc::remote_refused,
              fmt::format("{}; the server answered {}{}{}", meaning, status, code.empty() ? "" : " ", code))
      .value();
}

}  // namespace tidepool::remote
