#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include <tidepool/pool/error.h>

#include "api/http/message.h"
#include "api/http/server_limits.h"

namespace tidepool::http {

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
