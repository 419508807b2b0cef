#include "service/wire/json.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <set>
#include <vector>

#include <boost/json/parse.hpp>
#include <boost/json/parser.hpp>
#include <fmt/format.h>

#include "pool/text.h"
#include "service/wire/text.h"

namespace tidepool::wire {
namespace {

/// Of arrays and objects inside each other. It bounds the stack of all that walks a document.
constexpr std::size_t deepest = 32;
constexpr std::string_view blanks = " \t\r\n";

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

/// Why the parser stopped between `before` and `rest`.
std::string cause_of(const boost::system::error_code& error, std::string_view before, std::string_view rest) {
  if (error == json::error::too_deep) {
    return fmt::format("arrays and objects are nested too deep; the limit is {} levels", deepest);
  }
  if (!rest.empty() && sequence_length(rest) == 0) {
    return "the text is not UTF-8";
  }
  if (rest.starts_with("//") || rest.starts_with("/*") || rest.starts_with('#')) {
    return "JSON has no comments";
  }
  if ((rest.starts_with('}') || rest.starts_with(']')) && trimmed(before).ends_with(',')) {
    return "JSON has no comma after the last item";
  }
  return lookalike_at(rest).empty() ? error.message() : std::string{lookalike_at(rest)};
}

std::size_t count_members(const json::value& value) {
  std::size_t count = 0;
  if (const json::object* object = value.if_object()) {
    for (const json::key_value_pair& member : *object) {
      count += 1 + count_members(member.value());
    }
  } else if (const json::array* array = value.if_array()) {
    for (const json::value& item : *array) {
      count += count_members(item);
    }
  }
  return count;
}

/// No fewer than the keys in valid JSON, and seldom more: the colons that follow a quote.
std::size_t most_keys_in(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t at = text.find(':'); at != std::string_view::npos; at = text.find(':', at + 1)) {
    count += text[at - 1] == '"' || text[text.find_last_not_of(blanks, at - 1)] == '"' ? 1 : 0;
  }
  return count;
}

/// Where valid JSON first repeats a key within one object. Boost.JSON would keep the last value silently.
std::optional<std::size_t> find_repeated_key(std::string_view text) {
  std::vector<std::set<std::string>> open;
  std::string_view last_string;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '{') {
      open.emplace_back();
    } else if (text[at] == '}') {
      open.pop_back();
    } else if (text[at] == '"') {
      const std::size_t start = at++;
      while (text[at] != '"') {
        at += text[at] == '\\' ? 2 : 1;
      }
      last_string = text.substr(start, at + 1 - start);
    } else if (text[at] == ':' && !open.back().emplace(json::parse(last_string).get_string()).second) {
      return last_string.data() - text.data();
    }
  }
  return std::nullopt;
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
    } else if (const std::int64_t* whole = value.if_int64()) {
      add_whole(*whole);
    } else if (const std::uint64_t* large = value.if_uint64()) {
      add_whole(*large);
    } else if (const bool* truth = value.if_bool()) {
      text_ += *truth ? "true" : "false";
    } else {
      text_ += "null";
    }
  }

 private:
  void add(const json::key_value_pair& member) {
    add_string(member.key());
    text_ += ':';
    if (indented_) {
      text_ += ' ';
    }
    add(member.value());
  }

  void add_string(std::string_view string) {
    text_ += '"';
    std::size_t copied = 0;
    for (std::size_t at = 0; at < string.size();) {
      const auto byte = static_cast<unsigned char>(string[at]);
      if (byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\') {
        ++at;
      } else if (const std::size_t length = sequence_length(string.substr(at)); length > 1) {
        at += length;
      } else {
        text_ += string.substr(copied, at - copied);
        add_in_place_of(byte);
        copied = ++at;
      }
    }
    text_ += string.substr(copied);
    text_ += '"';
  }

  void add_in_place_of(unsigned char byte) {
    constexpr std::string_view named = "\"\\\b\f\n\r\t";
    constexpr std::string_view names = "\"\\bfnrt";
    if (const std::size_t index = named.find(static_cast<char>(byte)); index != std::string_view::npos) {
      text_ += {'\\', names[index]};
    } else {
      text_ += byte < ' ' ? fmt::format("\\u{:04x}", byte) : "\uFFFD";
    }
  }

  void add_whole(auto number) {
    std::array<char, 20> digits{};
    text_.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr - digits.data());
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
    for (const auto& item : list) {
      if (&item != list.begin()) {
        text_ += ',';
      }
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
  if (is_utf16(text)) {
    return fail(errc::malformed_json, "the JSON is in UTF-16; save it as UTF-8");
  }
  text = without_byte_order_mark(text);
  if (text.find_first_not_of(blanks) == std::string_view::npos) {
    return fail(errc::malformed_json, "expected a JSON document, but there is nothing");
  }
  json::parser parser{{}, json::parse_options{.max_depth = deepest}};
  boost::system::error_code error;
  const std::size_t used = parser.write(text.data(), text.size(), error);
  if (error) {
    return malformed(text, used, cause_of(error, text.substr(0, used), text.substr(used)));
  }
  json::value document = parser.release();
  if (most_keys_in(text) != count_members(document)) {
    if (const std::optional<std::size_t> at = find_repeated_key(text)) {
      return malformed(text, *at, "this key is in its object twice");
    }
  }
  return document;
}

std::string print(const json::value& value, Layout layout) {
  Printer printer{layout};
  printer.add(value);
  return std::move(printer).take();
}

}  // namespace tidepool::wire
