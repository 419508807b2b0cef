#pragma once

#include <chrono>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include <tidepool/pool/error.h>

#include "api/http/message.h"

namespace tidepool::http {

struct ServerLimits {
  Bytes body = mib(1);
  Bytes headers = kib(16);
  /// For a whole request to arrive, for a reply to be taken, and for a connection to stay idle.
  std::chrono::milliseconds timeout = std::chrono::seconds{30};
  /// Further clients wait in the kernel's backlog.
  std::size_t connections = 512;
  std::size_t store_threads = 8;
  /// Also the most worker processes that probe at once.
  std::size_t worker_threads = 4;
};

/// HTTP/1.1 on one I/O thread. It knows nothing of jobs.
class Server {
 public:
  /// `address` is `HOST:PORT`, where port 0 takes any free one. The host must be a loopback address or
  /// `localhost`, since the API has no authentication.
  [[nodiscard]] static Result<Server> listen(std::string_view address, const ServerLimits& limits = {});

  Server(Server&& other) noexcept;
  Server& operator=(Server&&) = delete;
  ~Server();

  /// `http://HOST:PORT`, with the port that was taken.
  [[nodiscard]] std::string url() const;

  /// Serves on the calling thread. After `stop` it accepts nothing more, answers the requests whose work has
  /// begun, and returns. Call it once.
  void run(Router router, const std::stop_token& stop);

 private:
  class Listener;
  explicit Server(std::unique_ptr<Listener> listener);

  std::unique_ptr<Listener> listener_;
};

}  // namespace tidepool::http
