#pragma once

#include <stdexcept>
#include <vector>

#include "tests/support/service/http_client.h"
#include "tests/support/service/scratch.h"

namespace tidepool::test {

struct StreamedEvent {
  /// Empty when it has none of its own.
  std::string id;
  std::string name;
  wire::json::value data;
};

/// A client of `/v1/events`.
class EventReader {
 public:
  EventReader(const std::string& url, const std::string& query, const std::string& headers = {})
      : client_(url) {
    const Reply reply =
        client_.request("GET", query.empty() ? "/v1/events" : "/v1/events?" + query, {}, headers);
    if (reply.status != 200 || reply.headers.at("content-type") != "text/event-stream") {
      throw std::runtime_error{"no stream of events: " + reply.body};
    }
  }

  /// The next that has data; nothing once the stream has ended.
  std::optional<StreamedEvent> next() {
    StreamedEvent event;
    for (std::optional<std::string> line = next_line(); line; line = next_line()) {
      if (line->starts_with("id: ")) {
        event.id = line->substr(4);
      } else if (line->starts_with("event: ")) {
        event.name = line->substr(7);
      } else if (line->starts_with("data: ")) {
        event.data = must(wire::parse(line->substr(6)));
      } else if (line->empty() && !event.data.is_null()) {
        return event;
      } else if (line->empty()) {
        event = {};
      }
    }
    return std::nullopt;
  }

  std::vector<StreamedEvent> all() {
    std::vector<StreamedEvent> events;
    while (std::optional<StreamedEvent> event = next()) {
      events.push_back(std::move(*event));
    }
    return events;
  }

 private:
  std::optional<std::string> next_line() {
    while (received_.find('\n') == std::string::npos) {
      const std::optional<std::string> piece = client_.next_piece();
      if (!piece) {
        return std::nullopt;
      }
      received_ += *piece;
    }
    std::string line = received_.substr(0, received_.find('\n'));
    received_.erase(0, line.size() + 1);
    return line;
  }

  HttpClient client_;
  std::string received_;
};

}  // namespace tidepool::test
