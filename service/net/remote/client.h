#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "service/net/remote/transfer.h"

namespace tidepool::remote {

/// How long the clients of one process wait for a server that is unavailable, and what ends that wait early.
/// Thread-safe.
struct OutageLimit {
  /// As `RetryPolicy::outage_limit`.
  std::atomic<std::chrono::milliseconds> time{};
  std::stop_source stop;
};

/// Makes requests one after another with libcurl, and keeps their connections. It follows no redirect and
/// uses no proxy. Its messages are causes alone, and never quote a URL or a server. Use it on one thread at a
/// time.
class Client {
 public:
  struct Options {
    std::filesystem::path ca_file;
    /// A transfer fails when less than a kibibyte moves in this time.
    std::chrono::milliseconds timeout{};
    /// The same for one with a body, which the server may work on before it answers.
    std::chrono::milliseconds upload_timeout{};
    std::uint32_t retries = 0;
    /// Called on the caller's thread, several times a second, for as long as a call lasts.
    std::function<void()> on_activity;
    /// Copies of the options share it.
    std::shared_ptr<OutageLimit> outage_limit = std::make_shared<OutageLimit>();
    std::chrono::milliseconds first_pause{500};
  };

  explicit Client(Options options) : options_(std::move(options)) {}

  /// One try, as `transfer`. A status that may pass, such as 503, is the error `remote_unavailable`.
  [[nodiscard]] Result<Reply> send(const Url& url, const Request& request, const std::stop_token& stop);

  /// Calls `attempt(stop)` again while it fails with `remote_unavailable`, as `pause_before_retry` says. The
  /// stop of the outage limit ends the pauses and the later tries, but not the first try, so that a cancel
  /// does not interrupt a publication that is going well.
  template <class Attempt>
  [[nodiscard]] auto persist(const std::stop_token& stop, const Attempt& attempt) const {
    auto outcome = attempt(stop);
    if (outcome) {
      return outcome;
    }
    std::stop_source either;
    const auto pass_on = [&] { either.request_stop(); };
    const std::stop_callback from_caller{stop, pass_on};
    const std::stop_callback from_limit{options_.outage_limit->stop.get_token(), pass_on};
    const Clock::time_point first_failure = Clock::now();
    for (std::uint32_t failures = 1;
         !outcome && try_again(outcome.error(), failures, first_failure, either.get_token()); ++failures) {
      outcome = attempt(either.get_token());
    }
    return outcome;
  }

  [[nodiscard]] const Options& options() const { return options_; }
  /// No more retries, and a shorter timeout.
  void hurry(std::chrono::milliseconds timeout);

 private:
  using Clock = std::chrono::steady_clock;

  /// Pauses, or else makes `error` the last word.
  bool try_again(Error& error, std::uint32_t failures, Clock::time_point first_failure,
                 const std::stop_token& stop) const;

  Options options_;
  std::optional<net::Multi> multi_;
  /// The wait that the reply to the last request asked for.
  std::chrono::seconds retry_after_{};
};

}  // namespace tidepool::remote
