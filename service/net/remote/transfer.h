#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>

#include "service/net/multi.h"
#include "service/net/remote/content.h"
#include "service/net/remote/errors.h"
#include "service/net/url.h"

namespace tidepool::remote {

using net::Url;

struct Reply {
  long status = 0;
  /// By their names in lower case.
  std::map<std::string, std::string, std::less<>> headers;
  /// Its start, unless a `Sink` took it.
  std::string body;
  /// Where a redirect leads, as a whole URL.
  std::string location;
  /// What its `Retry-After` asks for, in either form. Zero if it has none.
  std::chrono::seconds retry_after{};

  [[nodiscard]] bool succeeded() const { return status >= 200 && status < 300; }
  /// Empty if there is none.
  [[nodiscard]] std::string header(std::string_view name) const;
};

/// Takes the body of a successful reply as it arrives. An error ends the transfer, and is its result.
class Sink {
 public:
  virtual ~Sink() = default;

  [[nodiscard]] virtual Result<> begin(const Reply& head) = 0;
  [[nodiscard]] virtual Result<> take(std::string_view data) = 0;
};

struct Request {
  std::string method = "GET";
  /// Whole lines.
  std::vector<std::string> headers;
  std::optional<Url::Login> login;
  /// These two must outlive the call.
  const Content* body = nullptr;
  Sink* sink = nullptr;
  /// The rest of a body that is longer is not waited for.
  Bytes most_kept = kib(64);
};

/// The longest time between two calls of `on_activity`.
inline constexpr std::chrono::milliseconds activity_interval{50};

struct TransferTerms {
  /// Empty for the system's authorities.
  std::filesystem::path ca_file;
  /// It fails when less than a kibibyte moves in this time.
  std::chrono::milliseconds patience{};
  std::function<void()> on_activity;
};

/// Makes one request, and blocks until it has ended. `multi` must have no other. Every status is a reply.
[[nodiscard]] Result<Reply> transfer(const net::Multi& multi, const Url& url, const Request& request,
                                     const TransferTerms& terms, const std::stop_token& stop);

}  // namespace tidepool::remote
