#pragma once

#include <string_view>

/// What editors and word processors do to a text file.
namespace tidepool::wire {

/// With a byte order mark, or without one if it starts with an ASCII character.
[[nodiscard]] constexpr bool is_utf16(std::string_view text) {
  return text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
         (text.size() >= 2 && (text[0] == '\0') != (text[1] == '\0'));
}

[[nodiscard]] constexpr std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

/// If `text` starts with a character that only looks like a space or a quote, what to do about it; else
/// empty.
[[nodiscard]] constexpr std::string_view lookalike_at(std::string_view text) {
  if (text.starts_with("\u00A0") || text.starts_with("\u202F")) {
    return "this is a no-break space; type a plain one";
  }
  for (const std::string_view quote : {"\u2018", "\u2019", "\u201C", "\u201D", "\u201E"}) {
    if (text.starts_with(quote)) {
      return "this is a curly quote; type a straight one";
    }
  }
  return {};
}

}  // namespace tidepool::wire
