#include "service/pipeline/storage/series.h"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>
#include <strings.h>

namespace tidepool::pipeline {
namespace {

constexpr std::string_view decimal_digits = "0123456789";
constexpr std::size_t widest_series_number = 20;
/// Each run gives up to 35 series, and each of those costs the queue a row and a lock.
constexpr int searched_digit_runs = 3;

/// Zero for anything but a number.
std::uint32_t decimal_in(std::string_view text) {
  std::uint32_t number = 0;
  const char* end = std::to_address(text.end());
  return std::from_chars(std::to_address(text.begin()), end, number).ptr == end ? number : 0;
}

}  // namespace

std::optional<SeriesNames> SeriesNames::of(const Output& output) {
  const std::string extension = output.path.extension();
  if (!output.images || !output.images->every || ::strcasecmp(extension.c_str(), ".vtt") == 0) {
    return std::nullopt;
  }
  const std::string& path = output.path.native();
  return parse(path).value_or(
      SeriesNames{path.substr(0, path.size() - extension.size()) + '-', 4, extension});
}

std::optional<SeriesNames> SeriesNames::parse(std::string_view pattern) {
  std::optional<SeriesNames> last;
  for (std::size_t sign = pattern.find('%', pattern.rfind('/') + 1); sign != std::string_view::npos;
       sign = pattern.find('%', sign + 1)) {
    const std::size_t letter = std::min(pattern.find_first_not_of(decimal_digits, sign + 1), pattern.size());
    const std::string_view flags = pattern.substr(sign + 1, letter - sign - 1);
    const std::size_t digits = flags.empty() ? 1 : flags.starts_with('0') ? decimal_in(flags) : 0;
    if (pattern.substr(letter).starts_with('d') && digits > 0 && digits <= widest_series_number) {
      last = {std::string{pattern.substr(0, sign)}, digits, std::string{pattern.substr(letter + 1)}};
    }
  }
  return last;
}

std::vector<SeriesNames> SeriesNames::all_with(std::string_view path) {
  std::vector<SeriesNames> all;
  const std::size_t name_start = path.rfind('/') + 1;  // npos wraps to 0.
  std::string_view rest = path.substr(name_start);
  for (int run = 0; run < searched_digit_runs; ++run) {
    const std::size_t end = rest.find_last_of(decimal_digits) + 1;
    const std::size_t begin = rest.substr(0, end).find_last_not_of(decimal_digits) + 1;
    for (std::size_t length = 1; length <= std::min(end - begin, widest_series_number); ++length) {
      for (std::size_t digits = 1; digits <= length; ++digits) {
        SeriesNames names{std::string{path.substr(0, name_start + end - length)}, digits,
                          std::string{path.substr(name_start + end)}};
        if (names.number_in(path)) {
          all.push_back(std::move(names));
        }
      }
    }
    rest = rest.substr(0, begin);
  }
  return all;
}

std::string SeriesNames::name(std::uint32_t number) const {
  return fmt::format("{}{:0{}}{}", prefix, number, width, suffix);
}

std::string SeriesNames::pattern() const { return fmt::format("{}%0{}d{}", prefix, width, suffix); }

std::optional<std::uint32_t> SeriesNames::number_in(std::string_view text) const {
  const std::size_t fixed = prefix.size() + suffix.size();
  const std::uint32_t number =
      text.size() > fixed ? decimal_in(text.substr(prefix.size(), text.size() - fixed)) : 0;
  return number > 0 && number <= most_series_pictures && name(number) == text ? std::optional{number}
                                                                              : std::nullopt;
}

Content SeriesContents::picture(std::uint32_t number) const {
  const Bytes start = number == 2 ? Bytes{} : ends[number - 3];
  return {.file = file, .offset = start, .length = ends[number - 2] - start};
}

}  // namespace tidepool::pipeline
