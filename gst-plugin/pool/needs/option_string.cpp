#include "gst-plugin/pool/needs/option_string.h"

#include <algorithm>
#include <charconv>

namespace tidepool::gst {
namespace {

std::optional<std::uint32_t> parse_value(std::string_view text) {
  if (text == "true" || text == "yes") {
    return 1;
  }
  if (text == "false" || text == "no") {
    return 0;
  }
  std::uint32_t value = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  return parsed.ec == std::errc{} ? std::optional{value} : std::nullopt;
}

}  // namespace

OptionString::OptionString(std::string_view text) {
  while (!text.empty()) {
    std::string option{text.substr(0, text.find(':'))};
    text.remove_prefix(std::min(text.size(), option.size() + 1));
    std::erase(option, ' ');
    std::ranges::replace(option, '_', '-');

    const std::size_t equals = option.find('=');
    const std::string name = option.substr(0, equals);
    const auto value = equals == std::string::npos ? 1 : parse_value(option.substr(equals + 1));
    if (!value) {
      values_.erase(name);
    } else if (name.starts_with("no-")) {
      values_[name.substr(3)] = *value == 0 ? 1 : 0;
    } else {
      values_[name] = *value;
    }
  }
}

std::optional<std::uint32_t> OptionString::get(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::nullopt : std::optional{found->second};
}

}  // namespace tidepool::gst
