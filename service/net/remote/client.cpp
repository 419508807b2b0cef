#include "service/net/remote/client.h"

#include <algorithm>
#include <random>

#include <fmt/format.h>
#include <unistd.h>

#include "service/common/sleep.h"

namespace tidepool::remote {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

/// The default of the setting `remote_retries`.
constexpr std::uint32_t default_retries = 4;
constexpr std::uint32_t most_doublings = 4;
/// A longer wait is honoured only within an outage limit. The default retries thus end within the five
/// minutes that a probe has.
constexpr std::chrono::seconds longest_retry_after{60};

bool is_transient(long status) { return status == 408 || status == 429 || (status >= 500 && status != 501); }

tl::unexpected<Error> failure_of(CURLcode code) {
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
      return fail(errc::remote_refused,
                  "the server's certificate is not trusted, has expired or is for another name; a private "
                  "authority goes in the setting remote_ca_file");
    case CURLE_SSL_CACERT_BADFILE:
      return fail(errc::remote_refused,
                  "the trusted certificates cannot be loaded; see the setting remote_ca_file");
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
      return fail(errc::remote_refused, "the server's reply is not HTTP");
    case CURLE_PARTIAL_FILE:
      return fail(errc::remote_unavailable, "the connection was cut");
    case CURLE_OUT_OF_MEMORY:
      return fail(errc::out_of_memory, "an allocation was refused");
    default:
      return fail(errc::remote_unavailable, net::cause_of(code));
  }
}

Result<TransferReply> unless_failed(TransferReply reply) {
  if (reply.overflow == TransferReply::Overflow::headers) {
    return fail(errc::remote_refused, "the headers of the server's reply are too long");
  }
  // An error status counts even if the transfer then failed: a server that refuses an upload may hang up
  // early.
  if (reply.code != CURLE_OK && reply.overflow == TransferReply::Overflow::none && reply.status < 300) {
    return failure_of(reply.code);
  }
  return reply;
}

}  // namespace

Result<std::size_t> read_content(const Content& content, Bytes offset, std::span<char> into) {
  const std::size_t due = std::min<std::uint64_t>(into.size(), (content.size() - offset).count());
  if (due == 0 || content.file == nullptr) {
    return due == 0 ? 0 : content.text.copy(into.data(), due, offset.count());
  }
  const ssize_t got = TEMP_FAILURE_RETRY(
      ::pread(content.file->get(), into.data(), due, static_cast<off_t>((content.offset + offset).count())));
  if (got <= 0) {
    return fail(errc::remote_refused, "its copy in the scratch folder cannot be read: " +
                                          std::generic_category().message(got < 0 ? errno : EIO));
  }
  return static_cast<std::size_t>(got);
}

std::optional<milliseconds> pause_before_retry(const ClientOptions& options, const Failures& failures,
                                               double chance) {
  const milliseconds backoff = options.first_pause * (1U << std::min(failures.count - 1, most_doublings));
  const milliseconds pause =
      std::max(std::chrono::round<milliseconds>(backoff * (1 - chance / 2)), failures.retry_after);
  if (failures.count <= options.retries && failures.retry_after <= longest_retry_after) {
    return pause;
  }
  const milliseconds outage_limit = options.outage_limit->time;
  if (options.retries < default_retries || failures.since_first >= outage_limit) {
    return std::nullopt;
  }
  // A server that asks for more time than is left gets a last try at the limit, since it may be back by then.
  return std::min(pause, outage_limit - failures.since_first);
}

Result<TransferReply> RetryingClient::send(const Url& url, net::TransferRequest request,
                                           const std::stop_token& stop) {
  if (!loop_) {
    Result<net::TransferLoop> made = net::TransferLoop::create();
    if (!made) {
      return fail(made.error());
    }
    loop_ = std::move(*made);
  }
  const auto timeout = request.body ? options_.upload_timeout : options_.timeout;
  Clock::time_point progress_at = Clock::now();
  Bytes moved_then;
  const auto check_progress = [&](Bytes moved) -> Result<> {
    options_.on_activity();
    if (moved >= moved_then + kib(1)) {
      moved_then = moved;
      progress_at = Clock::now();
    } else if (Clock::now() - progress_at > timeout) {
      return fail(errc::remote_unavailable, fmt::format("the server was silent, or nearly, for {:g} s",
                                                        std::chrono::duration<double>{timeout}.count()));
    }
    return {};
  };
  request.ca_file = options_.ca_file;
  Result<TransferReply> reply =
      loop_->run(url, std::move(request), stop, check_progress).and_then(unless_failed);
  retry_after_ = reply ? reply->retry_after : 0s;
  if (reply && is_transient(reply->status)) {
    return fail(errc::remote_unavailable, fmt::format("the server answered {}", reply->status));
  }
  return reply;
}

void RetryingClient::fail_fast(std::chrono::milliseconds timeout) {
  options_.timeout = std::min(options_.timeout, timeout);
  options_.upload_timeout = options_.timeout;
  options_.retries = 0;
}

bool RetryingClient::try_again(Error& error, std::uint32_t failures, Clock::time_point first_failure,
                               const std::stop_token& stop) const {
  if (!error.is(errc::remote_unavailable)) {
    return false;
  }
  std::random_device random;
  const auto pause = pause_before_retry(
      options_, {failures, std::chrono::floor<milliseconds>(Clock::now() - first_failure), retry_after_},
      std::uniform_real_distribution{}(random));
  if (!pause) {
    // The requests that clean up after this failure do not each wait for the whole limit again.
    options_.outage_limit->time = 0ms;
    error.message +=
        retry_after_ > 0s ? fmt::format(" and asked for a wait of {} s", retry_after_.count()) : "";
    error.message += failures > 1 ? fmt::format(" ({} tries)", failures) : "";
    return false;
  }
  const Clock::time_point until = Clock::now() + *pause;
  while (Clock::now() < until && !stop.stop_requested()) {
    options_.on_activity();
    sleep_unless_stopped(net::TransferLoop::tick, stop);
  }
  if (stop.stop_requested()) {
    error = fail(errc::cancelled, "cancelled").value();
  }
  return !stop.stop_requested();
}

}  // namespace tidepool::remote
