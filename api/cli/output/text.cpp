#include "api/cli/output/text.h"

#include <algorithm>
#include <cctype>
#include <clocale>
#include <cwchar>
#include <numeric>
#include <utility>
#include <vector>

#include <fmt/format.h>

namespace tidepool::cli {
namespace {

using wire::take_character;
using wire::Utf8Character;

/// Control characters, line and paragraph separators, and bidirectional overrides.
bool is_unsafe(char32_t code) {
  return code < ' ' || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::size_t columns_of(const Utf8Character& character) {
  const char32_t code = character.code_point.value_or('?');
  if (code < 0x80) {
    return 1;
  }
  // The process stays in the C locale, where wcwidth knows only ASCII. This locale is deliberately never
  // freed.
  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = ::uselocale(utf8);
  const int columns = ::wcwidth(static_cast<wchar_t>(code));
  ::uselocale(before);
  // An unknown character counts as wide, so that the line cannot overflow.
  return columns < 0 ? 2 : static_cast<std::size_t>(columns);
}

/// The longest prefix of `text` that fits in `width` columns.
std::string_view start_of(std::string_view text, std::size_t width) {
  std::size_t used = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t before = text.size() - rest.size();
    used += columns_of(take_character(rest));
    if (used > width) {
      return text.substr(0, before);
    }
  }
  return text;
}

int plain(char letter) { return letter == '-' ? '_' : std::tolower(static_cast<unsigned char>(letter)); }

/// The Levenshtein distance.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (plain(letter) == plain(to[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const Utf8Character next = take_character(text);
    safe += next.code_point && !is_unsafe(*next.code_point) ? next.bytes : "?";
  }
  return safe;
}

std::string with_controls_escaped(std::string_view json) {
  std::string safe;
  while (!json.empty()) {
    const Utf8Character next = take_character(json);
    if (next.code_point && *next.code_point != '\n' && is_unsafe(*next.code_point)) {
      safe += fmt::format("\\u{:04x}", std::uint32_t{*next.code_point});
    } else {
      safe += next.bytes;
    }
  }
  return safe;
}

std::size_t width_of(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    width += columns_of(take_character(text));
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

std::string position_text(std::chrono::nanoseconds time) {
  const auto rounded =
      std::chrono::round<std::chrono::milliseconds>(std::max(time, std::chrono::nanoseconds{}));
  std::string decimals = fmt::format(".{:03}", rounded.count() % 1000);
  decimals.erase(decimals.find_last_not_of(".0") + 1);  // npos wraps to 0.
  return clock_text(std::chrono::floor<std::chrono::seconds>(rounded)) + decimals;
}

std::string_view nearest_name(std::string_view word, std::span<const std::string_view> names) {
  constexpr std::size_t longest = 64;
  const auto distance = [&](std::string_view name) { return edit_distance(word.substr(0, longest), name); };
  const auto nearest = std::ranges::min_element(names, {}, distance);
  return nearest != names.end() && distance(*nearest) <= (nearest->size() + 1) / 3 ? *nearest : "";
}

}  // namespace tidepool::cli
