#include "service/net/webhooks/sender.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <random>
#include <thread>

#include "service/net/webhooks/caller.h"
#include "service/net/webhooks/signer.h"

namespace tidepool::webhooks {
namespace {

using Steady = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// How many due deliveries are read at once. The long page is read at most once a poll, and finds the
/// deliveries that are queued behind those of a slow receiver.
constexpr std::size_t short_page = 64;
constexpr std::size_t long_page = 4096;
/// No more calls begin while the outbox has failed to store this many outcomes.
constexpr std::size_t most_unsaved = 256;
/// How long a delivery stays reserved after its call's timeout, so that its outcome can be stored.
constexpr std::chrono::seconds time_to_save{5};

/// The waits between attempts. The jitter is the largest share by which one is shortened or lengthened.
constexpr Seconds first_wait{2};
constexpr Seconds longest_wait = std::chrono::hours{4};
constexpr double wait_growth = 3;
constexpr double wait_jitter = 0.2;

class ThreadSender final : public Sender {
 public:
  ThreadSender(jobs::Outbox& outbox, SenderOptions options, Signer signer, std::unique_ptr<Caller> caller)
      : outbox_(outbox),
        options_(std::move(options)),
        signer_(std::move(signer)),
        caller_(std::move(caller)),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

  void wake() override {
    look_again_ = true;
    caller_->interrupt();
  }

 private:
  struct DeliveryAttempt {
    jobs::Delivery delivery;
    /// `HOST:PORT`; empty for a URL that cannot be read.
    std::string receiver;
  };

  void run(const std::stop_token& stop) {
    const std::stop_callback on_stop{stop, [this] { caller_->interrupt(); }};
    Steady::time_point next_poll = Steady::now();
    while (!stop.stop_requested()) {
      const bool woken = look_again_.exchange(false);
      if (Steady::now() >= next_poll) {
        save_again(stop);
        if (begin_due(short_page, stop)) {
          begin_due(long_page, stop);
        }
        next_poll = Steady::now() + options_.poll;
      } else if (woken) {
        begin_due(short_page, stop);
      }
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(next_poll - Steady::now());
      for (const auto& [job_id, outcome] : caller_->advance(std::max(left, {}))) {
        finish(std::move(under_way_.extract(job_id).mapped()), outcome);
      }
    }
  }

  [[nodiscard]] bool has_room() const {
    return under_way_.size() < options_.calls && unsaved_.size() < most_unsaved;
  }

  /// Begins calls for one page of due deliveries. Returns true if the page was full and there is room for
  /// more.
  bool begin_due(std::size_t page, const std::stop_token& stop) {
    if (!has_room()) {
      return false;
    }
    Result<std::vector<jobs::Delivery>> due = outbox_.due(options_.clock(), page);
    if (!due) {
      report(due.error());
      return false;
    }
    const bool was_failing = std::exchange(failing_, failing_ && !unsaved_.empty());
    for (jobs::Delivery& delivery : *due) {
      if (!has_room() || stop.stop_requested()) {
        return false;
      }
      if (under_way_.contains(delivery.job_id) || unsaved_.contains(delivery.job_id)) {
        continue;
      }
      if (const Result<> begun = begin(std::move(delivery)); !begun) {
        // A successful read does not count as recovery while writes still fail, so the fault is not reported
        // again.
        failing_ = failing_ || was_failing;
        report(begun.error());
        return false;
      }
    }
    return due->size() == page;
  }

  /// Leaves the delivery due if its receiver has its share of calls, or another node has it. Fails if the
  /// outbox does.
  Result<> begin(jobs::Delivery delivery) {
    Result<Url> url = Url::parse(delivery.webhook.url, webhook_url);
    DeliveryAttempt attempt{std::move(delivery), url ? url->host_and_port() : ""};
    const auto to_same = [&](const auto& entry) { return entry.second.receiver == attempt.receiver; };
    if (std::cmp_greater_equal(std::ranges::count_if(under_way_, to_same), options_.calls_per_receiver)) {
      return {};
    }
    return outbox_.reserve(attempt.delivery, options_.timeout + time_to_save).map([&](bool reserved) {
      if (reserved) {
        call(std::move(attempt), std::move(url));
      }
    });
  }

  void call(DeliveryAttempt attempt, Result<Url> url) {
    const std::string job_id = attempt.delivery.job_id;
    const std::string& body = attempt.delivery.body;
    const Result<> begun =
        url.and_then([&](const Url& parsed) { return options_.hosts.check(parsed); })
            .and_then([&] { return signer_.headers("msg_" + job_id, options_.clock(), body); })
            .and_then([&](std::vector<std::string> headers) {
              return caller_->begin(job_id, {std::move(*url), std::move(headers), body, options_.timeout});
            });
    if (begun) {
      under_way_.emplace(job_id, std::move(attempt));
    } else {
      finish(std::move(attempt), begun);
    }
  }

  void finish(DeliveryAttempt attempt, const Result<>& outcome) {
    jobs::Delivery& delivery = attempt.delivery;
    delivery.webhook = after_attempt(std::move(delivery.webhook), outcome, options_.clock(),
                                     std::uniform_real_distribution{}(random_));
    if (!save(delivery.job_id, delivery.webhook)) {
      unsaved_.emplace(delivery.job_id, delivery.webhook);
    }
    if (options_.on_attempt) {
      delivery.webhook.url = std::move(attempt.receiver);
      options_.on_attempt(delivery);
    }
    // Another delivery may have been waiting for this call's slot.
    wake();
  }

  bool save(const std::string& job_id, const jobs::Webhook& webhook) {
    const Result<> saved = outbox_.note_attempt(job_id, webhook);
    if (!saved) {
      report(saved.error());
    }
    return saved.has_value();
  }

  void save_again(const std::stop_token& stop) {
    std::erase_if(unsaved_, [&](const auto& entry) {
      return !stop.stop_requested() && save(entry.first, entry.second);
    });
  }

  void report(const Error& error) {
    if (!std::exchange(failing_, true) && options_.on_fault) {
      options_.on_fault(error);
    }
  }

  jobs::Outbox& outbox_;
  const SenderOptions options_;
  const Signer signer_;
  const std::unique_ptr<Caller> caller_;
  std::atomic<bool> look_again_ = false;

  // Only the thread uses these. The maps are by job id.
  std::map<std::string, DeliveryAttempt> under_way_;
  /// Outcomes that the outbox has failed to store. It still lists their deliveries as due, but they are not
  /// called again.
  std::map<std::string, jobs::Webhook> unsaved_;
  bool failing_ = false;
  std::minstd_rand random_{std::random_device{}()};

  std::jthread thread_;
};

}  // namespace

jobs::Webhook after_attempt(jobs::Webhook webhook, const Result<>& outcome, jobs::Time now, double chance) {
  using State = jobs::WebhookState;
  ++webhook.attempts;
  webhook.last_error = outcome ? "" : outcome.error().message;
  webhook.next_attempt_at.reset();
  if (outcome) {
    webhook.state = State::delivered;
  } else if (!outcome.error().retryable || webhook.attempts >= most_attempts) {
    webhook.state = State::failed;
  } else {
    const Seconds wait = std::min(first_wait * std::pow(wait_growth, webhook.attempts - 1), longest_wait);
    webhook.state = State::pending;
    webhook.next_attempt_at =
        now + std::chrono::round<std::chrono::milliseconds>(wait * (1 + wait_jitter * (2 * chance - 1)));
  }
  return webhook;
}

Result<std::unique_ptr<Sender>> Sender::start(jobs::Outbox& outbox, SenderOptions options) {
  return Signer::from_secret(options.secret).and_then([&](Signer signer) {
    return Caller::create().map([&](std::unique_ptr<Caller> caller) -> std::unique_ptr<Sender> {
      return std::make_unique<ThreadSender>(outbox, std::move(options), std::move(signer), std::move(caller));
    });
  });
}

}  // namespace tidepool::webhooks
