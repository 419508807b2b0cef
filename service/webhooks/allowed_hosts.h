#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <tidepool/pool/error.h>

#include "service/webhooks/url.h"

namespace tidepool::webhooks {

/// The hosts that webhooks may be sent to, or inputs read from. By default there are none. Thread-safe.
class AllowedHosts {
 public:
  /// A pattern is `HOST` or `*.DOMAIN`, with or without `:PORT`. Without one it allows only the scheme's
  /// usual port. `*.DOMAIN` is each name under the domain, and not the domain itself. Fails with
  /// `invalid_setting`, and a message that names `setting`.
  [[nodiscard]] static Result<AllowedHosts> parse(const std::vector<std::string>& patterns,
                                                  std::string_view setting = "webhook_hosts");

  [[nodiscard]] bool allows(const Url& url) const;

  /// For a webhook. Fails with `webhook_not_allowed`, or with `invalid_job` for a URL that no list could
  /// allow. The field is
  /// `/webhook`, and the message has at most the URL's host and port. No name is looked up.
  [[nodiscard]] Result<> check(const std::string& url) const;
  [[nodiscard]] Result<> check(const Url& url) const;

  [[nodiscard]] bool empty() const { return rules_.empty(); }

 private:
  struct Rule {
    /// With a dot in front for the names under it.
    std::string host;
    std::optional<std::uint16_t> port;

    [[nodiscard]] bool allows(const Url& url) const;
  };

  std::vector<Rule> rules_;
};

}  // namespace tidepool::webhooks
