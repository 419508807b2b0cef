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
#include <boost/json/serialize.hpp>
#include <fmt/format.h>

#include "pool/text.h"
#include "service/wire/text.h"

namespace tidepool::wire {
namespace {

/// How deep arrays and objects may be nested. This bounds the stack of any code that walks a document.
constexpr std::size_t max_nesting = 32;
constexpr std::string_view blanks = " \t\r\n";

tl::unexpected<Error> malformed(std::string_view text, std::size_t offset, std::string_view cause) {
  const std::string_view before = text.substr(0, offset);
  const std::size_t line_start = before.rfind('\n') + 1;  // npos wraps to 0.
  return fail(errc::malformed_json,
              fmt::format("malformed JSON at line {}, column {}: {}", std::ranges::count(before, '\n') + 1,
                          before.size() - line_start + 1, cause));
}

/// Describes the syntax error that lies between `before` and `rest`.
std::string cause_of(const boost::system::error_code& error, std::string_view before, std::string_view rest) {
  if (error == json::error::too_deep) {
    return fmt::format("arrays and objects are nested too deep; the limit is {} levels", max_nesting);
  }
  if (rest.starts_with("//") || rest.starts_with("/*") || rest.starts_with('#')) {
    return "JSON has no comments";
  }
  if ((rest.starts_with('}') || rest.starts_with(']')) && trimmed(before).ends_with(',')) {
    return "JSON has no comma after the last item";
  }
  return lookalike_advice(rest).empty() ? error.message() : std::string{lookalike_advice(rest)};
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

/// Counts the colons that follow a quote. In valid JSON that is at least the number of keys, and seldom more.
std::size_t key_count_upper_bound(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t at = text.find(':'); at != std::string_view::npos; at = text.find(':', at + 1)) {
    count += text[at - 1] == '"' || text[text.find_last_not_of(blanks, at - 1)] == '"' ? 1 : 0;
  }
  return count;
}

/// The offset of the first key that an object repeats. `text` must be valid JSON. Boost.JSON would silently
/// keep the last value.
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

// Boost.JSON 1.81's serializer prints 23.5 as 2.35E1, cannot indent, and copies invalid UTF-8 through.
class JsonPrinter {
 public:
  explicit JsonPrinter(JsonLayout layout) : indented_(layout == JsonLayout::indented) {}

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
      text_ += fmt::format_int{*whole}.c_str();
    } else if (const std::uint64_t* large = value.if_uint64()) {
      text_ += fmt::format_int{*large}.c_str();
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
    // Nearly all strings are plain ASCII, and need no serializer.
    const auto is_plain = [](unsigned char byte) {
      return byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\';
    };
    if (std::ranges::all_of(string, is_plain)) {
      text_.append(1, '"').append(string) += '"';
      return;
    }
    json::string valid;
    while (!string.empty()) {
      const Utf8Character next = take_character(string);
      valid += next.code_point ? next.bytes : "\uFFFD";
    }
    text_ += json::serialize(valid);
  }

  void add_decimal(double number) {
    if (!std::isfinite(number)) {
      text_ += "null";
      return;
    }
    std::array<char, 400> digits{};  // The longest double takes 327 characters.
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
  text = without_byte_order_mark(text);
  if (text.find_first_not_of(blanks) == std::string_view::npos) {
    return fail(errc::malformed_json, "expected a JSON document, but there is nothing");
  }
  json::parser parser{{}, json::parse_options{.max_depth = max_nesting}};
  boost::system::error_code error;
  const std::size_t used = parser.write(text.data(), text.size(), error);
  if (error) {
    const std::size_t non_text = find_non_text(text);
    return non_text != std::string_view::npos
               ? malformed(text, non_text, not_utf8_text)
               : malformed(text, used, cause_of(error, text.substr(0, used), text.substr(used)));
  }
  json::value document = parser.release();
  if (key_count_upper_bound(text) != count_members(document)) {
    if (const std::optional<std::size_t> at = find_repeated_key(text)) {
      return malformed(text, *at, "this key is in its object twice");
    }
  }
  return document;
}

std::string print(const json::value& value, JsonLayout layout) {
  JsonPrinter printer{layout};
  printer.add(value);
  return std::move(printer).take();
}

}  // namespace tidepool::wire
