#include "api/http/framing.h"

#include <boost/url/parse.hpp>
#include <fmt/format.h>

#include "pool/text.h"

namespace tidepool::http {

std::string Framing::start(const Response& response, std::string_view reason) const {
  // An HTTP/1.0 client keeps the connection open only if an HTTP/1.0 reply tells it to.
  std::string out = fmt::format("HTTP/1.{} {} {}\r\n", http_1_0 ? 0 : 1, response.status, reason);
  const auto add = [&](std::string_view name, std::string_view value) {
    out.append(name).append(": ");
    // A line break would let a user's text add headers of its own.
    for (const unsigned char byte : value) {
      if (byte < ' ' || byte == 0x7f) {
        out += fmt::format("%{:02X}", byte);
      } else {
        out += static_cast<char>(byte);
      }
    }
    out += "\r\n";
  };
  if (!response.content_type.empty()) {
    add("Content-Type", response.content_type);
  }
  add("X-Content-Type-Options", "nosniff");
  for (const auto& [name, value] : response.headers) {
    add(name, value);
  }
  const bool has_body = response.status != 204 && response.status != 304;
  if (response.stream && !http_1_0) {
    add("Transfer-Encoding", "chunked");
  } else if (!response.stream && has_body) {
    add("Content-Length", std::to_string(response.source ? response.source->size() : response.body.size()));
  }
  if (!keep_alive || http_1_0) {
    add("Connection", keep_alive ? "keep-alive" : "close");
  }
  out += "\r\n";
  if (has_body && !head_only) {
    out += response.stream ? chunk(response.body) : response.body;
  }
  return out;
}

std::string Framing::chunk(std::string_view text) const {
  // An empty chunk would end the stream.
  return http_1_0 || text.empty() ? std::string{text} : fmt::format("{:x}\r\n{}\r\n", text.size(), text);
}

std::string Framing::end() const { return http_1_0 ? "" : "0\r\n\r\n"; }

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
