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

/// A value being decoded, and where it is in its document. Decoding goes on after a fault, and the first one
/// is kept, so that a decoder is a plain list of fields. A type is decodable when it has a `read` overload.
struct Node {
  const json::value* value = nullptr;
  /// A JSON pointer.
  std::string pointer;
  std::optional<Error>* fault = nullptr;

  [[nodiscard]] Node child(const json::value& member, std::string_view key) const;
  void refuse(const ErrorKind& kind, std::string message) const;
  /// Refuses the value as not being `expected`, such as "a string".
  void must_be(std::string_view expected) const;
};

void read(const Node& node, bool& into);
void read(const Node& node, double& into);
void read(const Node& node, std::int32_t& into);
void read(const Node& node, std::uint32_t& into);
void read(const Node& node, std::uint64_t& into);
void read(const Node& node, std::string& into);
void read(const Node& node, std::filesystem::path& into);
void read(const Node& node, Bytes& into);

/// The index of the node's string in `names`.
[[nodiscard]] std::size_t read_choice(const Node& node, std::span<const std::string_view> names);

template <class Enum>
  requires std::is_enum_v<Enum>
void read(const Node& node, Enum& into) {
  into = static_cast<Enum>(read_choice(node, names_of(into)));
}

template <class T>
void read(const Node& node, std::optional<T>& into) {
  read(node, into.emplace());
}

/// Calls `visit(Node)` for each item of an array.
template <class Visit>
void for_each_item(const Node& node, Visit visit) {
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
void read(const Node& node, std::vector<T>& into) {
  into.clear();
  for_each_item(node, [&](const Node& item) { read(item, into.emplace_back()); });
}

/// Reads the members of one object. A member that is null counts as absent.
class Members {
 public:
  explicit Members(Node node);

  /// Refuses any member but these. Call it first: a misspelt name explains a missing one.
  void allow_only(std::span<const std::string_view> keys) const;

  [[nodiscard]] std::optional<Node> find(std::string_view key) const;
  /// Like `find`, but refuses the object when the member is absent.
  [[nodiscard]] std::optional<Node> require(std::string_view key) const;

  /// Leaves `into` alone when the member is absent.
  template <class T>
  void optional(std::string_view key, T& into) const {
    if (const std::optional<Node> member = find(key)) {
      read(*member, into);
    }
  }

  template <class T>
  void required(std::string_view key, T& into) const {
    if (const std::optional<Node> member = require(key)) {
      read(*member, into);
    }
  }

 private:
  Node node_;
};

/// Fields that `value` leaves out keep what they have in `base`. `context` is passed on to `read`.
template <class T, class... Context>
[[nodiscard]] Result<T> decode(const json::value& value, T base = {}, const Context&... context) {
  std::optional<Error> fault;
  read(Node{&value, {}, &fault}, base, context...);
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
