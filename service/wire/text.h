#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include <boost/locale/utf.hpp>

/// UTF-8, and what editors and word processors do to a text file.
namespace tidepool::wire {

struct Utf8Character {
  std::string_view bytes;
  /// Empty if the text is not valid UTF-8 here. `bytes` is then a single byte.
  std::optional<char32_t> code_point;
};

/// Removes the first character from `text`, which must not be empty, and returns it.
inline Utf8Character take_character(std::string_view& text) {
  namespace utf = boost::locale::utf;
  auto end = text.begin();
  const utf::code_point code = utf::utf_traits<char>::decode(end, text.end());
  const Utf8Character first = code == utf::illegal || code == utf::incomplete
                                  ? Utf8Character{text.substr(0, 1)}
                                  : Utf8Character{{text.begin(), end}, code};
  text.remove_prefix(first.bytes.size());
  return first;
}

/// The offset of the first byte that is not valid UTF-8, or `npos`.
[[nodiscard]] inline std::size_t find_invalid_utf8(std::string_view text) {
  for (std::string_view rest = text; !rest.empty();) {
    if (!take_character(rest).code_point) {
      return text.size() - rest.size() - 1;
    }
  }
  return std::string_view::npos;
}

[[nodiscard]] inline bool is_utf8(std::string_view text) {
  return find_invalid_utf8(text) == std::string_view::npos;
}

/// The offset of the first byte that no UTF-8 text file has, or `npos`. That is invalid UTF-8, or a null.
[[nodiscard]] inline std::size_t find_non_text(std::string_view text) {
  return std::min(find_invalid_utf8(text), text.find('\0'));
}

/// The message for a file in which `find_non_text` finds something.
inline constexpr std::string_view not_utf8_text = "this is not UTF-8 text; save it as UTF-8";

[[nodiscard]] constexpr std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

/// Advice for the user if `text` starts with a character that only looks like a space or a quote. Otherwise
/// empty.
[[nodiscard]] constexpr std::string_view lookalike_advice(std::string_view text) {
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
