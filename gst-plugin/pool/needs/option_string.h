#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace tidepool::gst {

/// Parses the `name=value:name=value` options of x264 and x265. As in those libraries, `_` equals `-`, a bare
/// name is true, `no-name` is false, and the last occurrence wins.
class OptionString {
 public:
  explicit OptionString(std::string_view text);

  /// Returns an integer or boolean option. Empty if the option is absent or has another kind of value.
  [[nodiscard]] std::optional<std::uint32_t> get(const std::string& name) const;
  /// Overwrites `setting` if the option is present.
  void apply(const std::string& name, std::uint32_t& setting) const { setting = get(name).value_or(setting); }

 private:
  std::map<std::string, std::uint32_t> values_;
};

}  // namespace tidepool::gst
