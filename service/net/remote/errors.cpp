#include "service/net/remote/errors.h"

#include <fmt/format.h>

#include "service/pipeline/fields.h"

namespace tidepool::remote {
namespace {

Error about(Error cause, const ErrorKind& if_refused, const std::string& lead, std::string field) {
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

}  // namespace

Error stopped() { return fail(errc::cancelled, "cancelled").value(); }

Error refusal(long status, std::string_view code) {
  const char* meaning = status == 401 || status == 403   ? "access is denied"
                        : status == 404 || status == 410 ? "it is not there"
                                                         : "the request was refused";
  return fail(errc::remote_refused,
              fmt::format("{}; the server answered {}{}{}", meaning, status, code.empty() ? "" : " ", code))
      .value();
}

Error about_input(Error cause, const pipeline::Location& input) {
  return about(std::move(cause), errc::input_unreadable, fmt::format("cannot read '{}'", input.shown()),
               "/input");
}

Error about_output(Error cause, const pipeline::ObjectName& name, std::string_view verb) {
  return about(std::move(cause), errc::output_unwritable, fmt::format("cannot {} '{}'", verb, name.url()),
               pipeline::output_field("path"));
}

}  // namespace tidepool::remote
