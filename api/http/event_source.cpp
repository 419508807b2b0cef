#include "api/http/event_source.h"

#include <boost/url/parse.hpp>
#include <fmt/format.h>

#include "pool/text.h"

namespace tidepool::http {

bool is_from_event_source(const ServerRequest& request) {
  if (request.method != "GET" ||
      request.header("Accept").value_or("").find("text/event-stream") == std::string::npos) {
    return false;
  }
  const auto url = boost::urls::parse_origin_form(request.target);
  if (!url || url->path() != "/v1/events") {
    return false;
  }
  // A client that asks only for the stored events would take an empty stream to mean that there are none.
  const auto follow = url->params().find("follow");
  return follow == url->params().end() || (*follow).value != "false";
}

Response for_event_source(Response response) {
  if (response.status < 500) {
    return response;
  }
  // The body is one line of JSON.
  return {200,
          "text/event-stream",
          fmt::format(": {}\nretry: 1000\n\n", trimmed(response.body)),
          {{"Cache-Control", "no-store"}}};
}

}  // namespace tidepool::http
