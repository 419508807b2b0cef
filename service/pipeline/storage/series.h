#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tidepool/pipeline/job.h>

#include "service/pipeline/storage/package.h"

// A series is one output that consists of numbered pictures, side by side in a folder. Its first picture is
// staged and committed as any single file is. That commit decides the publication, and the other pictures
// follow it in order.
namespace tidepool::pipeline {

inline constexpr std::uint32_t most_series_pictures = 100'000;

/// The names of a series' pictures, which are numbered from 1.
struct SeriesNames {
  std::string prefix;
  /// Zeros pad the number to this many digits.
  std::size_t width = 4;
  std::string suffix;

  /// The paths of an output's pictures. The result is empty unless the output is a series.
  [[nodiscard]] static std::optional<SeriesNames> of(const Output& output);
  /// Splits a path at the last `%d` or `%0Nd` in its file name. The result is empty if there is none.
  [[nodiscard]] static std::optional<SeriesNames> parse(std::string_view pattern);
  /// The series with a picture at this path whose number ends one of its last three runs of digits.
  [[nodiscard]] static std::vector<SeriesNames> all_with(std::string_view path);

  [[nodiscard]] std::string name(std::uint32_t number) const;
  /// The name with `%0Nd` in place of the number.
  [[nodiscard]] std::string pattern() const;
  /// The result is empty unless `name` gives exactly this text for a number that a picture can have.
  [[nodiscard]] std::optional<std::uint32_t> number_in(std::string_view text) const;
  /// The same names without their folder.
  [[nodiscard]] SeriesNames file_names() const {
    return {prefix.substr(prefix.rfind('/') + 1), width, suffix};
  }
};

/// The pictures that follow the first, one after another in a file that must outlive this.
struct SeriesContents {
  const UniqueFd* file = nullptr;
  /// Where each picture ends in the file.
  std::deque<Bytes> ends;

  /// The number of pictures, with the first.
  [[nodiscard]] std::uint32_t count() const { return static_cast<std::uint32_t>(ends.size()) + 1; }
  /// `number` is from 2 to `count()`.
  [[nodiscard]] Content picture(std::uint32_t number) const;
};

}  // namespace tidepool::pipeline
