#include "service/wire/json.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <boost/json/parser.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/core.h>

namespace tidepool::wire {
namespace {

tl::unexpected<Error> malformed(std::string_view text, std::size_t offset, std::string_view cause) {
  const std::string_view before = text.substr(0, offset);
  const std::size_t line_start = before.rfind('\n') + 1;  // npos wraps to 0.
  return fail(errc::malformed_json,
              fmt::format("malformed JSON at line {}, column {}: {}", std::ranges::count(before, '\n') + 1,
                          before.size() - line_start + 1, cause));
}

/// The length of the UTF-8 sequence that starts `text`, or 0 when it is not a valid one.
std::size_t sequence_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0; };
  const int lead = byte(0);
  if (lead < 0x80) {
    return 1;
  }
  if (lead < 0xC2 || lead > 0xF4) {
    return 0;
  }
  // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
  const int least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const int most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  bool valid = byte(1) >= least && byte(1) <= most;
  for (std::size_t i = 2; i < length; ++i) {
    valid = valid && (byte(i) & 0xC0) == 0x80;
  }
  return valid ? length : 0;
}

std::string valid_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const std::size_t length = sequence_length(text);
    valid += length == 0 ? "\uFFFD" : text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return valid;
}

// Boost.JSON 1.81 prints 23.5 as 2.35E1, has no indented form, and copies invalid UTF-8 through.
class Printer {
 public:
  explicit Printer(Layout layout) : indented_(layout == Layout::indented) {}

  std::string take() && { return std::move(text_); }

  void add(const json::value& value) {
    if (const json::object* object = value.if_object()) {
      add_list('{', '}', *object);
    } else if (const json::array* array = value.if_array()) {
      add_list('[', ']', *array);
    } else if (const json::string* string = value.if_string()) {
      add_string(*string);
    } else if (const double* number = value.if_double()) {
      add_decimal(*number);
    } else {
      text_ += json::serialize(value);
    }
  }

 private:
  void add(const json::key_value_pair& member) {
    add_string(member.key());
    text_ += indented_ ? ": " : ":";
    add(member.value());
  }

  void add_string(std::string_view string) {
    text_ += json::serialize(json::string_view{valid_utf8(string)});
  }

  void add_decimal(double number) {
    if (!std::isfinite(number)) {
      text_ += "null";
      return;
    }
    std::array<char, 400> digits{};  // The longest double takes 327.
    text_.append(digits.data(),
                 std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed).ptr);
  }

  template <class List>
  void add_list(char open, char close, const List& list) {
    text_ += open;
    ++depth_;
    const char* separator = "";
    for (const auto& item : list) {
      text_ += std::exchange(separator, ",");
      break_line();
      add(item);
    }
    --depth_;
    if (!list.empty()) {
      break_line();
    }
    text_ += close;
  }

  void break_line() {
    if (indented_) {
      text_.append(1, '\n').append(2 * depth_, ' ');
    }
  }

  bool indented_;
  std::size_t depth_ = 0;
  std::string text_;
};

}  // namespace

Result<json::value> parse(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    return fail(errc::malformed_json, "the JSON is in UTF-16; save it as UTF-8");
  }
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; text.starts_with(mark)) {
    text.remove_prefix(mark.size());
  }
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) {
    return fail(errc::malformed_json, "expected a JSON document, but there is nothing");
  }
  json::parser parser;
  json::error_code error;
  const std::size_t used = parser.write(text.data(), text.size(), error);
  if (!error) {
    return parser.release();
  }
  const bool bad_encoding = used < text.size() && sequence_length(text.substr(used)) == 0;
  return malformed(text, used, bad_encoding ? "the text is not UTF-8" : error.message());
}

std::string print(const json::value& value, Layout layout) {
  Printer printer{layout};
  printer.add(value);
  return std::move(printer).take();
}

}  // namespace tidepool::wire
