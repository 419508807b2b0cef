// A browser's EventSource gives up for good on any status other than 200.
#include <gmock/gmock.h>

#include "api/http/problem.h"
#include "service/queue/errors.h"
#include "tests/api/running_server.h"
#include "tests/api/scripted_stream.h"

namespace tidepool::http {
namespace {

using test::RunningServer;
using testing::HasSubstr;

test::Reply open_as_browser(const RunningServer& server, const std::string& target = "/v1/events") {
  return server.connect().request("GET", target, "", "Accept: text/event-stream\r\n");
}

void expect_told_to_reconnect(const test::Reply& reply, const std::string& code) {
  EXPECT_EQ(reply.status, 200);
  EXPECT_EQ(reply.headers.at("content-type"), "text/event-stream");
  EXPECT_THAT(reply.body, testing::MatchesRegex(": [^\n]*" + code + "[^\n]*\nretry: 1000\n\n"));
}

Router failing_with(ErrorKind kind) {
  return [kind](const ServerRequest& /*request*/) {
    return Work{Executor::store, [kind] { return problem(kind, "two\nlines"); }};
  };
}

TEST(EventSource, IsToldToReconnectWhileTheStoreIsUnavailable) {
  const RunningServer server{failing_with(errc::store_failed)};
  expect_told_to_reconnect(open_as_browser(server), "store_failed");
  expect_told_to_reconnect(open_as_browser(server, "/v1/events?after=3&follow=true"), "store_failed");
}

TEST(EventSource, IsToldToReconnectAtTheLimitOnStreams) {
  const auto stream_source = std::make_shared<test::ScriptedStream>();
  const RunningServer server{test::streaming(stream_source), {.streams = 0}};
  expect_told_to_reconnect(open_as_browser(server), "too_many_streams");
}

TEST(EventSource, IsToldToReconnectAtTheLimitOnConnections) {
  const RunningServer server{failing_with(errc::not_found),
                             {.connections = 1, .idle_grace = std::chrono::hours{1}}};
  const test::HttpClient first = server.connect();
  expect_told_to_reconnect(open_as_browser(server), "too_many_connections");
  EXPECT_THAT(server.connect().receive().body, HasSubstr("too_many_connections"))
      << "a silent client is refused too";
}

TEST(EventSource, OtherRequestsAndOtherErrorsKeepTheirStatus) {
  const RunningServer server{failing_with(errc::store_failed)};
  EXPECT_EQ(server.connect().request("GET", "/v1/events").status, 503);
  EXPECT_EQ(open_as_browser(server, "/v1/events?follow=false").status, 503);
  EXPECT_EQ(open_as_browser(server, "/readyz").status, 503);
  EXPECT_EQ(open_as_browser(RunningServer{failing_with(errc::invalid_query)}).status, 400);
}

}  // namespace
}  // namespace tidepool::http
