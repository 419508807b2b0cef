#include "service/remote/client.h"

#include <algorithm>
#include <random>

#include <fmt/core.h>

#include "service/common/sleep.h"

namespace tidepool::remote {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

Result<Reply> Client::send(const Url& url, const Request& request, const std::stop_token& stop) {
  if (!multi_) {
    Result<net::Multi> made = net::Multi::create();
    if (!made) {
      return fail(made.error());
    }
    multi_ = std::move(*made);
  }
  const auto patience = request.body != nullptr ? options_.upload_timeout : options_.timeout;
  return transfer(*multi_, url, request, {options_.ca_file, patience, options_.on_activity}, stop);
}

void Client::hurry(std::chrono::milliseconds timeout) {
  options_.timeout = std::min(options_.timeout, timeout);
  options_.upload_timeout = options_.timeout;
  options_.retries = 0;
}

bool Client::try_again(Error& error, std::uint32_t failures, const std::stop_token& stop) const {
  if (!error.is(errc::remote_unavailable)) {
    return false;
  }
  if (failures > options_.retries) {
    error.message += failures > 1 ? fmt::format(" ({} tries)", failures) : "";
    return false;
  }
  // From half a second to eight, less a random part, so that many workers do not come back together.
  const auto longest = 250ms * (1U << std::min(failures, 5U));
  const auto until = Clock::now() + longest - longest * (std::random_device{}() % 100) / 200;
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
