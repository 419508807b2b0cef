#include "api/cli/options/duration.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <string>

#include "pool/text.h"

namespace tidepool::cli {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

struct DurationUnit {
  milliseconds length;
  std::array<std::string_view, 5> names;
};

constexpr std::array units{
    DurationUnit{1ms, {"ms", "msec", "millisecond", "milliseconds"}},
    DurationUnit{1s, {"s", "sec", "secs", "second", "seconds"}},
    DurationUnit{1min, {"m", "min", "mins", "minute", "minutes"}},
    DurationUnit{1h, {"h", "hr", "hrs", "hour", "hours"}},
    DurationUnit{std::chrono::days{1}, {"d", "day", "days"}},
    DurationUnit{std::chrono::weeks{1}, {"w", "week", "weeks"}},
};

std::optional<milliseconds> unit_named(std::string_view text) {
  std::string name{text};
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const auto found = std::ranges::find_if(
      units, [&](const DurationUnit& unit) { return std::ranges::count(unit.names, name) > 0; });
  return text.empty() || text == "M" || found == units.end() ? std::nullopt : std::optional{found->length};
}

std::string_view take(std::string_view& text, std::size_t length) {
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(taken.size());
  return taken;
}

}  // namespace

std::optional<milliseconds> parse_duration(std::string_view text) {
  constexpr std::string_view numeric = "0123456789.";
  text = trimmed(text);
  const bool has_unit = text.find_first_not_of(numeric) != std::string_view::npos;
  std::chrono::duration<double, std::milli> sum{};
  milliseconds previous = milliseconds::max();
  do {
    const std::string_view number = take(text, text.find_first_not_of(numeric));
    const std::optional<milliseconds> unit =
        unit_named(has_unit ? trimmed(take(text, text.find_first_of(numeric))) : "s");
    double count = 0;
    const auto [end, error] = std::from_chars(number.begin(), number.end(), count);
    if (error != std::errc{} || end != number.end() || !unit || *unit >= previous) {
      return std::nullopt;
    }
    previous = *unit;
    sum += count * *unit;
  } while (!text.empty());
  if (sum > longest_duration) {
    return std::nullopt;
  }
  // 1.1 is slightly more than that as a double. Rounding first keeps 1.1 s from becoming 1101 ms.
  return std::chrono::ceil<milliseconds>(std::chrono::round<std::chrono::microseconds>(sum));
}

}  // namespace tidepool::cli
