#include "api/http/access.h"

#include <future>

#include <gmock/gmock.h>
#include <unistd.h>

#include "tests/api/running_server.h"

namespace tidepool::http {
namespace {

using test::text_at;
using testing::HasSubstr;

Work welcome(const ServerRequest& /*request*/) {
  return {Executor::immediate, [] { return Response{200, "application/json", R"({"code": "welcome"})"}; }};
}

std::string code_for(const AccessOptions& options, const ServerRequest& request) {
  return text_at(test::must(wire::parse(guard(options, welcome)(request).respond().body)), "/code");
}

std::string with_tokens(const Headers& headers, const std::string& target = "/v1/jobs",
                        const std::string& method = "GET") {
  return code_for({{"old-token", "new-token", ""}}, {method, target, headers});
}

std::string without_token(Headers headers, const std::string& method = "GET") {
  headers.emplace_back("Host", "localhost:8080");
  return code_for({}, {method, "/v1/jobs", headers, {}, {}, ::geteuid()});
}

TEST(Access, AnyOfTheTokensAdmits) {
  for (const char* value : {"Bearer old-token", "Bearer new-token", "bearer   new-token"}) {
    EXPECT_EQ(with_tokens({{"authorization", value}}), "welcome") << value;
  }
}

TEST(Access, AnyOtherAuthorizationIsRefused) {
  for (const char* value : {"", "Bearer", "Bearer ", "Bearer new-toke", "Bearer new-token2",
                            "Bearer NEW-TOKEN", "Basic new-token", "new-token", "Bearernew-token"}) {
    EXPECT_EQ(with_tokens({{"Authorization", value}}), "unauthorized") << value;
  }
  EXPECT_EQ(with_tokens({}, "/v1/jobs?access_token=new-token"), "unauthorized");
  EXPECT_EQ(code_for({{""}}, {"GET", "/v1/jobs"}), "unauthorized");
}

TEST(Access, OnlyReadsOfThePublicPathsNeedNoToken) {
  for (const char* target : {"/healthz", "/readyz?verbose", "/openapi.yaml", "/", "/web/main.js"}) {
    EXPECT_EQ(with_tokens({}, target), "welcome") << target;
    EXPECT_EQ(with_tokens({}, target, "HEAD"), "welcome") << target;
    EXPECT_EQ(with_tokens({}, target, "POST"), "unauthorized") << target;
  }
  for (const char* target : {"/web/../v1/jobs", "/web/none.js", "/v1/budget/history", "/metrics",
                             "/v1/events", "/healthz/../v1/jobs", "/v1/jobs?/healthz"}) {
    EXPECT_EQ(with_tokens({}, target), "unauthorized") << target;
  }
}

TEST(Access, AWrongTokenIsRefusedBeforeTheBodyAndIsNotRepeated) {
  const test::RunningServer server{guard({{"right"}}, welcome)};
  for (const std::string expect : {"", "Expect: 100-continue\r\n"}) {
    test::HttpClient client = server.connect();
    client.send("POST /v1/jobs HTTP/1.1\r\nAuthorization: Bearer hush\r\nContent-Length: 9\r\n" + expect +
                "\r\n");
    const test::Reply reply = client.receive();
    EXPECT_EQ(reply.status, 401);
    EXPECT_THAT(reply.headers.at("www-authenticate"), testing::StartsWith("Bearer "));
    EXPECT_THAT(reply.body, testing::Not(HasSubstr("hush")));
    EXPECT_EQ(client.receive().status, 0);
  }
  EXPECT_EQ(server.connect().request("POST", "/v1/jobs", "{}", "Authorization: Bearer right\r\n").status,
            200);
}

TEST(Access, ADenialIsReportedWithItsClientAndWithoutItsToken) {
  std::promise<Denial> told;
  const test::RunningServer server{
      guard({{"right"}, [&](const Denial& denial) { told.set_value(denial); }}, welcome)};
  EXPECT_EQ(server.connect().request("GET", "/healthz").status, 200);
  EXPECT_EQ(server.connect().request("POST", "/hush?hush", "{}", "Authorization: Bearer hush\r\n").status,
            401);
  const Denial denial = told.get_future().get();
  EXPECT_EQ(denial.error.code, "unauthorized");
  EXPECT_EQ(denial.client, "127.0.0.1");
  EXPECT_EQ(denial.count, 1U);
  EXPECT_THAT(denial.error.message, testing::Not(HasSubstr("hush")));
}

TEST(Access, DenialsAreCountedAndReportedOncePerInterval) {
  std::vector<std::size_t> counts;
  std::chrono::steady_clock::time_point now;
  const Router router = guard({.on_denial = [&](const Denial& denial) { counts.push_back(denial.count); },
                               .clock = [&] { return now; }},
                              welcome);
  for (int request = 0; request < 25; ++request, now += std::chrono::milliseconds{100}) {
    ASSERT_TRUE(router({"GET", "/", {{"Host", "rebound.invalid"}}}).refuses);
  }
  EXPECT_THAT(counts, testing::ElementsAre(1, 10, 10));
}

TEST(Access, WithATokenAPageBehindAProxyIsServed) {
  EXPECT_EQ(with_tokens({{"Authorization", "Bearer new-token"},
                         {"Host", "video.invalid"},
                         {"Origin", "https://video.invalid"},
                         {"X-Forwarded-Proto", "https"}}),
            "welcome");
}

TEST(Access, WithoutATokenLocalProgramsAndOwnPagesAreServed) {
  EXPECT_EQ(without_token({}, "POST"), "welcome");
  EXPECT_EQ(without_token({{"Origin", "http://localhost:8080"}, {"Sec-Fetch-Site", "same-origin"}}, "POST"),
            "welcome");
  EXPECT_EQ(without_token({{"Sec-Fetch-Site", "none"}}), "welcome");
  EXPECT_EQ(code_for({}, {"GET", "/"}), "welcome");
  for (const char* host : {"127.0.0.1:8080", "127.0.0.2", "[::1]:8080", "[::1]", "LocalHost"}) {
    EXPECT_EQ(code_for({}, {"GET", "/", {{"Host", host}}}), "welcome") << host;
  }
}

TEST(Access, WithoutATokenOnlyTheServicesUserAndRootAreServed) {
  for (const uid_t user : {::geteuid(), uid_t{0}}) {
    EXPECT_EQ(code_for({}, {.method = "POST", .target = "/v1/jobs", .user = user}), "welcome");
  }
  for (const std::optional<uid_t> user : {std::optional{::geteuid() + 1}, std::optional<uid_t>{}}) {
    for (const char* target : {"/v1/jobs", "/v1/events", "/metrics", "/healthz/../v1/jobs"}) {
      EXPECT_EQ(code_for({}, {.method = "GET", .target = target, .user = user}), "forbidden_user") << target;
    }
    for (const char* target : {"/healthz", "/readyz"}) {
      EXPECT_EQ(code_for({}, {.method = "GET", .target = target, .user = user}), "welcome") << target;
    }
    EXPECT_EQ(code_for({{"token"}}, {"GET", "/v1/jobs", {{"Authorization", "Bearer token"}}, {}, {}, user}),
              "welcome");
  }
}

TEST(Access, WithoutATokenOtherPagesAreRefused) {
  for (const char* origin :
       {"https://site.invalid", "http://localhost:1", "https://localhost:8080", "null", ""}) {
    EXPECT_EQ(without_token({{"Origin", origin}}, "POST"), "forbidden_origin") << origin;
  }
  for (const char* site : {"cross-site", "same-site"}) {
    EXPECT_EQ(without_token({{"Sec-Fetch-Site", site}}), "forbidden_origin") << site;
  }
}

TEST(Access, CrossSiteLinksAreAllowedButNotFormPostsOrFrames) {
  const auto navigation = [](const char* into) {
    return Headers{
        {"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Mode", "navigate"}, {"Sec-Fetch-Dest", into}};
  };
  EXPECT_EQ(without_token(navigation("document")), "welcome");
  EXPECT_EQ(without_token(navigation("document"), "POST"), "forbidden_origin");
  EXPECT_EQ(without_token(navigation("iframe")), "forbidden_origin");
}

TEST(Access, WithoutATokenOtherNamesAndProxiesAreRefused) {
  for (const char* host : {"rebound.invalid:8080", "localhost.invalid", "127.0.0.1.invalid", "0.0.0.0",
                           "[::]", "", "me@localhost", "local%68ost", "[::2]"}) {
    EXPECT_EQ(code_for({}, {"GET", "/v1/jobs", {{"Host", host}}}), "forbidden_host") << host;
  }
  EXPECT_EQ(without_token({{"Host", "rebound.invalid"}}), "forbidden_host");
  for (const char* name : {"Forwarded", "X-Forwarded-For", "Via"}) {
    EXPECT_EQ(without_token({{name, "proxy.invalid"}}), "forbidden_host") << name;
  }
}

}  // namespace
}  // namespace tidepool::http
