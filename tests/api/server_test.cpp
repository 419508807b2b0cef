#include <atomic>
#include <future>
#include <latch>

#include <gmock/gmock.h>

#include "api/http/problem.h"
#include "service/queue/errors.h"
#include "tests/api/running_server.h"

namespace tidepool::http {
namespace {

using namespace std::chrono_literals;
using test::HttpClient;
using test::Reply;
using test::RunningServer;
using test::text_at;
using testing::HasSubstr;

Work echo(const ServerRequest& request) {
  return {Executor::store, [request] {
            if (request.target == "/throw") {
              throw std::runtime_error{"thrown"};
            }
            return Response{200, "text/plain", request.method + ' ' + request.target + ' ' + request.body};
          }};
}

/// Blocks `/slow` on the worker executor until the test releases it.
struct Gate {
  std::promise<void> entered;
  std::promise<void> released;

  Router router() {
    return [this](const ServerRequest& request) -> Work {
      if (request.target != "/slow") {
        return echo(request);
      }
      return {Executor::worker, [this] {
                entered.set_value();
                released.get_future().wait();
                return Response{200, "text/plain", "slow"};
              }};
    };
  }

  HttpClient enter(const RunningServer& server) {
    HttpClient client = server.connect();
    client.send("GET /slow HTTP/1.1\r\n\r\n");
    entered.get_future().wait();
    return client;
  }
};

TEST(Server, OneConnectionServesManyRequestsInOrder) {
  const RunningServer server{echo};
  HttpClient client = server.connect();
  EXPECT_EQ(client.request("HEAD", "/a").headers.at("content-length"), "8");
  client.send(
      "POST /b HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n1\r\ny\r\n0\r\n\r\nGET /c "
      "HTTP/1.0\r\n\r\n");
  EXPECT_EQ(client.receive().body, "POST /b hey");
  EXPECT_EQ(client.receive().body, "GET /c ");
  EXPECT_EQ(client.receive().status, 0);
}

TEST(Server, SendsContinueOnlyForABodyWithinTheLimit) {
  const RunningServer server{echo, {.body = Bytes{10}}};
  HttpClient client = server.connect();
  client.send("POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
  EXPECT_EQ(client.receive().status, 100);
  client.send("hi");
  EXPECT_EQ(client.receive().body, "POST / hi");
  client.send("POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 11\r\n\r\n");
  EXPECT_EQ(client.receive().status, 413);
}

TEST(Server, RefusesWhatItCannotReadWithAProblem) {
  const RunningServer server{echo, {.body = kib(1), .headers = kib(1)}};
  const std::string much(100'000, 'x');
  for (const auto& [bytes, code] : std::vector<std::pair<std::string, std::string>>{
           {"POST / HTTP/1.1\r\nContent-Length: 100000\r\n\r\n" + much, "body_too_large"},
           {"POST / HTTP/1.1\r\nContent-Length: 2000\r\n\r\n" + much.substr(0, 2000), "body_too_large"},
           {"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1000\r\n" + much, "body_too_large"},
           {"GET / HTTP/1.1\r\nCookie: " + much + "\r\n\r\n", "headers_too_large"},
           {"this is not HTTP\r\n\r\n", "bad_request"},
       }) {
    HttpClient client = server.connect();
    client.send(bytes);
    const Reply reply = client.receive();
    EXPECT_EQ(text_at(reply.json(), "/code"), code);
    EXPECT_EQ(reply.headers.at("content-type"), "application/problem+json");
    EXPECT_EQ(client.receive().status, 0);
  }
}

TEST(Server, GivesUpOnSlowAndIdleClients) {
  const RunningServer server{echo, {.timeout = 1s}};
  HttpClient slow = server.connect();
  slow.send("POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\nab");
  EXPECT_EQ(server.connect().receive().status, 0);
  EXPECT_EQ(slow.receive().status, 408);
}

TEST(Server, AHandlerThatThrowsCostsOneRequest) {
  const RunningServer server{echo};
  HttpClient client = server.connect();
  EXPECT_EQ(client.request("GET", "/throw").status, 500);
  EXPECT_EQ(client.request("GET", "/").status, 200);
}

TEST(Server, ABusyWorkerExecutorHoldsUpNothingElse) {
  Gate gate;
  const RunningServer server{gate.router(), {.worker_threads = 1}};
  HttpClient held = gate.enter(server);
  EXPECT_EQ(server.connect().request("GET", "/").status, 200);
  gate.released.set_value();
  EXPECT_EQ(held.receive().body, "slow");
}

TEST(Server, RefusesClientsOverTheLimitUntilOneLeaves) {
  const RunningServer server{echo, {.connections = 1, .idle_grace = 1h}};
  std::optional<HttpClient> first = server.connect();
  EXPECT_EQ(first->request("GET", "/").status, 200);
  std::vector<HttpClient> others;
  while (others.size() < 2 * refused_connections) {
    const Reply reply = others.emplace_back(server.connect()).request("GET", "/");
    ASSERT_EQ(reply.status, 503);
    EXPECT_EQ(text_at(reply.json(), "/code"), "too_many_connections");
    EXPECT_EQ(reply.headers.at("retry-after"), "1");
  }
  first.reset();
  EXPECT_TRUE(test::eventually([&] { return server.connect().request("GET", "/").status == 200; }));
}

TEST(Server, TheLongestIdleConnectionIsClosedForANewClient) {
  const RunningServer server{echo, {.connections = 2, .idle_grace = 0s}};
  HttpClient silent = server.connect();
  HttpClient kept = server.connect();
  EXPECT_EQ(kept.request("GET", "/").status, 200);
  EXPECT_EQ(server.connect().request("GET", "/").status, 200);
  EXPECT_EQ(silent.receive().status, 0);
  EXPECT_EQ(kept.request("GET", "/").status, 200);
}

TEST(Server, AConnectionThatIsBeingAnsweredIsNotClosedForANewClient) {
  Gate gate;
  const RunningServer server{gate.router(), {.connections = 1, .idle_grace = 0s}};
  HttpClient held = gate.enter(server);
  EXPECT_EQ(server.connect().request("GET", "/").status, 503);
  gate.released.set_value();
  EXPECT_EQ(held.receive().body, "slow");
}

/// The executor has one thread, which `/hold` keeps busy, and room for one queued request.
class BusyExecutor : public testing::TestWithParam<Executor> {
 protected:
  BusyExecutor() {
    holder.send("GET /hold HTTP/1.1\r\n\r\n");
    entered.wait();
  }

  /// Returns once the server has queued or refused the request.
  HttpClient ask(const std::string& target) {
    const int before = routed;
    HttpClient client = server.connect();
    client.send("GET " + target + " HTTP/1.1\r\n\r\n");
    routed.wait(before);
    return client;
  }

  Work route(const ServerRequest& request) {
    ++routed;
    routed.notify_all();
    if (request.target == "/read") {
      return echo(request);
    }
    return {GetParam(), [this, target = request.target] {
              if (target == "/hold") {
                entered.count_down();
                released.wait();
              }
              done += target;
              return Response{200, "text/plain", done};
            }};
  }

  std::latch entered{1};
  std::latch released{1};
  std::atomic<int> routed = 0;
  std::string done;
  RunningServer server{
      [this](const ServerRequest& request) { return route(request); },
      {.store_threads = 1, .list_threads = 1, .cancel_threads = 1, .worker_threads = 1, .backlog = 1}};
  HttpClient holder = server.connect();
};

TEST_P(BusyExecutor, RefusesWorkBeyondItsBacklogAndHoldsUpNoRead) {
  HttpClient waiting = ask("/waiting");
  EXPECT_EQ(text_at(ask("/refused").receive().json(), "/code"), "server_busy");
  EXPECT_EQ(ask("/read").receive().status, 200);
  released.count_down();
  EXPECT_EQ(waiting.receive().body, "/hold/waiting");
}

TEST_P(BusyExecutor, SkipsTheWorkOfAClientThatLeft) {
  HttpClient leaving = ask("/left");
  leaving.stop_sending();
  EXPECT_EQ(leaving.receive().status, 0);
  HttpClient next = ask("/next");
  released.count_down();
  EXPECT_EQ(next.receive().body, "/hold/next");
}

INSTANTIATE_TEST_SUITE_P(Server, BusyExecutor,
                         testing::Values(Executor::worker, Executor::cancel, Executor::list));

/// `/list` is larger than the kernel's socket buffers, so it stays unsent until its client reads it.
class UnreadList : public testing::Test {
 protected:
  static constexpr Bytes size = mib(40);

  static Work route(const ServerRequest& request) {
    if (request.target != "/list") {
      return echo(request);
    }
    return {Executor::list, [] { return Response{200, "text/plain", std::string(size.count(), 'x')}; }};
  }

  /// Returns a client that has read only the headers of its list.
  static HttpClient start_list(const RunningServer& server) {
    HttpClient client = server.connect();
    client.send("GET /list HTTP/1.1\r\nConnection: close\r\n\r\n");
    EXPECT_EQ(client.receive(false).status, 200);
    return client;
  }
};

TEST_F(UnreadList, IsDroppedWhenAnotherListNeedsItsMemory) {
  const RunningServer server{route, {.idle_grace = 0s}};
  HttpClient idle = server.connect();
  HttpClient stalled = start_list(server);
  EXPECT_EQ(start_list(server).rest().size(), size.count());
  EXPECT_LT(stalled.rest().size(), size.count());
  EXPECT_EQ(idle.request("GET", "/").status, 200);
}

TEST_F(UnreadList, IsKeptDuringTheGracePeriodAndOnlyOtherListsAreRefused) {
  const RunningServer server{route, {.idle_grace = 1h}};
  HttpClient slow = start_list(server);
  const Reply refused = server.connect().request("GET", "/list");
  ASSERT_EQ(refused.status, 503);
  EXPECT_EQ(text_at(refused.json(), "/code"), "server_busy");
  EXPECT_EQ(server.connect().request("GET", "/").status, 200);
  EXPECT_EQ(slow.rest().size(), size.count());
  start_list(server);
}

TEST_F(UnreadList, GivesItsConnectionToANewClient) {
  const RunningServer server{route, {.connections = 1, .idle_grace = 0s}};
  const HttpClient stalled = start_list(server);
  EXPECT_EQ(server.connect().request("GET", "/").status, 200);
}

TEST(Server, PassesOnHeadersButNotTrailers) {
  const RunningServer server{[](const ServerRequest& request) {
    const std::string seen =
        request.header("x-NAME").value_or("none") + '|' + request.header("Late").value_or("none");
    return Work{Executor::immediate, [seen] { return Response{200, "text/plain", seen}; }};
  }};
  HttpClient client = server.connect();
  client.send(
      "POST / HTTP/1.1\r\nX-Name: a\r\nx-name: b\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nLate: c\r\n\r\n");
  EXPECT_EQ(client.receive().body, "a, b|none");
  EXPECT_EQ(client.request("GET", "/").body, "none|none");
}

TEST(Server, TextCannotSplitAHeaderAndNoContentHasNoLength) {
  const RunningServer server{[](const ServerRequest& request) {
    return Work{Executor::immediate,
                [request] { return Response{204, "", "", {{"Location", request.body}}}; }};
  }};
  const Reply reply = server.connect().request("POST", "/", std::string{"a\r\nSet-Cookie: b"} + '\0');
  EXPECT_THAT(reply.headers, testing::ElementsAre(testing::Pair("location", "a%0D%0ASet-Cookie: b%00"),
                                                  testing::Key("x-content-type-options")));
}

TEST(Server, HonoursKeepAliveFromAnHttp10Client) {
  const RunningServer server{echo};
  HttpClient client = server.connect();
  client.send("GET /a HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
  EXPECT_EQ(client.receive().headers.at("connection"), "keep-alive");
  EXPECT_EQ(client.request("GET", "/b").status, 200);
}

TEST(ServerLimits, LeaveOpenFilesForTheRestOfTheProcess) {
  EXPECT_EQ(within_open_files({}, 1024).connections, ServerLimits{}.connections);
  EXPECT_EQ(within_open_files({.connections = 5000}, 1024).connections, 736U);
  EXPECT_EQ(within_open_files({}, 256).connections, 96U);
  EXPECT_EQ(within_open_files({}, 256).streams, 48U);
  EXPECT_EQ(within_open_files({}, 16).connections, 1U);
}

TEST(Problem, SaysWhenToRetryOnlyIfThatCanHelp) {
  const auto retry_after = testing::Contains(testing::Key("Retry-After"));
  EXPECT_EQ(problem(errc::queue_full, "").status, 429U);
  EXPECT_THAT(problem(errc::queue_full, "").headers, retry_after);
  EXPECT_THAT(problem(errc::shutting_down, "").headers, retry_after);
  EXPECT_THAT(problem(errc::cancelled, "").headers, testing::Not(retry_after));
  EXPECT_EQ(problem(errc::idempotency_conflict, "").status, 409U);
  EXPECT_EQ(problem(errc::job_unfinished, "").status, 409U);
  EXPECT_EQ(problem(errc::webhook_not_allowed, "").status, 422U);
}

TEST(Server, StoppingClosesIdleConnectionsAndFinishesRunningRequests) {
  Gate gate;
  RunningServer server{gate.router()};
  HttpClient idle = server.connect();
  HttpClient held = gate.enter(server);
  server.request_stop();
  EXPECT_EQ(idle.receive().status, 0);
  gate.released.set_value();
  EXPECT_EQ(held.receive().body, "slow");
}

TEST(Server, ListensOnLoopbackOnlyUnlessToldOtherwise) {
  for (const char* address : {"0.0.0.0:0", "[::]:0"}) {
    const Error error = test::error_of(Server::listen(address));
    EXPECT_EQ(error.code, "invalid_setting") << address;
    EXPECT_THAT(error.message, HasSubstr("--token-file"));
  }
  for (const char* address :
       {":0", "name.invalid:0", "8080", "127.0.0.1", "127.0.0.1:", "127.0.0.1:65536", "localhost:http"}) {
    EXPECT_THAT(test::error_of(Server::listen(address)).message, HasSubstr("HOST:PORT")) << address;
  }
  EXPECT_THAT(test::must(Server::listen("0.0.0.0:0", {}, ListenScope::anywhere)).url(),
              HasSubstr("0.0.0.0:"));
  const Server first = test::must(Server::listen("localhost:0"));
  EXPECT_EQ(test::error_of(Server::listen(first.url().substr(7))).code, "listen_failed");
}

}  // namespace
}  // namespace tidepool::http
