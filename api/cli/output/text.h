#pragma once

#include <chrono>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "service/wire/text.h"

/// Prepares text for a terminal. Names, labels and a service's messages may hold any bytes.
namespace tidepool::cli {

using wire::is_utf8;

/// Replaces with `?` each byte that is not UTF-8, and each character that could control a terminal, end a
/// line or reorder the text.
[[nodiscard]] std::string printable(std::string_view text);

/// JSON allows some of those characters unescaped. This writes them as `\uXXXX`, but keeps newlines.
[[nodiscard]] std::string with_controls_escaped(std::string_view json);

/// These three take printable text, and measure it in terminal columns.
[[nodiscard]] std::size_t width_of(std::string_view text);
/// Truncates the text to `width`, ending it with `...` if it was too long.
[[nodiscard]] std::string shortened(std::string_view text, std::size_t width);
/// Wraps the text into one or more lines, at spaces, or inside a word that is longer than a line.
[[nodiscard]] std::vector<std::string> wrapped(std::string_view text, std::size_t width);

/// `lead` followed by `text`, which is made printable and wrapped with a hanging indent as wide as `lead`.
[[nodiscard]] std::string paragraph(std::string_view lead, std::string_view text, std::size_t width);

/// `1 frame`, `2 frames`.
[[nodiscard]] std::string count_of(std::size_t count, std::string_view thing);
/// `0:07`, `1:02:03`.
[[nodiscard]] std::string clock_text(std::chrono::seconds time);
/// A position in a file, as `--start` takes it: `0:07`, `1:02:03.25`.
[[nodiscard]] std::string position_text(std::chrono::nanoseconds time);

/// The name that `word` is most likely a misspelling of, or empty if none is close. Letter case and the
/// difference between dashes and underscores are ignored.
[[nodiscard]] std::string_view nearest_name(std::string_view word, std::span<const std::string_view> names);

}  // namespace tidepool::cli
