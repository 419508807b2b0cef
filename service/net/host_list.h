#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "service/net/url.h"

namespace tidepool::net {

/// The hosts that a setting allows requests to. By default there are none. It makes no DNS lookup.
/// Thread-safe.
class HostList {
 public:
  /// A pattern is `HOST` or `*.DOMAIN`, with or without `:PORT`. Without one it allows only the scheme's
  /// usual port. `*.DOMAIN` is each name under the domain, and not the domain itself. Fails with
  /// `invalid_setting`, and a message that names `setting`.
  [[nodiscard]] static Result<HostList> parse(const std::vector<std::string>& patterns,
                                              std::string_view setting);

  [[nodiscard]] bool allows(const Url& url) const;
  [[nodiscard]] bool empty() const { return rules_.empty(); }

 private:
  struct HostRule {
    /// A leading dot matches every name under that domain.
    std::string host;
    std::optional<std::uint16_t> port;
  };

  std::vector<HostRule> rules_;
};

}  // namespace tidepool::net
