#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace tidepool::gst {

/// The `name=value:name=value` settings of x264 and x265. As in those libraries, `_` stands for `-`, a bare
/// name is true, `no-name` is false, and the last mention counts.
class OptionString {
 public:
  explicit OptionString(std::string_view text);

  /// A whole number or a boolean. Empty when the option is absent or is neither.
  [[nodiscard]] std::optional<std::uint32_t> get(const std::string& name) const;
  /// Overwrites `setting` if the option is there.
  void apply(const std::string& name, std::uint32_t& setting) const { setting = get(name).value_or(setting); }

 private:
  std::map<std::string, std::uint32_t> values_;
};

}  // namespace tidepool::gst
