#include "api/cli/options/flag_values.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include <fmt/format.h>

#include "pool/text.h"
#include "service/queue/errors.h"

namespace tidepool::cli {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

/// Parses a number that has no sign and no exponent.
template <class Number>
std::optional<Number> number_from(std::string_view text) {
  Number number{};
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  const bool plain = text.find_first_not_of("0123456789.") == std::string_view::npos;
  return plain && error == std::errc{} && rest == text.end() ? std::optional{number} : std::nullopt;
}

tl::unexpected<Error> refuse(std::string_view flag, std::string_view expected, std::string_view text) {
  return fail(errc::invalid_setting, fmt::format("{} must be {}, not '{}'", flag, expected, text));
}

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

Result<std::vector<VideoSettings>> ladder_from(std::string_view flag, std::string_view sizes,
                                               std::optional<std::uint32_t> VideoSettings::* size,
                                               std::string_view text) {
  std::vector<VideoSettings> renditions;
  for (const std::string_view item : split_list(text, ',')) {
    const std::vector<std::string_view> parts = split_list(item, ':');
    VideoSettings& rendition = renditions.emplace_back();
    rendition.*size = parse_lines(parts.front());
    rendition.bitrate_kbps = parts.size() == 2 ? number_from<std::uint32_t>(parts.back()) : std::nullopt;
    if (!(rendition.*size) || (parts.size() > 1 && !rendition.bitrate_kbps)) {
      return refuse(flag, fmt::format("{}, each with :KBPS or without, such as 1080:5000,720,360", sizes),
                    text);
    }
  }
  return renditions;
}

}  // namespace

std::vector<std::string_view> split_list(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t from = 0; from <= text.size();) {
    std::string_view part = text.substr(from, text.find(separator, from) - from);
    from += part.size() + 1;
    part.remove_prefix(std::min(part.find_first_not_of(' '), part.size()));
    parts.push_back(part.substr(0, part.find_last_not_of(' ') + 1));
  }
  return parts;
}

std::string flag_for(std::string field) {
  std::ranges::replace(field, '_', '-');
  return "--" + field;
}

Result<std::chrono::nanoseconds> time_from(std::string_view flag, std::string_view text) {
  const std::vector<std::string_view> parts = split_list(text, ':');
  std::chrono::duration<double> time{};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::optional<double> count = number_from<double>(parts[i]);
    const bool stray_point = i + 1 < parts.size() && parts[i].find('.') != std::string_view::npos;
    if (!count || stray_point || i > 2 || (i > 0 && *count >= 60)) {
      return refuse(flag, "seconds or [HH:]MM:SS, such as 90.5 or 1:30.5", text);
    }
    time = time * 60 + std::chrono::duration<double>{*count};
  }
  if (time > longest_time) {
    return refuse(flag, fmt::format("at most {} seconds", longest_time.count()), text);
  }
  return std::chrono::round<std::chrono::nanoseconds>(time);
}

Result<std::vector<std::uint32_t>> tracks_from(std::string_view flag, std::string_view text) {
  std::vector<std::uint32_t> tracks;
  for (const std::string_view part : split_list(text, ',')) {
    const auto track = number_from<std::uint32_t>(part);
    if (!track) {
      return refuse(flag, "numbers from 0, such as 0,2", text);
    }
    tracks.push_back(*track);
  }
  return tracks;
}

std::optional<std::uint32_t> parse_lines(std::string_view text) {
  text.remove_suffix(text.ends_with('p') || text.ends_with('P') ? 1 : 0);
  return number_from<std::uint32_t>(text);
}

Result<std::vector<VideoSettings>> renditions_from(std::string_view text) {
  return ladder_from("--renditions", "heights", &VideoSettings::height, text);
}

Result<std::vector<VideoSettings>> resolutions_from(std::string_view text) {
  return ladder_from("--resolutions", "resolutions", &VideoSettings::resolution, text);
}

Result<std::chrono::milliseconds> duration_from(std::string_view flag, std::string_view text,
                                                std::chrono::milliseconds least) {
  const std::optional<std::chrono::milliseconds> duration = parse_duration(text);
  if (!duration) {
    return refuse(flag, "seconds, or a duration such as 500ms or 5m", text);
  }
  if (*duration < least) {
    return refuse(flag, fmt::format("at least {} ms", least.count()), text);
  }
  return *duration;
}

Result<std::size_t> count_from(std::string_view flag, std::string_view text) {
  const std::size_t count = number_from<std::size_t>(text).value_or(0);
  if (count == 0) {
    return refuse(flag, "a whole number, 1 or more", text);
  }
  return count;
}

Result<std::pair<std::string, std::string>> label_from(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos) {
    return refuse("--label", "NAME=VALUE", text);
  }
  return std::pair{std::string{text.substr(0, equals)}, std::string{text.substr(equals + 1)}};
}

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
    const std::optional<double> count = number_from<double>(number);
    if (!count || !unit || *unit >= previous) {
      return std::nullopt;
    }
    previous = *unit;
    sum += *count * *unit;
  } while (!text.empty());
  if (sum > longest_duration) {
    return std::nullopt;
  }
  // 1.1 is slightly more than that as a double. Rounding first keeps 1.1 s from becoming 1101 ms.
  return std::chrono::ceil<milliseconds>(std::chrono::round<std::chrono::microseconds>(sum));
}

}  // namespace tidepool::cli
