#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include <tidepool/pool/error.h>

#include "api/http/message.h"
#include "api/http/server_limits.h"

namespace tidepool::http {

/// The addresses that a server may listen on. `anywhere` is for one whose router asks for a token.
enum class Reach { loopback, anywhere };

/// HTTP/1.1 on one I/O thread. It knows nothing of jobs.
class Server {
 public:
  /// `address` is `HOST:PORT`, where the host is an IP address or `localhost`, and port 0 takes any free one.
  /// It may raise the process's limit on open files.
  [[nodiscard]] static Result<Server> listen(std::string_view address, const ServerLimits& limits = {},
                                             Reach reach = Reach::loopback);

  Server(Server&& other) noexcept;
  Server& operator=(Server&&) = delete;
  ~Server();

  /// `http://HOST:PORT`, with the port that was taken.
  [[nodiscard]] std::string url() const;
  /// The limits that hold: those that were given, or less where the process may open too few files.
  [[nodiscard]] const ServerLimits& limits() const;

  /// Serves on the calling thread. After `stop` it accepts nothing more, ends the streams, answers the
  /// requests that it has read, and returns. Call it once.
  void run(Router router, const std::stop_token& stop);

 private:
  class Listener;
  explicit Server(std::unique_ptr<Listener> listener);

  std::unique_ptr<Listener> listener_;
};

}  // namespace tidepool::http
