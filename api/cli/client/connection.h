#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "service/net/transfer.h"

namespace tidepool::cli {

/// An HTTP connection to one service, which is kept open between requests. It follows no redirect and uses no
/// proxy, so a token goes only where the user said. One thread may use it at a time.
class ServiceConnection {
 public:
  struct ConnectionOptions {
    /// With no slash at its end.
    std::string url;
    /// These two may be empty.
    std::string token;
    std::string ca_file;
    /// For each request, as a whole.
    std::chrono::milliseconds timeout{};
  };

  struct ServiceRequest {
    /// The path and the query.
    std::string target;
    /// With a body the request is a POST of JSON. Without one it is a GET.
    std::optional<std::string> body;
    /// Whole lines, with no line ends in them.
    std::vector<std::string> headers;
  };

  /// It connects only at the first request.
  [[nodiscard]] static Result<ServiceConnection> open(ConnectionOptions options);

  /// Any status is a success. It fails with `interrupted` as soon as `stop` is requested.
  [[nodiscard]] Result<net::TransferReply> send(const ServiceRequest& request, const std::stop_token& stop);

  [[nodiscard]] const ConnectionOptions& options() const { return options_; }

 private:
  ServiceConnection(ConnectionOptions options, net::TransferLoop loop)
      : options_(std::move(options)), loop_(std::move(loop)) {}

  ConnectionOptions options_;
  net::TransferLoop loop_;
};

}  // namespace tidepool::cli
