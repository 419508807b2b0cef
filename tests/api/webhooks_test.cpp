// The sender is tested here because its receivers are the API's HTTP server.
#include <atomic>
#include <map>

#include <gmock/gmock.h>

#include "service/net/webhooks/sender.h"
#include "service/net/webhooks/signer.h"
#include "service/queue/errors.h"
#include "tests/api/running_server.h"
#include "tests/api/scripted_stream.h"
#include "tests/support/environment.h"
#include "tests/support/service/loopback_port.h"

namespace tidepool::webhooks {
namespace {

using namespace std::chrono_literals;
using test::eventually;
using test::must;
using testing::HasSubstr;
using testing::Not;
using State = jobs::WebhookState;

constexpr jobs::Time start_time{1'700'000'000s};

class MemoryOutbox final : public jobs::Outbox {
 public:
  void add(const std::string& job_id, const std::string& url) {
    const std::scoped_lock lock{mutex_};
    webhooks_[job_id] = {.url = url, .state = State::pending, .next_attempt_at = start_time};
  }

  jobs::Webhook of(const std::string& job_id) {
    const std::scoped_lock lock{mutex_};
    return webhooks_.at(job_id);
  }

  /// Deliveries are returned in the order of their job ids.
  Result<std::vector<jobs::Delivery>> due(jobs::Time now, std::size_t limit) override {
    const std::scoped_lock lock{mutex_};
    ++reads;
    std::vector<jobs::Delivery> found;
    for (const auto& [job_id, webhook] : webhooks_) {
      if (webhook.state == State::pending && *webhook.next_attempt_at <= now && found.size() < limit) {
        found.push_back({job_id, webhook, "event of " + job_id});
      }
    }
    return found;
  }

  Result<> note_attempt(const std::string& job_id, const jobs::Webhook& webhook) override {
    if (full) {
      return fail(errc::store_failed, "the disk is full");
    }
    const std::scoped_lock lock{mutex_};
    webhooks_.at(job_id) = webhook;
    return {};
  }

  std::atomic<bool> full = false;
  std::atomic<int> reads = 0;

 private:
  std::mutex mutex_;
  std::map<std::string, jobs::Webhook> webhooks_;
};

class WebhookSender : public testing::Test {
 protected:
  void start(SenderOptions options = {.timeout = 1h, .poll = 5ms}) {
    sender.reset();
    options.hosts = must(AllowedHosts::parse({receiver.url().substr(7), silent.address(), closed.address()}));
    options.secret = "secret";
    options.clock = [this] { return now.load(); };
    options.on_fault = [this](const Error& /*error*/) { ++faults; };
    sender = must(Sender::start(outbox, std::move(options)));
  }

  jobs::Webhook after(std::uint32_t attempts, const std::string& job_id = "a") {
    EXPECT_TRUE(eventually([&] { return outbox.of(job_id).attempts >= attempts; }));
    return outbox.of(job_id);
  }

  void let_it_poll() {
    const int reads = outbox.reads + 5;
    EXPECT_TRUE(eventually([&] { return outbox.reads > reads; }));
  }

  std::vector<http::ServerRequest> calls() {
    const std::scoped_lock lock{mutex};
    return received;
  }

  http::Response receive(const http::ServerRequest& request) {
    const std::scoped_lock lock{mutex};
    received.push_back(request);
    http::Response response{status, "text/plain", "hush", {{"Location", "/elsewhere"}}};
    if (request.target == "/endless") {
      response.stream = std::make_shared<test::ScriptedStream>();
    }
    return response;
  }

  MemoryOutbox outbox;
  std::atomic<jobs::Time> now = start_time;
  std::atomic<unsigned> status = 200;
  std::atomic<int> faults = 0;
  std::mutex mutex;
  std::vector<http::ServerRequest> received;
  test::RunningServer receiver{[this](const http::ServerRequest& request) {
    return http::Work{http::Executor::immediate, [this, request] { return receive(request); }};
  }};
  test::LoopbackPort silent{test::LoopbackPort::never_answers};
  test::LoopbackPort closed{test::LoopbackPort::refuses};
  std::unique_ptr<Sender> sender;
};

TEST_F(WebhookSender, PostsTheSignedEventWhenWoken) {
  std::string logged;
  start({.poll = 1h, .on_attempt = [&](const jobs::Delivery& delivery) { logged = delivery.webhook.url; }});
  ASSERT_TRUE(eventually([&] { return outbox.reads > 0; }));
  outbox.add("a", receiver.url() + "/hook?key=hush");
  sender->wake();
  EXPECT_EQ(after(1).state, State::delivered);
  sender.reset();
  EXPECT_EQ("http://" + logged, receiver.url());

  ASSERT_EQ(calls().size(), 1U);
  const http::ServerRequest call = calls().front();
  EXPECT_EQ(call.method + ' ' + call.target + ' ' + call.body, "POST /hook?key=hush event of a");
  EXPECT_EQ(call.header("Content-Type"), "application/json");
  std::vector<std::string> lines;
  for (const std::string name : {"webhook-id", "webhook-timestamp", "webhook-signature"}) {
    lines.push_back(name + ": " + call.header(name).value_or(""));
  }
  EXPECT_EQ(lines, must(must(Signer::from_secret("secret")).headers("msg_a", start_time, call.body)));
}

TEST_F(WebhookSender, TriesAgainWhenTheTimeComesEvenAfterARestart) {
  status = 500;
  outbox.add("a", receiver.url() + "/hush");
  start();
  const jobs::Webhook failed = after(1);
  ASSERT_EQ(failed.state, State::pending);
  EXPECT_THAT(failed.last_error, HasSubstr("500"));
  start();
  let_it_poll();
  EXPECT_EQ(calls().size(), 1U);

  status = 204;
  now = *failed.next_attempt_at;
  EXPECT_EQ(after(2).state, State::delivered);
  EXPECT_EQ(outbox.of("a").last_error, "");
  EXPECT_EQ(calls().at(0).header("webhook-id"), calls().at(1).header("webhook-id"));
  EXPECT_NE(calls().at(0).header("webhook-timestamp"), calls().at(1).header("webhook-timestamp"));
}

TEST_F(WebhookSender, FollowsNoRedirect) {
  status = 307;
  outbox.add("a", receiver.url());
  start();
  EXPECT_THAT(after(1).last_error, HasSubstr("307"));
  EXPECT_EQ(calls().size(), 1U);
}

TEST_F(WebhookSender, GivesUpOnAReceiverThatIsGone) {
  status = 410;
  outbox.add("a", receiver.url());
  start();
  EXPECT_EQ(after(1).state, State::failed);
}

TEST_F(WebhookSender, DoesNotCallAHostThatIsNoLongerAllowed) {
  outbox.add("a", receiver.url() + "/hush");
  sender = must(Sender::start(outbox, {}));
  EXPECT_EQ(after(1).state, State::failed);
  EXPECT_THAT(outbox.of("a").last_error, AllOf(HasSubstr("webhook_hosts"), Not(HasSubstr("hush"))));
  EXPECT_TRUE(calls().empty());
}

TEST_F(WebhookSender, AReceiverThatIsDownOrSilentIsTriedLater) {
  outbox.add("down", "http://" + closed.address() + "/hush?hush");
  outbox.add("silent", "http://" + silent.address() + "/hush?hush");
  start({.timeout = 50ms});
  for (const char* job_id : {"down", "silent"}) {
    EXPECT_EQ(after(1, job_id).state, State::pending);
    EXPECT_THAT(outbox.of(job_id).last_error, AllOf(Not(""), Not(HasSubstr("hush"))));
  }
}

TEST_F(WebhookSender, DoesNotReadAReplyToItsEnd) {
  outbox.add("a", receiver.url() + "/endless");
  start();
  EXPECT_EQ(after(1).state, State::delivered);
}

TEST_F(WebhookSender, ASilentReceiverHoldsUpNeitherOthersNorTheEnd) {
  for (int job = 0; job < 200; ++job) {
    outbox.add("a" + std::to_string(job), "http://" + silent.address());
  }
  outbox.add("z", receiver.url());
  start();
  EXPECT_EQ(after(1, "z").state, State::delivered);
  sender.reset();
  EXPECT_EQ(outbox.of("a0").attempts, 0U);
}

TEST_F(WebhookSender, DeliversABacklogWithoutWaitingForAPoll) {
  for (int job = 100; job < 200; ++job) {
    outbox.add(std::to_string(job), receiver.url());
  }
  start({.poll = 1h});
  for (int job = 100; job < 200; ++job) {
    ASSERT_EQ(after(1, std::to_string(job)).state, State::delivered);
  }
  EXPECT_EQ(calls().size(), 100U);
}

TEST_F(WebhookSender, AStoreThatCannotBeWrittenCausesNoRepeats) {
  outbox.full = true;
  outbox.add("a", receiver.url());
  start();
  ASSERT_TRUE(eventually([&] { return faults > 0; }));
  let_it_poll();
  outbox.full = false;
  EXPECT_EQ(after(1).state, State::delivered);
  EXPECT_EQ(calls().size(), 1U);
  EXPECT_EQ(faults, 1);
}

TEST_F(WebhookSender, TakesNoProxyFromTheEnvironment) {
  const test::Variable proxy{"http_proxy", "http://" + closed.address()};
  const test::Variable exceptions{"no_proxy", "name.invalid"};
  outbox.add("a", receiver.url());
  start();
  EXPECT_EQ(after(1).state, State::delivered);
  sender.reset();
}

}  // namespace
}  // namespace tidepool::webhooks
