#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "service/net/remote/errors.h"
#include "service/net/transfer.h"
#include "service/pipeline/storage/package.h"

namespace tidepool::remote {

using net::BodySink;
using net::TransferReply;
using net::Url;
using pipeline::Content;

/// Reads the body of a request, or the scratch copy of a reply, as `Source::read` does.
[[nodiscard]] Result<std::size_t> read_content(const Content& content, Bytes offset, std::span<char> into);

/// How long the clients of one process wait for a server that is unavailable, and what ends that wait early.
/// Thread-safe.
struct OutageLimit {
  /// Once the retries are used up, a request is still repeated until it has been failing for this long.
  /// Fewer retries than the setting's default ask for a quick failure, and switch this off.
  std::atomic<std::chrono::milliseconds> time{};
  std::stop_source stop;
};

struct ClientOptions {
  std::filesystem::path ca_file;
  /// A transfer fails when less than a kibibyte moves in this time.
  std::chrono::milliseconds timeout{};
  /// The same for a request with a body, which the server may work on before it answers.
  std::chrono::milliseconds upload_timeout{};
  std::uint32_t retries = 0;
  /// Called on the caller's thread, several times a second, for as long as a call lasts.
  std::function<void()> on_activity;
  /// Copies of the options share it.
  std::shared_ptr<OutageLimit> outage_limit = std::make_shared<OutageLimit>();
  /// Each later pause is twice as long, up to 16 times this.
  std::chrono::milliseconds first_pause{500};
};

/// What has happened to one request so far.
struct Failures {
  std::uint32_t count = 0;
  std::chrono::milliseconds since_first{};
  /// The wait that the last reply asked for with `Retry-After`, or zero.
  std::chrono::milliseconds retry_after{};
};

/// How long to wait before the next try, or nothing if there is to be none. `chance`, from 0 to 1, takes up
/// to half off the pause, so that workers which failed together do not retry together.
[[nodiscard]] std::optional<std::chrono::milliseconds> pause_before_retry(const ClientOptions& options,
                                                                          const Failures& failures,
                                                                          double chance);

/// Makes requests one after another, and repeats them while a server is unavailable. Its messages give only
/// the cause, and never quote a URL or a server's text. Use it on one thread at a time.
class RetryingClient {
 public:
  explicit RetryingClient(ClientOptions options) : options_(std::move(options)) {}

  /// Makes one try. A transient status, such as 503, is the error `remote_unavailable`.
  [[nodiscard]] Result<TransferReply> send(const Url& url, net::TransferRequest request,
                                           const std::stop_token& stop);

  /// Calls `attempt(stop)` again while it fails with `remote_unavailable`, as `pause_before_retry` says. The
  /// stop of the outage limit ends the pauses and the later tries, but not the first try, so that a cancel
  /// does not interrupt a publication that is going well.
  template <class Attempt>
  [[nodiscard]] auto with_retries(const std::stop_token& stop, const Attempt& attempt) const {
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

  [[nodiscard]] const ClientOptions& options() const { return options_; }
  /// Turns retries off, and shortens the timeouts.
  void fail_fast(std::chrono::milliseconds timeout);

 private:
  using Clock = std::chrono::steady_clock;

  /// Pauses and returns true if there is to be another try. Otherwise it completes `error` as the final one.
  bool try_again(Error& error, std::uint32_t failures, Clock::time_point first_failure,
                 const std::stop_token& stop) const;

  ClientOptions options_;
  std::optional<net::TransferLoop> loop_;
  /// The wait that the reply to the last request asked for.
  std::chrono::seconds retry_after_{};
};

}  // namespace tidepool::remote
