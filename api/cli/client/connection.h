#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "service/net/multi.h"

namespace tidepool::cli {

/// `text` as one part of a path or a query.
[[nodiscard]] std::string percent_encoded(std::string_view text);

/// HTTP to one server, which is kept open between requests. It follows no redirect and uses no proxy, so a
/// token goes only where the user said. One thread may use it at a time.
class Connection {
 public:
  struct Options {
    /// With no slash at its end.
    std::string url;
    /// These two may be empty.
    std::string token;
    std::string ca_file;
    /// For each request, as a whole.
    std::chrono::milliseconds timeout{};
  };

  struct Request {
    /// The path and the query.
    std::string target;
    /// With one it is a POST of JSON, and without a GET.
    std::optional<std::string> body;
    /// Whole lines, with no line ends in them.
    std::vector<std::string> headers;
  };

  struct Reply {
    long status = 0;
    std::string body;
  };

  /// It connects only at the first request.
  [[nodiscard]] static Result<Connection> open(Options options);

  /// Any status is a success. It fails with `interrupted` as soon as `stop` is requested.
  [[nodiscard]] Result<Reply> send(const Request& request, const std::stop_token& stop);

  [[nodiscard]] const Options& options() const { return options_; }

 private:
  Connection(Options options, net::Multi multi) : options_(std::move(options)), multi_(std::move(multi)) {}

  Options options_;
  net::Multi multi_;
};

}  // namespace tidepool::cli
