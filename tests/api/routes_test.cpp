#include <latch>

#include "api/http/problem.h"
#include "tests/api/routes_fixture.h"

namespace tidepool::http {
namespace {

TEST_F(RoutesTest, ASubmittedJobCanBeFollowedToItsEnd) {
  const Reply created = client.request("POST", "/v1/jobs", job("a", 60));
  EXPECT_EQ(created.status, 201);
  const std::string location = created.headers.at("location");
  EXPECT_EQ(location, "/v1/jobs/" + text_at(created.json(), "/id"));
  EXPECT_EQ(number_at(get(location), "/memory/host/planned_bytes"), mib(60).count());

  workers.end("a");
  ASSERT_TRUE(test::eventually([&] { return text_at(get(location), "/state") == "succeeded"; }));
  EXPECT_EQ(client.request("POST", location + "/cancel").status, 409);
}

TEST_F(RoutesTest, AQueuedJobAndTheBudgetSayWhoHoldsWhat) {
  submit("a", 60);
  const std::string queued = submit("b", 50);
  EXPECT_EQ(number_at(get(queued), "/waiting/shortfall/available_bytes"), mib(40).count());
  EXPECT_EQ(number_at(get("/v1/budget"), "/host/holders/0/reserved_bytes"), mib(60).count());
  EXPECT_EQ(number_at(get("/v1/budget"), "/device/limit_bytes"), mib(50).count());
  EXPECT_EQ(text_at(get("/v1/budget"), "/host/waiters/0/name"), "job " + text_at(get(queued), "/id"));
  EXPECT_EQ(number_at(get("/v1/budget"), "/host/waiters/0/floor_bytes"), mib(50).count());
  EXPECT_EQ(text_at(get("/v1/budget"), "/host/limit_set_by"), "null");
  EXPECT_EQ(text_at(client.request("POST", queued + "/cancel").json(), "/state"), "cancelled");
}

TEST_F(RoutesTest, APatchChangesOnlyTheLimitsThatItNames) {
  const auto patch = [&](const std::string& body) {
    return client.request("PATCH", "/v1/budget", body).json();
  };
  const auto lowered = patch(R"({"host": {"limit_bytes": "64MiB"}})");
  EXPECT_EQ(number_at(lowered, "/host/limit_bytes"), mib(64).count());
  EXPECT_EQ(number_at(lowered, "/device/limit_bytes"), mib(50).count());
  EXPECT_EQ(text_at(patch(R"({"device": {"limit_bytes": 4096}})"), "/device/stated_limit_bytes"), "4096");
  EXPECT_EQ(text_at(patch(R"({"device": {"limit_bytes": "auto"}})"), "/device/stated_limit_bytes"), "null");

  EXPECT_EQ(text_at(patch(R"({"host": {"limit_bytes": 1}, "device": 1})"), "/code"), "invalid_setting");
  EXPECT_EQ(budget.limits().host, mib(64));
}

TEST_F(RoutesTest, ALimitOfZeroAdmitsNothing) {
  EXPECT_EQ(client.request("PATCH", "/v1/budget", R"({"host": {"limit_bytes": 0}})").status, 200);
  const auto refusal = client.request("POST", "/v1/jobs", job("a", 1)).json();
  EXPECT_EQ(text_at(refusal, "/code"), "budget_too_small");
  EXPECT_EQ(text_at(refusal, "/retryable"), "false");
}

TEST_F(RoutesTest, EachDeviceShowsItsOwnBudget) {
  must(scheduler->submit({test::FakeWorkers::gpu_job("a", 30, "gpu0")}));
  const auto list = get("/v1/devices");
  EXPECT_EQ(text_at(list, "/devices/0/encoders/1/codec"), "av1");
  EXPECT_EQ(number_at(list, "/devices/0/budget/limit_bytes"), mib(50).count());
  EXPECT_EQ(number_at(list, "/devices/0/budget/reserved_bytes"), mib(30).count());
  EXPECT_EQ(text_at(list, "/devices/1/budget/reserved_bytes"), "0");
  EXPECT_EQ(text_at(list, "/devices/1/problem"), "permission denied");

  workers.end("a");
  EXPECT_TRUE(test::eventually(
      [&] { return text_at(get("/v1/devices"), "/devices/0/budget/reserved_bytes") == "0"; }));
}

TEST_F(RoutesTest, TheDeviceListIsCachedAndAFailureIsNot) {
  workers.driver_crashes = true;
  EXPECT_EQ(client.request("GET", "/v1/devices").status, 503);
  workers.driver_crashes = false;
  const auto list = get("/v1/devices");
  EXPECT_EQ(text_at(list, "/devices/0/path"), "gpu0");
  workers.driver_crashes = true;
  EXPECT_EQ(get("/v1/devices"), list);
}

TEST_F(RoutesTest, ThePresetsAreListedWithTheirSettings) {
  const auto list = get("/v1/presets");
  EXPECT_EQ(text_at(list, "/presets/1/name"), "hls-1080p");
  EXPECT_EQ(text_at(list, "/presets/1/built_in"), "true");
  EXPECT_EQ(number_at(list, "/presets/1/renditions/2/resolution"), 360U);
}

TEST_F(RoutesTest, AJobIsStoredWithItsPresetsSettingsAndNotItsName) {
  const Reply created = client.request("POST", "/v1/jobs", R"({"input": "a",
      "outputs": [{"path": "a.mp4", "preset": "web-720p", "video": {"bitrate_kbps": 900}}]})");
  ASSERT_EQ(created.status, 201) << created.body;
  EXPECT_EQ(text_at(created.json(), "/request/outputs/0/preset"), "absent");
  EXPECT_EQ(must(store->get(text_at(created.json(), "/id"))).request.outputs.at(0),
            (Output{.path = "a.mp4",
                    .video = {.bit_depth = 8, .bitrate_kbps = 900, .resolution = 720},
                    .audio = {.channels = 2}}));
}

TEST_F(RoutesTest, NoFileIsWrittenTwiceByOneJobOrByTwo) {
  std::filesystem::create_directory_symlink(".", folder / "alias");
  submit("taken", 1);
  const auto refusal = [&](const std::string& path) {
    Job two = test::FakeWorkers::job("a", 1);
    two.outputs.push_back({path});
    const auto reply = client.request("POST", "/v1/jobs", wire::print(wire::to_json(two))).json();
    return text_at(reply, "/code") + " at " + text_at(reply, "/field");
  };
  EXPECT_EQ(refusal("alias/a.mp4"), "invalid_job at /outputs/1/path");
  EXPECT_EQ(refusal("taken.mp4"), "output_conflict at /outputs/1/path");
}

TEST_F(RoutesTest, TheListIsPagedAndFiltered) {
  submit("a", 100);
  submit("b", 1);
  const auto first = get("/v1/jobs?limit=1");
  EXPECT_EQ(text_at(first, "/jobs/0/request/input"), "b");
  const auto second = get("/v1/jobs?limit=1&cursor=" + text_at(first, "/next_cursor"));
  EXPECT_EQ(text_at(second, "/jobs/0/request/input"), "a");
  EXPECT_EQ(text_at(second, "/next_cursor"), "null");
  EXPECT_EQ(text_at(get("/v1/jobs?state=failed"), "/jobs"), "[]");
}

TEST_F(RoutesTest, ListsThatOccupyAllTheirThreadsDoNotHoldUpAGet) {
  const std::string location = submit("a", 1);
  const std::size_t lists = 2 * ServerLimits{}.store_threads;
  std::latch routed{static_cast<std::ptrdiff_t>(lists)};
  std::latch released{1};
  const test::RunningServer slow_lists{[&](const ServerRequest& request) {
    Work work = router(request);
    if (request.target != location) {
      work.respond = [&, respond = work.respond] {
        released.wait();
        return respond();
      };
      routed.count_down();
    }
    return work;
  }};
  std::vector<test::HttpClient> listers;
  while (listers.size() < lists) {
    listers.emplace_back(slow_lists.connect()).send("GET /v1/jobs?limit=1000 HTTP/1.1\r\n\r\n");
  }
  routed.wait();
  EXPECT_NO_THROW(EXPECT_EQ(slow_lists.connect().request("GET", location).status, 200));
  released.count_down();
  EXPECT_EQ(listers.back().receive().status, 200);
}

TEST_F(RoutesTest, EachErrorHasItsStatusCodeAndField) {
  submit("taken", 1);
  struct Case {
    std::string method, target, body;
    int status;
    std::string code, field = "absent";
  };
  for (const Case& wrong : std::vector<Case>{
           {"POST", "/v1/jobs", "{", 400, "malformed_json"},
           {"POST", "/v1/plans", R"({"colour": 1})", 400, "unknown_field", "/colour"},
           {"POST", "/v1/jobs", R"({"input": "a", "outputs": [{"path": "a.mp4", "preset": "none"}]})", 400,
            "unknown_preset", "/outputs/0/preset"},
           {"POST", "/v1/jobs", job("a", 251), 400, "invalid_job", "/outputs/0/video/lookahead"},
           {"POST", "/v1/jobs", job(std::string{"a\0b", 3}, 1), 400, "invalid_job", "/input"},
           {"POST", "/v1/plans", job("../a", 1), 422, "path_outside_media_root", "/input"},
           {"POST", "/v1/jobs", job("a", 101), 422, "budget_too_small"},
           {"POST", "/v1/jobs", job("taken", 1), 409, "output_conflict", "/outputs/0/path"},
           {"PATCH", "/v1/budget", "", 400, "malformed_json"},
           {"PATCH", "/v1/budget", "{}", 400, "invalid_setting"},
           {"PATCH", "/v1/budget", R"({"limit": 1})", 400, "unknown_field", "/limit"},
           {"PATCH", "/v1/budget", R"({"host": {}})", 400, "invalid_setting", "/host"},
           {"PATCH", "/v1/budget", R"({"host": {"limit_bytes": -1}})", 400, "invalid_setting",
            "/host/limit_bytes"},
           {"PATCH", "/v1/budget", R"({"host": {"limit_bytes": "lots"}})", 400, "invalid_setting",
            "/host/limit_bytes"},
           {"GET", "/v1/jobs?limit=0", "", 400, "invalid_query"},
           {"GET", "/v1/jobs?state=done", "", 400, "invalid_query"},
           {"GET", "/v1/jobs?page=2", "", 400, "invalid_query"},
           {"GET", "/v1/jobs/%zz", "", 400, "bad_request"},
           {"GET", "/v1/jobs/%FF%00", "", 404, "job_not_found"},
           {"POST", "/v1/jobs/none/cancel", "", 404, "job_not_found"},
           {"GET", "/v1", "", 404, "not_found"},
           {"GET", "/healthz/more", "", 404, "not_found"},
           {"PUT", "/v1/jobs", "", 405, "method_not_allowed"},
       }) {
    SCOPED_TRACE(wrong.target + ' ' + wrong.body);
    const Reply reply = client.request(wrong.method, wrong.target, wrong.body);
    EXPECT_EQ(reply.status, wrong.status);
    EXPECT_EQ(reply.headers.at("content-type"), "application/problem+json");
    EXPECT_EQ(text_at(reply.json(), "/code"), wrong.code);
    EXPECT_EQ(text_at(reply.json(), "/field"), wrong.field);
  }
  EXPECT_EQ(client.request("PUT", "/v1/jobs").headers.at("allow"), "POST, GET");
}

TEST(Problem, AMissingGpuIsFinalAndAFailingOneIsWorthARetry) {
  for (const ErrorKind& kind : {errc::engine_unavailable, errc::device_unavailable}) {
    EXPECT_EQ(problem(kind, "").status, 422U) << kind.code;
  }
  for (const ErrorKind& kind : {errc::gpu_busy, errc::gpu_hang, errc::gpu_failed, errc::frames_lost}) {
    EXPECT_EQ(problem(kind, "").status, 503U) << kind.code;
  }
}

TEST_F(RoutesTest, AClosingServiceSaysToRetry) {
  scheduler->close();
  const Reply reply = client.request("POST", "/v1/jobs", job("a", 1));
  EXPECT_EQ(reply.status, 503);
  EXPECT_EQ(text_at(reply.json(), "/retryable"), "true");
}

}  // namespace
}  // namespace tidepool::http
