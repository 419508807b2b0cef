#include "tests/chaos/client.h"

#include <algorithm>

#include <fmt/format.h>

namespace tidepool::test::chaos {
namespace {

std::string headers_for(const TestJob& test_job) {
  return fmt::format("Content-Type: application/json\r\nIdempotency-Key: job-{}\r\n", test_job.number);
}

/// If a fault kills a probe, the service blames the input, so `probe_failed` is retried too.
bool worth_retrying(const Json& problem) {
  return text_at(problem, "/retryable") == "true" || text_at(problem, "/code") == "probe_failed";
}

}  // namespace

bool is_final(const std::string& state) {
  return state == "succeeded" || state == "failed" || state == "cancelled";
}

std::size_t test_job_of(const Json& job) { return test_job_writing(text_at(job, "/request/outputs/0/path")); }

void Client::set_url(std::string url) {
  const std::scoped_lock lock{mutex_};
  url_ = std::move(url);
}

void Client::submit(const TestJob& test_job, const std::stop_token& stop) {
  std::optional<Reply> reply;
  ASSERT_TRUE(eventually([&] {
    if (stop.stop_requested()) {
      return true;
    }
    reply = request("POST", "/v1/jobs", test_job.json(), headers_for(test_job));
    const bool is_settled = reply && (reply->status == 201 || !worth_retrying(reply->json()));
    retries_ += is_settled ? 0 : 1;
    return is_settled;
  }));
  if (!stop.stop_requested()) {
    ASSERT_EQ(reply->status, 201) << test_job.json() << " was refused: " << reply->body;
    ASSERT_EQ(test_job_of(reply->json()), test_job.number);
    note_id(reply->json());
  }
}

void Client::submit_and_hang_up(const TestJob& test_job) {
  if (std::optional<HttpClient> connection = connect()) {
    const std::string body = test_job.json();
    connection->send(
        fmt::format("POST /v1/jobs HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {}\r\n{}\r\n{}",
                    body.size(), headers_for(test_job), body));
  }
}

void Client::cancel(std::size_t test_job) {
  const std::scoped_lock lock{mutex_};
  known_[test_job].asked_to_cancel = true;
  cancels_.push_back(std::async(std::launch::async, [this, id = known_[test_job].id] {
    const std::optional<Reply> reply = request("POST", "/v1/jobs/" + id + "/cancel");
    if (reply && reply->status == 200) {
      EXPECT_EQ(text_at(reply->json(), "/state"), "cancelled");
      note_state(reply->json());
    } else if (reply) {
      EXPECT_THAT(reply->status, testing::AnyOf(202, 409, 503)) << reply->body;
    }
  }));
}

std::optional<wire::json::array> Client::list(const std::string& query) {
  std::unique_lock lock{mutex_};
  const std::vector<KnownJob> before = known_;
  lock.unlock();
  const std::optional<Reply> reply = request("GET", "/v1/jobs?limit=1000" + query);
  if (!reply || reply->status != 200) {
    return std::nullopt;
  }
  wire::json::array jobs = reply->json().at("jobs").as_array();
  for (const Json& job : jobs) {
    note_id(job);
    note_state(job);
    const std::string& ended = before.at(test_job_of(job)).final_state;
    EXPECT_TRUE(ended.empty() || ended == text_at(job, "/state")) << "it had been " << ended << ": " << job;
  }
  if (query.empty()) {
    EXPECT_GE(std::ssize(jobs),
              std::ranges::count_if(before, [](const KnownJob& known) { return !known.id.empty(); }))
        << "an accepted job is lost";
  }
  return jobs;
}

void Client::wait_for_cancels() {
  std::unique_lock lock{mutex_};
  std::vector<std::future<void>> cancels = std::exchange(cancels_, {});
  lock.unlock();
  std::ranges::for_each(cancels, &std::future<void>::get);
}

bool Client::asked_to_cancel(std::size_t test_job) const {
  const std::scoped_lock lock{mutex_};
  return known_[test_job].asked_to_cancel;
}

std::size_t Client::ended() const {
  const std::scoped_lock lock{mutex_};
  return std::ranges::count_if(known_, [](const KnownJob& known) { return !known.final_state.empty(); });
}

std::optional<HttpClient> Client::connect() const {
  const std::scoped_lock lock{mutex_};
  try {
    return url_.empty() ? std::nullopt : std::optional{HttpClient{url_}};
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

std::optional<Reply> Client::request(const std::string& method, const std::string& target,
                                     const std::string& body, const std::string& headers) const {
  std::optional<HttpClient> connection = connect();
  Reply reply = connection ? connection->request(method, target, body, headers) : Reply{};
  if (reply.status == 0 || reply.body.size() < std::stoul(reply.headers.at("content-length"))) {
    return std::nullopt;
  }
  return reply;
}

void Client::note_id(const Json& job) {
  const std::scoped_lock lock{mutex_};
  std::string& id = known_.at(test_job_of(job)).id;
  EXPECT_TRUE(id.empty() || id == text_at(job, "/id")) << "a duplicate of " << id << ": " << job;
  id = text_at(job, "/id");
}

void Client::note_state(const Json& job) {
  if (const std::string state = text_at(job, "/state"); is_final(state)) {
    const std::scoped_lock lock{mutex_};
    std::string& ended = known_.at(test_job_of(job)).final_state;
    EXPECT_TRUE(ended.empty() || ended == state) << "it had been " << ended << ": " << job;
    ended = state;
  }
}

}  // namespace tidepool::test::chaos
