#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "service/wire/conversions.h"

/// Turns a flag's text into the JSON that a job file would have for its field. The decoder of job files then
/// reads that, so both accept the same values. Errors name the flag.
namespace tidepool::cli {

/// A number, a boolean, or else a string.
[[nodiscard]] wire::json::value scalar_value(const std::string& text);

/// The value of a field of `video` or `audio`, such as `720p` for `height` or `top=140,bottom=140` for
/// `crop`. It has not been decoded yet.
[[nodiscard]] Result<wire::json::value> field_value(std::string_view flag, std::string_view field,
                                                    const std::string& text);

/// The array for `overlays`, from texts such as `logo.png,position=top-left,width=15%`.
[[nodiscard]] Result<wire::json::value> overlays_value(const std::vector<std::string>& texts);

/// Rewords the decoder's error for a flag that was given `text`. `pointer` is where the flag's value was in
/// the decoded document.
[[nodiscard]] Error flag_error(std::string_view flag, std::string_view text, std::string_view pointer,
                               const Error& error);

/// These two leave `into` alone if the flag was not given.
template <class T>
[[nodiscard]] Result<> read_flag(std::string_view flag, const std::optional<std::string>& text, T& into) {
  if (!text) {
    return {};
  }
  return wire::decode<T>(scalar_value(*text))
      .map([&](const T& value) { into = value; })
      .map_error([&](const Error& error) { return flag_error(flag, *text, "", error); });
}
[[nodiscard]] Result<> read_time_flag(std::string_view flag, const std::optional<std::string>& text,
                                      std::optional<std::chrono::nanoseconds>& into);

}  // namespace tidepool::cli
