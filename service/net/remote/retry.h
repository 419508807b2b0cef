#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace tidepool::remote {

/// How long a request is repeated while its server is unavailable.
struct RetryPolicy {
  /// The setting `remote_retries`.
  std::uint32_t retries = 0;
  /// Once the retries are used up, the request is still repeated until it has been failing for this long.
  /// Fewer retries than the setting's default ask for a quick failure, and switch this off.
  std::chrono::milliseconds outage_limit{};
  /// Each later pause is twice as long, up to 16 times this.
  std::chrono::milliseconds first_pause{};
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
[[nodiscard]] std::optional<std::chrono::milliseconds> pause_before_retry(const RetryPolicy& policy,
                                                                          const Failures& failures,
                                                                          double chance);

}  // namespace tidepool::remote
