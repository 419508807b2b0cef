#include "service/net/remote/retry.h"

#include <algorithm>

namespace tidepool::remote {
namespace {

using std::chrono::milliseconds;

/// The default of the setting `remote_retries`.
constexpr std::uint32_t default_retries = 4;
constexpr std::uint32_t most_doublings = 4;
/// A longer wait is honoured only within an outage limit. The default retries thus end within the five
/// minutes that a probe has.
constexpr std::chrono::seconds longest_retry_after{60};

}  // namespace

std::optional<milliseconds> pause_before_retry(const RetryPolicy& policy, const Failures& failures,
                                               double chance) {
  const milliseconds backoff = policy.first_pause * (1U << std::min(failures.count - 1, most_doublings));
  const milliseconds pause =
      std::max(std::chrono::round<milliseconds>(backoff * (1 - chance / 2)), failures.retry_after);
  if (failures.count <= policy.retries && failures.retry_after <= longest_retry_after) {
    return pause;
  }
  if (policy.retries < default_retries || failures.since_first >= policy.outage_limit) {
    return std::nullopt;
  }
  // A server that asks for more time than is left gets a last try at the limit, since it may be back by then.
  return std::min(pause, policy.outage_limit - failures.since_first);
}

}  // namespace tidepool::remote
