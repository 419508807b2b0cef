#include <algorithm>
#include <cctype>
#include <charconv>

#include <fmt/format.h>
#include <tidepool/pool/bytes.h>

#include "pool/text.h"

namespace tidepool {
namespace {

std::optional<std::uint64_t> parse_digits(std::string_view text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) {
    return std::nullopt;
  }
  return value;
}

std::optional<Bytes> parse_unit(std::string_view text) {
  std::string unit{text};
  std::ranges::transform(unit, unit.begin(), [](unsigned char c) { return std::tolower(c); });
  if (unit.empty() || unit == "b") {
    return Bytes{1};
  }
  const std::size_t power = std::string_view{"kmgt"}.find(unit.front());
  const std::string suffix = unit.substr(1);
  if (power == std::string_view::npos ||
      !(suffix.empty() || suffix == "i" || suffix == "ib" || suffix == "b")) {
    return std::nullopt;
  }
  Bytes bytes{1};
  for (std::size_t i = 0; i <= power; ++i) {
    bytes = bytes * (suffix == "b" ? 1000 : 1024);
  }
  return bytes;
}

}  // namespace

std::optional<Bytes> parse_bytes(std::string_view text) {
  text = trimmed(text);
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  const std::size_t point = number.find('.');
  const auto unit = parse_unit(trimmed(text.substr(number.size())));
  const auto whole = parse_digits(number.substr(0, point));
  if (!unit || !whole) {
    return std::nullopt;
  }

  Bytes bytes = *unit * *whole;
  if (point != std::string_view::npos) {
    constexpr std::size_t most_decimals = 6;
    const std::string_view decimals = number.substr(point + 1);
    const auto fraction = parse_digits(decimals);
    if (!fraction || decimals.size() > most_decimals || *unit == Bytes{1}) {
      return std::nullopt;
    }
    Bytes part = *unit * *fraction;
    for (std::size_t i = 0; i < decimals.size(); ++i) {
      part = part / 10;
    }
    bytes += part;
  }
  return bytes.overflowed() ? std::nullopt : std::optional{bytes};
}

std::string to_string(Bytes bytes) {
  const auto in = [&](Bytes unit) {
    return static_cast<double>(bytes.count()) / static_cast<double>(unit.count());
  };
  if (bytes.overflowed()) {
    return "more than can be counted";
  }
  if (bytes >= gib(1)) {
    return fmt::format("{:.2f} GiB", in(gib(1)));
  }
  if (bytes >= mib(1)) {
    return fmt::format("{:.1f} MiB", in(mib(1)));
  }
  if (bytes >= kib(1)) {
    return fmt::format("{:.1f} KiB", in(kib(1)));
  }
  return fmt::format("{} B", bytes.count());
}

}  // namespace tidepool
