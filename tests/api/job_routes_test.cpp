// Keys, labels, deletion, events and metrics, over HTTP.
#include "service/queue/sqlite/connection.h"
#include "tests/api/routes_fixture.h"
#include "tests/support/service/event_reader.h"

namespace tidepool::http {
namespace {

using test::EventReader;
using testing::ElementsAre;
using testing::HasSubstr;

/// A job with extra `members`, which are given as JSON text.
std::string job_with(const std::string& members, const std::string& name = "a") {
  return '{' + members + ',' + job(name, 1).substr(1);
}

std::string code_of(const Reply& reply) {
  return std::to_string(reply.status) + ' ' + text_at(reply.json(), "/code");
}

class JobRoutes : public RoutesTest {
 protected:
  Reply post(const std::string& body, const std::string& headers = {}) {
    return client.request("POST", "/v1/jobs", body, headers);
  }

  void finish(const std::string& name, const std::string& location) {
    workers.end(name);
    ASSERT_TRUE(test::eventually([&] { return text_at(get(location), "/state") == "succeeded"; }));
  }

  std::vector<std::string> inputs(const std::string& query) {
    const wire::json::value page = get("/v1/jobs?" + query);
    std::vector<std::string> names;
    for (const wire::json::value& found : page.at("jobs").as_array()) {
      names.push_back(text_at(found, "/request/input"));
    }
    return names;
  }

  /// Each stored event's id and name.
  std::vector<std::string> history(const std::string& query, const std::string& headers = {}) {
    std::vector<std::string> lines;
    for (const test::StreamedEvent& event :
         EventReader{server.url(), "follow=false&" + query, headers}.all()) {
      lines.push_back(event.id + ' ' + event.name);
    }
    return lines;
  }
};

TEST_F(JobRoutes, AKeyGivesTheSameJobForTheSameRequestInAnyLayout) {
  const std::string key = "Idempotency-Key: it's 1\r\n";
  const Reply first = post(R"({"input": "a", "outputs": [{"path": "a.mp4"}]})", key);
  const Reply again =
      post(R"({"outputs":[{"path":"a.mp4"}],"input":"a"})", "idempotency-key: \"it's 1\"\r\n");
  EXPECT_EQ(again.status, 201);
  EXPECT_EQ(again.headers.at("location"), first.headers.at("location"));
  EXPECT_EQ(again.headers.at("idempotent-replayed"), "true");
  EXPECT_FALSE(first.headers.contains("idempotent-replayed"));
  EXPECT_EQ(code_of(post(job("b", 1), key)), "409 idempotency_conflict");
  EXPECT_THAT(inputs(""), ElementsAre("a"));
}

TEST_F(JobRoutes, ARefusedRequestDoesNotUseItsKeyUp) {
  EXPECT_EQ(post(job("a", 200), "Idempotency-Key: k\r\n").status, 422);
  EXPECT_EQ(post(job("a", 1), "Idempotency-Key: k\r\n").status, 201);
  for (const std::string& key : {std::string{}, std::string(256, 'k')}) {
    EXPECT_EQ(code_of(post(job("b", 1), "Idempotency-Key: " + key + "\r\n")), "400 invalid_idempotency_key");
  }
}

TEST_F(JobRoutes, JobsAreFoundByLabelStateAndTime) {
  const Reply first = post(job_with(R"("labels": {"team": "a=b & \"é\"\n", "kind": ""})"));
  EXPECT_EQ(text_at(first.json(), "/labels/team"), "a=b & \"é\"\n");
  post(job_with(R"("labels": {"kind": ""})", "b"));
  submit("c", 1);
  finish("a", first.headers.at("location"));
  EXPECT_THAT(inputs("label=team=a=b+%26+%22%C3%A9%22%0A"), ElementsAre("a"));
  EXPECT_THAT(inputs("label=kind=&state=running,queued"), ElementsAre("b"));
  EXPECT_THAT(inputs("state=succeeded&state=failed"), ElementsAre("a"));
  EXPECT_THAT(inputs("created_after=2020-01-01&created_before=2999-01-01T00:00:00+02:00"),
              ElementsAre("c", "b", "a"));
  EXPECT_THAT(inputs("created_before=" + text_at(first.json(), "/created_at")), ElementsAre());
  for (const std::string query : {"label=team", "state=", "state=queued,", "created_after=yesterday"}) {
    EXPECT_EQ(code_of(client.request("GET", "/v1/jobs?" + query)), "400 invalid_query") << query;
  }
}

TEST_F(JobRoutes, LabelsHaveLimits) {
  std::string many = R"("0": "")";
  for (std::size_t i = 1; i <= jobs::most_labels; ++i) {
    many += ",\"" + std::to_string(i) + R"(": "")";
  }
  for (const std::string& labels :
       {std::string{R"({"a": 1})"}, std::string{R"({"a=b": ""})"}, std::string{R"({"": ""})"},
        std::string{R"(["a"])"}, '{' + many + '}', R"({"a": ")" + std::string(1025, 'x') + "\"}"}) {
    const Reply refused = post(job_with(R"("labels": )" + labels));
    EXPECT_EQ(code_of(refused), "400 invalid_job") << labels;
    EXPECT_THAT(text_at(refused.json(), "/field"), testing::StartsWith("/labels"));
  }
}

TEST_F(JobRoutes, AWebhookMustBeAllowedAndItsQueryIsNotShown) {
  EXPECT_EQ(code_of(post(job_with(R"("webhook": "https://other.invalid/")"))), "422 webhook_not_allowed");
  const Reply accepted = post(job_with(R"("webhook": "https://hooks.invalid/done?key=secret")"));
  EXPECT_EQ(text_at(accepted.json(), "/webhook/url"), "https://hooks.invalid/done");
  EXPECT_EQ(text_at(accepted.json(), "/webhook/state"), "waiting");
  finish("a", accepted.headers.at("location"));
  EXPECT_EQ(text_at(get(accepted.headers.at("location")), "/webhook/state"), "pending");
  EXPECT_THAT(client.request("GET", "/v1/jobs").body, testing::Not(HasSubstr("secret")));
}

TEST_F(JobRoutes, OnlyAJobThatHasEndedCanBeDeleted) {
  const std::string location = submit("a", 1);
  EXPECT_EQ(code_of(client.request("DELETE", location)), "409 job_unfinished");
  finish("a", location);
  EXPECT_EQ(client.request("DELETE", location).status, 204);
  EXPECT_EQ(code_of(client.request("GET", location)), "404 job_not_found");
  EXPECT_EQ(code_of(client.request("DELETE", location)), "404 job_not_found");
  EXPECT_THAT(history("after=3"), ElementsAre("4 job.deleted"));
}

TEST_F(JobRoutes, AStreamFollowsAJobFromNow) {
  finish("a", submit("a", 1));
  EventReader stream{server.url(), ""};
  const std::string location = submit("b", 1);
  EXPECT_EQ(stream.next().value().id, "4");
  EXPECT_EQ(stream.next().value().name, "job.running");
  std::optional<test::StreamedEvent> event = stream.next();
  EXPECT_EQ(event.value().name, "job.progress");
  EXPECT_EQ(event->id, "");
  workers.end("b");
  while (event.value().name == "job.progress") {
    event = stream.next();
  }
  EXPECT_EQ(event->name, "job.succeeded");
  EXPECT_EQ(event->data.at("job"), get(location));
}

TEST_F(JobRoutes, AStreamResumesAfterTheLastEventThatWasSeen) {
  const std::string location = submit("a", 1);
  submit("b", 1);
  finish("a", location);
  EXPECT_THAT(history("after=0", "Last-Event-ID: 3\r\n"), ElementsAre("4 job.running", "5 job.succeeded"));
  EXPECT_THAT(history("after=0&job=" + text_at(get(location), "/id")),
              ElementsAre("1 job.queued", "2 job.running", "5 job.succeeded"));
  EXPECT_THAT(history("after=5"), ElementsAre());
  EXPECT_EQ(code_of(client.request("GET", "/v1/events", "", "Last-Event-ID: x\r\n")), "400 invalid_query");
}

TEST_F(JobRoutes, AStreamSaysWhenEventsWereMissed) {
  finish("a", submit("a", 1));
  EXPECT_THAT(history("after=9"), ElementsAre("3 gap"));
  must(must(store::Sqlite::open(folder / "jobs.sqlite")).script("DELETE FROM events WHERE id < 3"));
  EXPECT_THAT(history("after=1"), ElementsAre("2 gap", "3 job.succeeded"));
}

TEST_F(JobRoutes, MetricsGiveTheBudgetTheQueueAndThePlansError) {
  finish("a", submit("a", 1));
  const std::string running = submit("b", 64);
  submit("c", 50);
  ASSERT_TRUE(test::eventually([&] { return number_at(get(running), "/progress/frames") > 0; }));
  const std::string text = client.request("GET", "/metrics").body;
  const auto value = [&](const std::string& series) {
    const std::size_t at = text.find('\n' + series + ' ');
    return at == std::string::npos ? -1 : std::stod(text.substr(at + series.size() + 2));
  };
  EXPECT_EQ(value(R"(tidepool_budget_bytes{domain="host"})"), mib(100).count());
  EXPECT_EQ(value(R"(tidepool_reserved_bytes{domain="host"})"), mib(64).count());
  EXPECT_EQ(value(R"(tidepool_accounted_bytes{domain="host"})"), 0);
  EXPECT_EQ(value(R"(tidepool_observed_bytes{domain="host"})"), mib(64).count());
  EXPECT_EQ(value(R"(tidepool_queued_bytes{domain="host"})"), mib(50).count());
  EXPECT_EQ(value(R"(tidepool_jobs{state="running"})"), 1);
  EXPECT_EQ(value(R"(tidepool_jobs_waiting{reason="memory"})"), 1);
  EXPECT_EQ(value(R"(tidepool_jobs_finished_total{state="succeeded"})"), 1);
  EXPECT_EQ(value("tidepool_queue_wait_seconds_count"), 2);
  EXPECT_EQ(value(R"(tidepool_plan_error_ratio_count{domain="host"})"), 1);
  EXPECT_EQ(value(R"(tidepool_http_replies_total{method="POST",route="/v1/jobs",status="201"})"), 3);
  EXPECT_GT(value("process_open_fds"), 3);
}

TEST_F(JobRoutes, AServiceThatIsStoppingIsAliveAndNotReady) {
  EXPECT_EQ(client.request("GET", "/readyz").status, 200);
  scheduler->drain();
  EXPECT_EQ(code_of(client.request("GET", "/readyz")), "503 shutting_down");
  EXPECT_EQ(client.request("GET", "/healthz").status, 200);
}

}  // namespace
}  // namespace tidepool::http
