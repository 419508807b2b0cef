// What the service does for the dashboard: it serves its files, and keeps the budget's history.
#include "tests/api/routes_fixture.h"

namespace tidepool::http {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr jobs::Time noon{std::chrono::sys_days{std::chrono::year{2030} / 1 / 31} + 12h};

Demand unobserved(const std::string& /*holder*/) { return {}; }

/// A snapshot with no holders. Tests tell snapshots apart by their limits.
BudgetSnapshot idle_budget(std::uint64_t limit) { return {.limits = {Bytes{limit}, {}}}; }

wire::json::value read(const BudgetHistory& history, std::optional<jobs::Time> after = {}) {
  return must(wire::parse(history.json(after, noon + 1h)));
}

std::vector<std::uint64_t> limits_in(const wire::json::value& history) {
  std::vector<std::uint64_t> limits;
  for (const wire::json::value& sample : history.at("samples").as_array()) {
    limits.push_back(number_at(sample, "/domains/0/limit_bytes"));
  }
  return limits;
}

TEST(History, OnlyChangesAreKeptAndAClientCanAskForThoseItLacks) {
  BudgetHistory history;
  EXPECT_THAT(limits_in(read(history)), ElementsAre());
  jobs::Time time = noon;
  for (const std::uint64_t limit : {1, 1, 2, 2, 1}) {
    history.add(std::exchange(time, time + 1s), idle_budget(limit), unobserved);
  }
  EXPECT_THAT(limits_in(read(history)), ElementsAre(1, 2, 1));
  EXPECT_THAT(limits_in(read(history, noon + 1999ms)), ElementsAre(2, 1));
  EXPECT_THAT(limits_in(read(history, noon + 2s)), ElementsAre(1));
  const wire::json::value nothing_new = read(history, noon + 4s);
  EXPECT_THAT(limits_in(nothing_new), ElementsAre());
  EXPECT_EQ(text_at(nothing_new, "/since"), "2030-01-31T12:00:00.000Z");
  EXPECT_EQ(text_at(nothing_new, "/now"), "2030-01-31T13:00:00.000Z");
}

TEST(History, TheOldestSamplesAreDroppedAtAnyCapacity) {
  for (std::uint64_t size = 0; size < 700; ++size) {
    BudgetHistory history{Bytes{size}};
    for (std::uint64_t limit = 1; limit <= 9; ++limit) {
      history.add(noon + limit * 1s, idle_budget(limit), unobserved);
    }
    const wire::json::value kept = read(history);
    const std::size_t each = wire::print(kept.at_pointer("/samples/0")).size() + 1;
    ASSERT_EQ(limits_in(kept).size(), std::max<std::size_t>(size / each, 1)) << size;
    ASSERT_EQ(limits_in(kept).back(), 9U);
    ASSERT_EQ(text_at(kept, "/since"), text_at(kept, "/samples/0/time"));
  }
}

TEST(History, AClockThatIsSetBackHidesNoSample) {
  BudgetHistory history;
  history.add(noon, idle_budget(1), unobserved);
  history.add(noon - 1h, idle_budget(2), unobserved);
  const wire::json::value later = must(wire::parse(history.json(noon, noon - 1h)));
  EXPECT_THAT(limits_in(later), ElementsAre(2));
  EXPECT_EQ(text_at(later, "/now"), text_at(later, "/samples/0/time"));
}

TEST(History, UnobservedMemoryIsNullAndNotZero) {
  Budget budget{{mib(100), mib(50)}};
  const Demand floor = Demand{Domain::host(), mib(10)} + Demand{Domain::gpu("a-gpu", false), mib(20)};
  const Reservation held = must(budget.reserve({"two\nlines", floor}));
  BudgetHistory history;
  history.add(noon, budget.snapshot(), [](const std::string&) { return Demand{Domain::host(), mib(7)}; });
  const wire::json::value domains = read(history).at_pointer("/samples/0/domains");
  EXPECT_EQ(number_at(domains, "/0/observed_bytes"), mib(7).count());
  EXPECT_EQ(text_at(domains, "/0/holders/0/name"), "two\nlines");
  EXPECT_EQ(text_at(domains, "/1/name"), "a-gpu");
  EXPECT_EQ(number_at(domains, "/1/limit_bytes"), mib(50).count());
  EXPECT_EQ(number_at(domains, "/1/reserved_bytes"), mib(20).count());
  EXPECT_EQ(text_at(domains, "/1/observed_bytes"), "null");
}

TEST_F(RoutesTest, TheHistoryHasEachJobsReservedAndObservedMemory) {
  const std::string id = text_at(get(submit("a", 60)), "/id");
  ASSERT_TRUE(test::eventually([&] { return !scheduler->view().observed(id).empty(); }));
  const std::jthread recorder = record_history(history, *scheduler);
  const wire::json::value holder = get("/v1/budget/history").at_pointer("/samples/0/domains/0/holders/0");
  EXPECT_EQ(text_at(holder, "/name"), "job " + id);
  EXPECT_EQ(number_at(holder, "/reserved_bytes"), mib(60).count());
  EXPECT_EQ(number_at(holder, "/observed_bytes"), mib(60).count());
  EXPECT_EQ(text_at(get("/v1/budget/history?after=9999-01-01"), "/samples"), "[]");
  EXPECT_EQ(text_at(get("/v1/budget/history?since=2030-01-31"), "/code"), "invalid_query");
}

TEST_F(RoutesTest, EachFileOfTheDashboardHasItsTypeAndThePolicy) {
  for (const auto& [path, type] : Headers{{"/", "text/html; charset=utf-8"},
                                          {"/?from=a-link", "text/html; charset=utf-8"},
                                          {"/web/main.js", "text/javascript; charset=utf-8"},
                                          {"/web/style.css", "text/css; charset=utf-8"},
                                          {"/web/icon.svg", "image/svg+xml"}}) {
    const Reply reply = client.request("GET", path);
    EXPECT_EQ(reply.headers.at("content-type"), type) << path;
    EXPECT_THAT(reply.headers.at("content-security-policy"), HasSubstr("default-src 'none'")) << path;
  }
  for (const char* path : {"/web", "/web/", "/web/none.js", "/web/..%2Fopenapi.yaml", "/web/meson.build"}) {
    EXPECT_EQ(client.request("GET", path).status, 404) << path;
  }
}

TEST_F(RoutesTest, ABrowserKeepsAFileOnlyWhileItIsTheSame) {
  const Reply first = client.request("GET", "/web/main.js");
  EXPECT_EQ(first.headers.at("cache-control"), "no-cache");
  const std::string has_it = "If-None-Match: \"other\", W/" + first.headers.at("etag") + "\r\n";
  EXPECT_EQ(client.request("GET", "/web/main.js", "", has_it).status, 304);
  EXPECT_EQ(client.request("GET", "/web/style.css", "", has_it).status, 200);
}

}  // namespace
}  // namespace tidepool::http
