#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>

#include "service/net/url.h"
#include "service/pipeline/files/remote.h"
#include "service/remote/access.h"

namespace tidepool::errc {
/// A server cannot be used, and trying again would not help. `about_input` and `about_output` rename it.
inline constexpr ErrorKind remote_refused{"remote_refused"};
}  // namespace tidepool::errc

namespace tidepool::remote {

using net::Url;
using pipeline::Content;

struct Reply {
  long status = 0;
  /// By their names in lower case.
  std::map<std::string, std::string, std::less<>> headers;
  /// Its start, unless a `Sink` took it.
  std::string body;
  /// Where a redirect leads, as a whole URL.
  std::string location;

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
  /// From then on it is not sent, and fails with `remote_unavailable`. This clock runs on while a machine
  /// sleeps.
  std::optional<std::chrono::system_clock::time_point> expiry;
};

/// Makes requests one after another with libcurl, and keeps their connections. It follows no redirect and
/// uses no proxy. Its messages are causes alone, and never quote a URL or a server. Use it on one thread at a
/// time.
class Client {
 public:
  struct Options {
    std::filesystem::path ca_file;
    /// A transfer fails when less than a kibibyte moves in this time.
    std::chrono::milliseconds timeout{};
    /// The same for one with a body, which the server may work on before it answers.
    std::chrono::milliseconds upload_timeout{};
    std::uint32_t retries = 0;
    /// Called on the caller's thread, several times a second, for as long as a call lasts.
    std::function<void()> on_activity;
  };

  explicit Client(Options options) : options_(std::move(options)) {}

  /// One try. A status that may pass, such as 503, is the error `remote_unavailable`; any other is a reply.
  [[nodiscard]] Result<Reply> send(const Url& url, const Request& request, const std::stop_token& stop);

  /// Calls `attempt` again, after longer and longer pauses, while it fails with `remote_unavailable`.
  template <class Attempt>
  [[nodiscard]] auto persist(const std::stop_token& stop, const Attempt& attempt) const {
    auto outcome = attempt();
    for (std::uint32_t failures = 1; !outcome && try_again(outcome.error(), failures, stop); ++failures) {
      outcome = attempt();
    }
    return outcome;
  }

  [[nodiscard]] const Options& options() const { return options_; }
  /// No more retries, and a shorter timeout.
  void hurry(std::chrono::milliseconds timeout);

 private:
  struct FreeMulti {
    void operator()(void* multi) const;
  };

  /// Pauses, or else makes `error` the last word.
  bool try_again(Error& error, std::uint32_t failures, const std::stop_token& stop) const;

  Options options_;
  std::unique_ptr<void, FreeMulti> multi_;
};

/// As `Source::read`.
[[nodiscard]] Result<std::size_t> read_content(const Content& content, Bytes offset, std::span<char> into);

/// For a reply that is not a success. `code` is the server's own word for it, if there is one.
[[nodiscard]] Error refusal(long status, std::string_view code = {});
/// These make a job's error of a cause.
[[nodiscard]] Error about_input(Error cause, const std::filesystem::path& address);
[[nodiscard]] Error about_output(Error cause, const pipeline::ObjectName& name);

}  // namespace tidepool::remote
