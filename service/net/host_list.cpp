#include "service/net/host_list.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/common/errors.h"

namespace tidepool::net {
namespace {

bool is_ip_address(const std::string& host) {
  return host.starts_with('[') || host.find_first_not_of("0123456789.") == std::string::npos;
}

}  // namespace

Result<HostList> HostList::parse(const std::vector<std::string>& patterns, std::string_view setting) {
  HostList hosts;
  for (const std::string& pattern : patterns) {
    const bool wild = pattern.starts_with("*.");
    const std::string authority = pattern.substr(wild ? 2 : 0);
    // The pattern is parsed as a URL, so that both normalise a host in the same way.
    const Result<Url> url = Url::parse("http://" + authority, {"the host", ""});
    // The message does not quote the pattern, since a URL that was pasted whole may hold a secret.
    if (authority.find_first_of("/?#@") != std::string::npos) {
      return fail(errc::invalid_setting,
                  fmt::format("{} takes hosts, not URLs: give HOST, HOST:PORT or *.DOMAIN", setting));
    }
    if (!url || authority.ends_with(':') || (wild && is_ip_address(url->host()))) {
      return fail(errc::invalid_setting,
                  fmt::format("'{}' in {} is not HOST, HOST:PORT or *.DOMAIN", pattern, setting));
    }
    const bool has_port = !authority.ends_with(']') && authority.find(':') != std::string::npos;
    hosts.rules_.push_back(
        {(wild ? "." : "") + url->host(), has_port ? std::optional{url->port()} : std::nullopt});
  }
  return hosts;
}

bool HostList::allows(const Url& url) const {
  return std::ranges::any_of(rules_, [&](const HostRule& rule) {
    return (rule.host.starts_with('.') ? url.host().ends_with(rule.host) : url.host() == rule.host) &&
           (rule.port ? url.port() == *rule.port : url.has_default_port());
  });
}

}  // namespace tidepool::net
