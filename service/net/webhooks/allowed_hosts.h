#pragma once

#include <string>
#include <vector>

#include "service/net/host_list.h"

namespace tidepool::webhooks {

using net::Url;

/// The rules for a job's `webhook` URL.
inline constexpr Url::Use webhook_url{.subject = "the webhook's URL",
                                      .field = "/webhook",
                                      .advice_on_login = "; the signature tells the receiver who calls"};

/// The hosts that webhooks may be sent to. By default there are none. Thread-safe.
class AllowedHosts {
 public:
  /// As `net::HostList::parse`, for the setting `webhook_hosts`.
  [[nodiscard]] static Result<AllowedHosts> parse(const std::vector<std::string>& patterns);

  /// Fails with `webhook_not_allowed`, or with `invalid_job` for a URL that no list could allow. The field is
  /// `/webhook`, and the message has at most the URL's host and port. No DNS lookup is made.
  [[nodiscard]] Result<> check(const std::string& url) const;
  [[nodiscard]] Result<> check(const Url& url) const;

  [[nodiscard]] bool empty() const { return hosts_.empty(); }

 private:
  net::HostList hosts_;
};

}  // namespace tidepool::webhooks
