#include "tests/chaos/client.h"

#include <algorithm>

#include <fmt/format.h>

namespace tidepool::test::chaos {
namespace {

std::string headers_for(const Order& order) {
  return fmt::format("Content-Type: application/json\r\nIdempotency-Key: order-{}\r\n", order.number);
}

/// A blow that hits a probe is taken for the fault of the input.
bool worth_retrying(const Json& problem) {
  return text_at(problem, "/retryable") == "true" || text_at(problem, "/code") == "probe_failed";
}

}  // namespace

bool is_final(const std::string& state) {
  return state == "succeeded" || state == "failed" || state == "cancelled";
}

std::size_t order_of(const Json& job) { return order_writing(text_at(job, "/request/outputs/0/path")); }

void Client::set_url(std::string url) {
  const std::scoped_lock lock{mutex_};
  url_ = std::move(url);
}

void Client::submit(const Order& order, const std::stop_token& stop) {
  for (; !stop.stop_requested(); ++retries_) {
    if (const std::optional<Reply> reply = ask("POST", "/v1/jobs", order.json(), headers_for(order))) {
      if (reply->status == 201) {
        ASSERT_EQ(order_of(reply->json()), order.number);
        note_id(reply->json());
        return;
      }
      ASSERT_TRUE(worth_retrying(reply->json())) << order.json() << " was refused: " << reply->body;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
  }
}

void Client::submit_and_hang_up(const Order& order) {
  if (std::optional<HttpClient> connection = connect()) {
    const std::string body = order.json();
    connection->send(
        fmt::format("POST /v1/jobs HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {}\r\n{}\r\n{}",
                    body.size(), headers_for(order), body));
  }
}

void Client::cancel(std::size_t order) {
  const std::scoped_lock lock{mutex_};
  told_[order].asked_to_cancel = true;
  cancels_.push_back(std::async(std::launch::async, [this, id = told_[order].id] {
    const std::optional<Reply> reply = ask("POST", "/v1/jobs/" + id + "/cancel");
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
  const std::vector<Told> before = told_;
  lock.unlock();
  const std::optional<Reply> reply = ask("GET", "/v1/jobs?limit=1000" + query);
  if (!reply || reply->status != 200) {
    return std::nullopt;
  }
  wire::json::array jobs = reply->json().at("jobs").as_array();
  for (const Json& job : jobs) {
    note_id(job);
    note_state(job);
    const std::string& ended = before.at(order_of(job)).final_state;
    EXPECT_TRUE(ended.empty() || ended == text_at(job, "/state")) << "it had been " << ended << ": " << job;
  }
  if (query.empty()) {
    EXPECT_GE(std::ssize(jobs),
              std::ranges::count_if(before, [](const Told& told) { return !told.id.empty(); }))
        << "an accepted job is lost";
  }
  return jobs;
}

void Client::settle() {
  std::unique_lock lock{mutex_};
  std::vector<std::future<void>> cancels = std::exchange(cancels_, {});
  lock.unlock();
  std::ranges::for_each(cancels, &std::future<void>::get);
}

bool Client::asked_to_cancel(std::size_t order) const {
  const std::scoped_lock lock{mutex_};
  return told_[order].asked_to_cancel;
}

std::size_t Client::ended() const {
  const std::scoped_lock lock{mutex_};
  return std::ranges::count_if(told_, [](const Told& told) { return !told.final_state.empty(); });
}

std::optional<HttpClient> Client::connect() const {
  const std::scoped_lock lock{mutex_};
  try {
    return url_.empty() ? std::nullopt : std::optional{HttpClient{url_}};
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

std::optional<Reply> Client::ask(const std::string& method, const std::string& target,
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
  std::string& id = told_.at(order_of(job)).id;
  EXPECT_TRUE(id.empty() || id == text_at(job, "/id")) << "a duplicate of " << id << ": " << job;
  id = text_at(job, "/id");
}

void Client::note_state(const Json& job) {
  if (const std::string state = text_at(job, "/state"); is_final(state)) {
    const std::scoped_lock lock{mutex_};
    std::string& ended = told_.at(order_of(job)).final_state;
    EXPECT_TRUE(ended.empty() || ended == state) << "it had been " << ended << ": " << job;
    ended = state;
  }
}

}  // namespace tidepool::test::chaos
