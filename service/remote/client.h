#pragma once

#include <functional>
#include <optional>

#include "service/remote/transfer.h"

namespace tidepool::remote {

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

  /// One try, as `transfer`.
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
  /// Pauses, or else makes `error` the last word.
  bool try_again(Error& error, std::uint32_t failures, const std::stop_token& stop) const;

  Options options_;
  std::optional<net::Multi> multi_;
};

}  // namespace tidepool::remote
