#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

/// Text on its way to a terminal. Names, labels and a service's messages may hold any bytes.
namespace tidepool::cli {

[[nodiscard]] bool is_utf8(std::string_view text);

/// With `?` for each byte that is not UTF-8, and for each character that could steer a terminal, end a line
/// or reorder what is shown.
[[nodiscard]] std::string printable(std::string_view text);

/// For JSON, which lets some of those characters through: writes them as `\uXXXX`. Line ends stay.
[[nodiscard]] std::string with_controls_escaped(std::string_view json);

/// These three take printable text, and count a terminal's columns.
[[nodiscard]] std::size_t width_of(std::string_view text);
/// Ends in `...` if it was cut.
[[nodiscard]] std::string shortened(std::string_view text, std::size_t width);
/// At least one line. It breaks at spaces, and inside a word that is longer than a line.
[[nodiscard]] std::vector<std::string> wrapped(std::string_view text, std::size_t width);

/// `lead` and then any `text`, made printable, in whole lines that are indented as far as `lead` is wide.
[[nodiscard]] std::string paragraph(std::string_view lead, std::string_view text, std::size_t width);

/// `1 frame`, `2 frames`.
[[nodiscard]] std::string count_of(std::size_t count, std::string_view thing);
/// `0:07`, `1:02:03`.
[[nodiscard]] std::string clock_text(std::chrono::seconds time);

}  // namespace tidepool::cli
