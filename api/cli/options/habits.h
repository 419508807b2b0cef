#pragma once

#include <string>
#include <string_view>

/// Advice for people who type what they would give ffmpeg. Such words stay errors, because few of them mean
/// exactly what Tidepool's own do.
namespace tidepool::cli {

/// What to give instead of an option such as `-ss` or `--crf`, or empty if the option is not a known one. The
/// advice repeats nothing of `option`.
[[nodiscard]] std::string_view advice_on_option(std::string_view option);

/// A clause to append to the error for a flag's wrong value, such as `; give --codec hevc`, or empty.
[[nodiscard]] std::string advice_on_value(std::string_view flag, std::string_view text);

}  // namespace tidepool::cli
