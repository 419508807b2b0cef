#include "service/net/remote/client.h"

#include <algorithm>
#include <random>

#include <fmt/format.h>

#include "service/common/sleep.h"
#include "service/net/remote/retry.h"

namespace tidepool::remote {
namespace {

using namespace std::chrono_literals;

bool may_pass(long status) { return status == 408 || status == 429 || (status >= 500 && status != 501); }

}  // namespace

Result<Reply> Client::send(const Url& url, const Request& request, const std::stop_token& stop) {
  if (!multi_) {
    Result<net::Multi> made = net::Multi::create();
    if (!made) {
      return fail(made.error());
    }
    multi_ = std::move(*made);
  }
  const auto patience = request.body != nullptr ? options_.upload_timeout : options_.timeout;
  Result<Reply> reply =
      transfer(*multi_, url, request, {options_.ca_file, patience, options_.on_activity}, stop);
  retry_after_ = reply ? reply->retry_after : 0s;
  if (reply && may_pass(reply->status)) {
    return fail(errc::remote_unavailable, fmt::format("the server answered {}", reply->status));
  }
  return reply;
}

void Client::hurry(std::chrono::milliseconds timeout) {
  options_.timeout = std::min(options_.timeout, timeout);
  options_.upload_timeout = options_.timeout;
  options_.retries = 0;
}

bool Client::try_again(Error& error, std::uint32_t failures, Clock::time_point first_failure,
                       const std::stop_token& stop) const {
  if (!error.is(errc::remote_unavailable)) {
    return false;
  }
  std::random_device random;
  const auto pause = pause_before_retry(
      {options_.retries, options_.outage_limit->time, options_.first_pause},
      {failures, std::chrono::floor<std::chrono::milliseconds>(Clock::now() - first_failure), retry_after_},
      std::uniform_real_distribution{}(random));
  if (!pause) {
    // The requests that clear up after this failure do not each wait for the whole limit again.
    options_.outage_limit->time = 0ms;
    error.message +=
        retry_after_ > 0s ? fmt::format(" and asked for a wait of {} s", retry_after_.count()) : "";
    error.message += failures > 1 ? fmt::format(" ({} tries)", failures) : "";
    return false;
  }
  const Clock::time_point until = Clock::now() + *pause;
  while (Clock::now() < until && !stop.stop_requested()) {
    options_.on_activity();
    sleep_unless_stopped(activity_interval, stop);
  }
  if (stop.stop_requested()) {
    error = stopped();
  }
  return !stop.stop_requested();
}

}  // namespace tidepool::remote
