#pragma once

#include "api/http/message.h"

// A browser's EventSource reconnects when a stream ends, but gives up permanently on any status other than
// 200.
namespace tidepool::http {

/// Whether the request follows `/v1/events` and asks for `text/event-stream`, as an EventSource does.
[[nodiscard]] bool is_from_event_source(const ServerRequest& request);

/// Turns a 5xx reply into a stream that ends at once, with the error as a comment, so that an EventSource
/// tries again. Any other reply is returned as it is.
[[nodiscard]] Response for_event_source(Response response);

}  // namespace tidepool::http
