#include "service/net/webhooks/allowed_hosts.h"

#include <fmt/format.h>

#include "service/queue/errors.h"

namespace tidepool::webhooks {

Result<AllowedHosts> AllowedHosts::parse(const std::vector<std::string>& patterns) {
  return net::HostList::parse(patterns, "webhook_hosts").map([](net::HostList hosts) {
    AllowedHosts allowed;
    allowed.hosts_ = std::move(hosts);
    return allowed;
  });
}

Result<> AllowedHosts::check(const std::string& url) const {
  return Url::parse(url, webhook_url).and_then([this](const Url& parsed) { return check(parsed); });
}

Result<> AllowedHosts::check(const Url& url) const {
  if (hosts_.allows(url)) {
    return {};
  }
  return fail(
      errc::webhook_not_allowed,
      fmt::format("webhooks may not go to '{}': it is not in the service's webhook_hosts", url.authority()),
      webhook_url.field);
}

}  // namespace tidepool::webhooks
