#pragma once

#include "service/net/host_list.h"
#include "service/net/remote/access.h"
#include "service/pipeline/storage/address.h"

namespace tidepool::remote {

using net::Url;
using pipeline::ObjectName;

/// Says which addresses the settings allow. It looks up no name, and its messages hold no more of a URL than
/// the host and the port. Thread-safe.
class Gate {
 public:
  /// Checks all of `access`. Fails with `invalid_setting`, and the setting's name as the field.
  [[nodiscard]] static Result<Gate> open(const Access& access);

  /// These fail with `remote_not_allowed`, or with `invalid_job` for an address that no list could allow.
  [[nodiscard]] Result<> check(const Job& job) const;
  [[nodiscard]] Result<Url> web_input(const std::string& url) const;
  [[nodiscard]] Result<ObjectName> object_input(const std::filesystem::path& address) const;
  [[nodiscard]] Result<> check_output(const ObjectName& name, std::size_t index = 0) const;

 private:
  Gate() = default;

  net::HostList hosts_;
  /// Each is the start of `BUCKET/KEY`, up to a slash.
  std::vector<std::string> input_folders_;
  std::vector<std::string> output_folders_;
};

}  // namespace tidepool::remote
