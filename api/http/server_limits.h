#pragma once

#include <chrono>
#include <cstddef>

#include <tidepool/pool/bytes.h>

namespace tidepool::http {

struct ServerLimits {
  Bytes body = mib(1);
  Bytes headers = kib(16);
  /// For a connection to bring the headers of its next request, for the body to follow, and for a reply or a
  /// part of a stream to be taken.
  std::chrono::milliseconds timeout = std::chrono::seconds{30};
  /// At the limit, a new client takes the place of the connection that has waited longest for a request, if
  /// that is for `idle_grace` or more. Otherwise it is refused with `too_many_connections`.
  std::size_t connections = 512;
  std::chrono::milliseconds idle_grace = std::chrono::seconds{1};
  /// Replies with a feed; more are refused with `too_many_streams`. At most half of `connections` counts.
  std::size_t streams = 128;
  std::size_t store_threads = 8;
  std::size_t cancel_threads = 8;
  /// Also the most worker processes that probe at once.
  std::size_t worker_threads = 4;
  /// Requests that wait for a thread of the worker lane, and as many for the cancel lane. More are refused
  /// with `server_busy`. At least 1.
  std::size_t backlog = 128;
};

/// Connections beyond the limit that stay open until their clients have read the refusal.
inline constexpr std::size_t refused_connections = 32;

/// `limits`, lowered until they leave the rest of the process a share of `open_files`.
[[nodiscard]] ServerLimits within_open_files(ServerLimits limits, std::size_t open_files);

/// Raises the process's soft `RLIMIT_NOFILE` as far as `limits` need and the hard one allows, and returns it.
[[nodiscard]] std::size_t claim_open_files(const ServerLimits& limits);

}  // namespace tidepool::http
