#pragma once

#include "service/net/host_list.h"
#include "service/net/remote/access.h"
#include "service/pipeline/spec/location.h"

namespace tidepool::remote {

using net::Url;
using pipeline::Location;
using pipeline::ObjectName;

/// Decides which URLs the settings allow. It makes no DNS lookup, and its messages hold no more of a URL than
/// the host and the port. Thread-safe.
class AllowList {
 public:
  /// Checks all of `access`. Fails with `invalid_setting`, and the setting's name as the field.
  [[nodiscard]] static Result<AllowList> open(const AccessSettings& access);

  /// These fail with `remote_not_allowed`, or with `invalid_job` for a URL that no list could allow.
  [[nodiscard]] Result<> check(const Job& job) const;
  [[nodiscard]] Result<Url> web_input(const std::string& url) const;
  [[nodiscard]] Result<> check_input(const ObjectName& name) const;
  [[nodiscard]] Result<> check_output(const ObjectName& name, std::size_t index = 0) const;

 private:
  AllowList() = default;

  net::HostList hosts_;
  /// Each is the start of `BUCKET/KEY`, up to a slash.
  std::vector<std::string> input_folders_;
  std::vector<std::string> output_folders_;
};

}  // namespace tidepool::remote
