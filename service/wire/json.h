#pragma once

#include <string>
#include <string_view>

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <tidepool/pool/error.h>

namespace tidepool::errc {
inline constexpr ErrorKind malformed_json{"malformed_json"};
inline constexpr ErrorKind unknown_field{"unknown_field"};
}  // namespace tidepool::errc

namespace tidepool::wire {

namespace json = boost::json;

/// Reads one UTF-8 document, with or without a byte order mark. An error gives the line and column. It
/// refuses more than 32 levels of nesting, and an object that has a key twice.
[[nodiscard]] Result<json::value> parse(std::string_view text);

enum class JsonLayout { one_line, indented };

/// Always valid JSON in valid UTF-8: bytes that are not UTF-8, as in some file names, become U+FFFD. Decimals
/// have no exponent.
[[nodiscard]] std::string print(const json::value& value, JsonLayout layout = JsonLayout::one_line);

}  // namespace tidepool::wire
