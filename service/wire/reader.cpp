#include "service/wire/reader.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tidepool/pipeline/errors.h>

#include "service/pipeline/spec/location.h"

namespace tidepool::wire {
namespace {

/// A short description of a user's value, for an error message.
std::string shown(const json::value& value) {
  constexpr std::size_t longest = 60;
  if (value.is_structured()) {
    return value.is_array() ? "an array" : "an object";
  }
  if (value.is_double() && std::isinf(value.get_double())) {
    return "infinity";  // The parser reads a number such as 1e999 as infinity.
  }
  const std::string text =
      print(value.is_string() ? json::value(pipeline::shown(std::string{value.get_string()})) : value);
  return text.size() > longest ? text.substr(0, longest) + "..." : text;
}

template <class Number>
void read_unsigned(const JsonNode& node, Number& into) {
  boost::system::error_code error;
  into = node.value->to_number<Number>(error);
  if (error) {
    const bool too_large = node.value->is_number() && node.value->to_number<double>() >
                                                          double{std::numeric_limits<std::uint32_t>::max()};
    node.must_be(too_large ? "a smaller number" : "a whole number, 0 or more");
  }
}

}  // namespace

JsonNode JsonNode::child(const json::value& member, std::string_view key) const {
  std::string path = pointer + '/';
  for (const char letter : key) {
    if (letter == '~' || letter == '/') {
      path += letter == '~' ? "~0" : "~1";
    } else {
      path += letter;
    }
  }
  return {&member, std::move(path), fault};
}

void JsonNode::refuse(const ErrorKind& kind, std::string message) const {
  if (!*fault) {
    *fault = fail(kind, std::move(message), pointer).value();
  }
}

void JsonNode::must_be(std::string_view expected) const {
  refuse(errc::invalid_job, fmt::format("{} must be {}, not {}", pointer.empty() ? "the document" : pointer,
                                        expected, shown(*value)));
}

void read(const JsonNode& node, bool& into) {
  if (node.value->is_bool()) {
    into = node.value->get_bool();
  } else {
    node.must_be("true or false");
  }
}

void read(const JsonNode& node, double& into) {
  if (node.value->is_number()) {
    into = node.value->to_number<double>();
  } else {
    node.must_be("a number");
  }
}

void read(const JsonNode& node, std::int32_t& into) {
  using Range = std::numeric_limits<std::int32_t>;
  boost::system::error_code error;
  into = node.value->to_number<std::int32_t>(error);
  if (error) {
    node.must_be(fmt::format("a whole number from {} to {}", Range::min(), Range::max()));
  }
}

void read(const JsonNode& node, std::uint32_t& into) { read_unsigned(node, into); }
void read(const JsonNode& node, std::uint64_t& into) { read_unsigned(node, into); }

void read(const JsonNode& node, std::string& into) {
  if (const json::string* string = node.value->if_string()) {
    into.assign(string->data(), string->size());
  } else {
    node.must_be("a string");
  }
}

void read(const JsonNode& node, std::filesystem::path& into) {
  std::string text;
  read(node, text);
  into = std::move(text);
}

void read(const JsonNode& node, Bytes& into) {
  std::uint64_t count = 0;
  read(node, count);
  into = Bytes{count};
}

std::size_t read_choice(const JsonNode& node, std::span<const std::string_view> names) {
  if (const json::string* string = node.value->if_string()) {
    if (const auto found = std::ranges::find(names, std::string_view{*string}); found != names.end()) {
      return static_cast<std::size_t>(found - names.begin());
    }
  }
  node.must_be(fmt::format("one of {}", fmt::join(names, ", ")));
  return 0;
}

JsonMembers::JsonMembers(JsonNode node) : node_(std::move(node)) {
  if (!node_.value->is_object()) {
    node_.must_be("an object");
  }
}

void JsonMembers::allow_only(std::span<const std::string_view> keys) const {
  if (!node_.value->is_object()) {
    return;
  }
  for (const json::key_value_pair& member : node_.value->get_object()) {
    if (const std::string_view key = member.key(); std::ranges::find(keys, key) == keys.end()) {
      node_.child(member.value(), key)
          .refuse(errc::unknown_field, fmt::format("unknown field {}; the fields here are {}",
                                                   shown(json::value(member.key())), fmt::join(keys, ", ")));
      return;
    }
  }
}

std::optional<JsonNode> JsonMembers::find(std::string_view key) const {
  const json::object* object = node_.value->if_object();
  const json::value* member = object == nullptr ? nullptr : object->if_contains(key);
  if (member == nullptr || member->is_null()) {
    return std::nullopt;
  }
  return node_.child(*member, key);
}

std::optional<JsonNode> JsonMembers::require(std::string_view key) const {
  std::optional<JsonNode> member = find(key);
  if (!member) {
    const JsonNode missing = node_.child(*node_.value, key);
    missing.refuse(errc::invalid_job, fmt::format("{} is required", missing.pointer));
  }
  return member;
}

}  // namespace tidepool::wire
