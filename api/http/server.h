#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include <tidepool/pool/bytes.h>
#include <tidepool/pool/error.h>

#include "api/http/message.h"

namespace tidepool::http {

struct ServerLimits {
  Bytes body = mib(1);
  Bytes headers = kib(16);
  /// The time allowed for each of these: receiving a request's headers, receiving its body, and sending a
  /// reply or one chunk of a stream. A file may take any time, but may not stand still for this long.
  std::chrono::milliseconds timeout = std::chrono::seconds{30};
  /// At this limit, a new client replaces the connection that has been idle longest, if it has been idle for
  /// `idle_grace` or more. Otherwise the client is refused with `too_many_connections`.
  std::size_t connections = 512;
  std::chrono::milliseconds idle_grace = std::chrono::seconds{1};
  /// The most streamed replies at once, capped at half of `connections`. More are refused with
  /// `too_many_streams`.
  std::size_t streams = 128;
  /// The most files that are being received, and being sent, capped at a quarter and a half of `connections`.
  /// More are refused with `too_many_transfers`. They are counted apart, so that viewers cannot keep uploads
  /// out.
  std::size_t uploads = 64;
  std::size_t downloads = 256;
  std::size_t store_threads = 8;
  /// Few, so that lists cannot take all processors, or all connections to the store.
  std::size_t list_threads = 2;
  std::size_t cancel_threads = 8;
  /// This also limits how many worker processes probe inputs at once.
  std::size_t worker_threads = 4;
  std::size_t file_threads = 8;
  std::size_t file_change_threads = 4;
  /// The most requests that may be queued for each of the list, cancel, worker and file change executors.
  /// More are refused with `server_busy`. It must be at least 1.
  std::size_t backlog = 128;
  /// The total size of the lists that are being sent. At the limit, connections whose clients have read
  /// nothing for `idle_grace` are closed to make room. If that is not enough, the new list is refused with
  /// `server_busy`.
  Bytes unsent_lists = mib(64);
};

/// How many connections over the limit may stay open while their clients read the refusal.
inline constexpr std::size_t refused_connections = 32;

/// Lowers `limits` so that the rest of the process keeps a share of `open_files`.
[[nodiscard]] ServerLimits within_open_files(ServerLimits limits, std::size_t open_files);

/// Which addresses a server may listen on. Use `anywhere` only if the router requires a token.
enum class ListenScope { loopback, anywhere };

/// An HTTP/1.1 server with one I/O thread. It knows nothing about jobs.
class Server {
 public:
  /// `address` is `HOST:PORT`, where the host is an IP address or `localhost`, and port 0 picks a free port.
  /// The call may raise the process's limit on open files.
  [[nodiscard]] static Result<Server> listen(std::string_view address, const ServerLimits& limits = {},
                                             ListenScope scope = ListenScope::loopback);

  Server(Server&& other) noexcept;
  Server& operator=(Server&&) = delete;
  ~Server();

  /// `http://HOST:PORT`, with the port that was actually bound.
  [[nodiscard]] std::string url() const;
  /// The limits in effect. They are lower than those given if the process may not open enough files.
  [[nodiscard]] const ServerLimits& limits() const;

  /// Serves on the calling thread. Once `stop` is requested, it accepts no more connections, ends the
  /// streams, answers the requests that it has already read, and returns. Call it only once.
  void run(Router router, const std::stop_token& stop);

 private:
  class Listener;
  explicit Server(std::unique_ptr<Listener> listener);

  std::unique_ptr<Listener> listener_;
};

}  // namespace tidepool::http
