// The input is the value of one flag or setting: a size, a duration, a time, or a list of tracks or
// renditions.

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "api/cli/options/flag_values.h"
#include "service/wire/conversions.h"
#include "tests/fuzz/target.h"

namespace tidepool::test {
namespace {

std::string in_capitals(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::toupper(letter); });
  return text;
}

/// The value of a well-formed size, computed independently of the parser.
long double meaning_of_size(const std::string& capitals) {
  const std::size_t prefix = capitals.find_first_of("KMGT");
  const long double number = std::strtold(&capitals.at(capitals.find_first_of("0123456789")), nullptr);
  if (prefix == std::string::npos) {
    return number;
  }
  const long double base = capitals[prefix + 1] == 'B' ? 1000 : 1024;
  return number * std::pow(base, std::string_view{" KMGT"}.find(capitals[prefix]));
}

void check_size(const std::string& text) {
  const std::optional<Bytes> size = parse_bytes(text);
  require(parse_bytes(" " + in_capitals(text) + "\r\n") == size, "case and surrounding space do not matter");
  if (!size) {
    return;
  }
  const auto count = static_cast<long double>(size->count());
  require(!size->overflowed(), "a size can be counted");
  require(std::abs(count - meaning_of_size(in_capitals(text))) <= 2, "a size is its number of its units",
          std::to_string(size->count()));
  require(parse_bytes(std::to_string(size->count())) == size, "plain bytes are read exactly");
  if (!(*size * 2).overflowed()) {
    const std::optional<Bytes> shown = parse_bytes(to_string(*size));
    require(shown && std::abs(static_cast<long double>(shown->count()) - count) <= count / 20,
            "a size that is shown can be given back", to_string(*size));
  }
}

void check_duration(const std::string& text) {
  const std::optional<std::chrono::milliseconds> duration = cli::parse_duration(text);
  require(cli::parse_duration(" " + text + "\r\n") == duration, "surrounding space does not matter");
  if (!duration) {
    return;
  }
  require(duration->count() >= 0 && *duration <= cli::longest_duration, "a duration is in range");
  const std::chrono::hh_mm_ss clock{*duration};
  for (const std::string& spelt :
       {fmt::format("{}ms", duration->count()),
        fmt::format("{}h {}m {}.{:03}s", clock.hours().count(), clock.minutes().count(),
                    clock.seconds().count(), clock.subseconds().count())}) {
    require(cli::parse_duration(spelt) == duration, "a duration is the same in other units", spelt);
  }
}

void check_time(std::string_view text) {
  const Result<std::chrono::nanoseconds> time = cli::time_from("--start", text);
  if (!time) {
    require_clear_refusal(time.error());
    return;
  }
  require(time->count() >= 0 && *time <= longest_time, "a time is in range");
  const std::chrono::hh_mm_ss clock{*time};
  const std::string spelt = fmt::format("{}:{}:{}.{:09}", clock.hours().count(), clock.minutes().count(),
                                        clock.seconds().count(), clock.subseconds().count());
  const Result<std::chrono::nanoseconds> again = cli::time_from("--start", spelt);
  // At the longest time, a double's resolution is 2 ns.
  require(again && std::chrono::abs(*again - *time).count() <= 4, "a time is the same on a clock", spelt);
}

void check_tracks(std::string_view text) {
  const Result<std::vector<std::uint32_t>> tracks = cli::tracks_from("--audio-tracks", text);
  if (!tracks) {
    require_clear_refusal(tracks.error());
    return;
  }
  require(std::ssize(*tracks) == std::ranges::count(text, ',') + 1, "each item is a track");
  const auto again = cli::tracks_from("--audio-tracks", fmt::format("{}", fmt::join(*tracks, ",")));
  require(again && *again == *tracks, "tracks are read back the same");
}

void check_renditions(std::string_view text) {
  const Result<std::vector<VideoSettings>> renditions = cli::renditions_from(text);
  if (!renditions) {
    require_clear_refusal(renditions.error());
    return;
  }
  const auto having = [&](auto setting) {
    return std::ranges::count_if(*renditions,
                                 [&](const VideoSettings& one) { return (one.*setting).has_value(); });
  };
  require(having(&VideoSettings::height) == std::ranges::count(text, ',') + 1, "each item has a height");
  require(having(&VideoSettings::bitrate_kbps) == std::ranges::count(text, ':'), "no bitrate is dropped");
}

}  // namespace

void fuzz(std::string_view input) {
  check_size(std::string{input});
  check_duration(std::string{input});
  check_time(input);
  check_tracks(input);
  check_renditions(input);
}

}  // namespace tidepool::test
