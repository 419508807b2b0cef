#pragma once

#include <string>
#include <string_view>

#include "api/http/message.h"

namespace tidepool::http {

/// Serializes a reply for one connection.
struct Framing {
  /// HTTP/1.0 has no chunked encoding, so a stream ends by closing the connection.
  bool http_1_0 = false;
  /// The request's method was HEAD.
  bool head_only = false;
  bool keep_alive = false;

  /// The status line, the headers and the body. `reason` is the reason phrase, such as "Not Found".
  [[nodiscard]] std::string start(const Response& response, std::string_view reason) const;
  /// The bytes for one chunk of a stream, and for the end of the stream.
  [[nodiscard]] std::string chunk(std::string_view text) const;
  [[nodiscard]] std::string end() const;
};

/// Whether the request follows `/v1/events` and asks for `text/event-stream`, as an EventSource does.
[[nodiscard]] bool is_from_event_source(const ServerRequest& request);

/// A browser's EventSource reconnects when a stream ends, but gives up permanently on any status other than
/// 200. So this turns a 5xx reply into a stream that ends at once, with the error as a comment. Any other
/// reply is returned as it is.
[[nodiscard]] Response for_event_source(Response response);

}  // namespace tidepool::http
