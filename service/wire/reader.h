#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "service/wire/json.h"

namespace tidepool::wire {

/// A JSON value that is being decoded, and its position in the document. Decoding continues after an error
/// and only the first error is kept, so a decoder can be a plain list of fields. A type is decodable when it
/// has a `read` overload.
struct JsonNode {
  const json::value* value = nullptr;
  /// The value's position, as a JSON pointer.
  std::string pointer;
  std::optional<Error>* fault = nullptr;

  [[nodiscard]] JsonNode child(const json::value& member, std::string_view key) const;
  void refuse(const ErrorKind& kind, std::string message) const;
  /// Records the error that the value is not what was `expected`, such as "a string".
  void must_be(std::string_view expected) const;
};

void read(const JsonNode& node, bool& into);
void read(const JsonNode& node, double& into);
void read(const JsonNode& node, std::int32_t& into);
void read(const JsonNode& node, std::uint32_t& into);
void read(const JsonNode& node, std::uint64_t& into);
void read(const JsonNode& node, std::string& into);
void read(const JsonNode& node, std::filesystem::path& into);
void read(const JsonNode& node, Bytes& into);

/// The index of the node's string in `names`.
[[nodiscard]] std::size_t read_choice(const JsonNode& node, std::span<const std::string_view> names);

template <class Enum>
  requires std::is_enum_v<Enum>
void read(const JsonNode& node, Enum& into) {
  into = static_cast<Enum>(read_choice(node, names_of(into)));
}

template <class T>
void read(const JsonNode& node, std::optional<T>& into) {
  read(node, into.emplace());
}

/// Calls `visit(JsonNode)` for each item of an array.
template <class Visit>
void for_each_item(const JsonNode& node, Visit visit) {
  const json::array* array = node.value->if_array();
  if (array == nullptr) {
    node.must_be("an array");
    return;
  }
  for (std::size_t i = 0; i < array->size() && !*node.fault; ++i) {
    visit(node.child((*array)[i], std::to_string(i)));
  }
}

template <class T>
void read(const JsonNode& node, std::vector<T>& into) {
  into.clear();
  for_each_item(node, [&](const JsonNode& item) { read(item, into.emplace_back()); });
}

/// Reads the members of one object. A member that is null counts as absent.
class JsonMembers {
 public:
  explicit JsonMembers(JsonNode node);

  /// Refuses any member that is not in `keys`. Call it first, so that a misspelt name is reported before the
  /// missing member that results from it.
  void allow_only(std::span<const std::string_view> keys) const;

  [[nodiscard]] std::optional<JsonNode> find(std::string_view key) const;
  /// Like `find`, but refuses the object when the member is absent.
  [[nodiscard]] std::optional<JsonNode> require(std::string_view key) const;

  /// Leaves `into` alone when the member is absent.
  template <class T>
  void optional(std::string_view key, T& into) const {
    if (const std::optional<JsonNode> member = find(key)) {
      read(*member, into);
    }
  }

  template <class T>
  void required(std::string_view key, T& into) const {
    if (const std::optional<JsonNode> member = require(key)) {
      read(*member, into);
    }
  }

 private:
  JsonNode node_;
};

/// Fields that `value` leaves out keep what they have in `base`. `context` is passed on to `read`.
template <class T, class... Context>
[[nodiscard]] Result<T> decode(const json::value& value, T base = {}, const Context&... context) {
  std::optional<Error> fault;
  read(JsonNode{&value, {}, &fault}, base, context...);
  if (fault) {
    return fail(std::move(*fault));
  }
  return base;
}

template <class T>
[[nodiscard]] Result<T> parse_as(std::string_view text) {
  return parse(text).and_then([](const json::value& value) { return decode<T>(value); });
}

}  // namespace tidepool::wire
