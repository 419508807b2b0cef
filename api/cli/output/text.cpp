#include "api/cli/output/text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <clocale>
#include <cwchar>

#include <fmt/format.h>

namespace tidepool::cli {
namespace {

struct Character {
  std::string_view bytes;
  char32_t code = 0;
  /// If not, it is one byte.
  bool valid = false;
};

/// Removes the first character from `text`, which is not empty.
Character take(std::string_view& text) {
  constexpr std::array<char32_t, 5> least_of_length{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text.front());
  const auto ones = static_cast<std::size_t>(std::countl_one(lead));
  const std::size_t length = std::max<std::size_t>(ones, 1);
  Character found{.code = lead & (0x7FU >> ones), .valid = ones != 1 && ones <= 4 && length <= text.size()};
  for (std::size_t i = 1; found.valid && i < length; ++i) {
    found.valid = (text[i] & 0xC0) == 0x80;
    found.code = found.code << 6U | static_cast<char32_t>(text[i] & 0x3F);
  }
  const bool surrogate = found.code >= 0xD800 && found.code <= 0xDFFF;
  found.valid =
      found.valid && found.code >= least_of_length.at(length) && found.code <= 0x10FFFF && !surrogate;
  found.bytes = text.substr(0, found.valid ? length : 1);
  text.remove_prefix(found.bytes.size());
  return found;
}

bool steers(char32_t code) {
  return code < ' ' || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::size_t columns_of(char32_t code) {
  if (code < 0x80) {
    return 1;
  }
  // The process stays in the C locale, in which wcwidth knows only ASCII. This one lasts as long as it does.
  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = ::uselocale(utf8);
  const int columns = ::wcwidth(static_cast<wchar_t>(code));
  ::uselocale(before);
  // Guessing high keeps a line from running over.
  return columns < 0 ? 2 : static_cast<std::size_t>(columns);
}

/// The longest start of `text` that fits.
std::string_view start_of(std::string_view text, std::size_t width) {
  std::size_t used = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t before = text.size() - rest.size();
    used += columns_of(take(rest).code);
    if (used > width) {
      return text.substr(0, before);
    }
  }
  return text;
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (!take(text).valid) {
      return false;
    }
  }
  return true;
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const Character next = take(text);
    safe += next.valid && !steers(next.code) ? next.bytes : "?";
  }
  return safe;
}

std::string with_controls_escaped(std::string_view json) {
  std::string safe;
  while (!json.empty()) {
    if (const Character next = take(json); next.code != '\n' && steers(next.code)) {
      safe += fmt::format("\\u{:04x}", std::uint32_t{next.code});
    } else {
      safe += next.bytes;
    }
  }
  return safe;
}

std::size_t width_of(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    width += columns_of(take(text).code);
  }
  return width;
}

std::string shortened(std::string_view text, std::size_t width) {
  if (width_of(text) <= width) {
    return std::string{text};
  }
  const std::string_view dots = width > 3 ? "..." : "";
  return std::string{start_of(text, width - dots.size())}.append(dots);
}

std::vector<std::string> wrapped(std::string_view text, std::size_t width) {
  constexpr std::size_t widest_character = 2;
  std::vector<std::string> lines;
  do {
    std::string_view line = start_of(text, std::max(width, widest_character));
    if (const std::size_t space = text.rfind(' ', line.size());
        line.size() < text.size() && space != std::string_view::npos && space > text.find_first_not_of(' ')) {
      line = line.substr(0, space);
    }
    lines.emplace_back(line);
    text.remove_prefix(std::min(text.find_first_not_of(' ', line.size()), text.size()));
  } while (!text.empty());
  return lines;
}

std::string paragraph(std::string_view lead, std::string_view text, std::size_t width) {
  const std::size_t indent = width_of(lead);
  std::string lines;
  for (const std::string& line : wrapped(printable(text), width - std::min(width, indent))) {
    lines.append(lines.empty() ? std::string{lead} : std::string(indent, ' ')).append(line) += '\n';
  }
  return lines;
}

std::string count_of(std::size_t count, std::string_view thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

std::string clock_text(std::chrono::seconds time) {
  const auto seconds = time.count();
  return seconds < 3600 ? fmt::format("{}:{:02}", seconds / 60, seconds % 60)
                        : fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace tidepool::cli
