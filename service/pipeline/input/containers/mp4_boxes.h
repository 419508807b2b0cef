#pragma once

#include <algorithm>
#include <optional>

#include "service/pipeline/input/containers/byte_reader.h"

// The structure of an ISO base media file: MP4 and QuickTime.
namespace tidepool::pipeline::mp4 {

struct Box {
  std::string type;
  /// The offsets of its header, of its contents, and of its declared end.
  std::uint64_t start = 0;
  std::uint64_t body = 0;
  std::uint64_t end = 0;

  [[nodiscard]] static Box whole(const ByteReader& file) { return {"", 0, 0, file.size()}; }
  /// Returns the box with its body advanced past `count` bytes of fields, so that its children can be listed.
  [[nodiscard]] Box after_fields(std::uint64_t count) const { return {type, start, body + count, end}; }
};

/// Returns the box that starts at `offset` within `parent`, if there is one.
[[nodiscard]] inline std::optional<Box> box_at(const ByteReader& file, const Box& parent,
                                               std::uint64_t offset) {
  const std::string head = offset + 8 <= parent.end ? file.at(offset, 16) : "";
  if (head.size() < 8) {
    return std::nullopt;
  }
  const std::uint64_t short_size = big_endian(head.substr(0, 4));
  const std::uint64_t header = short_size == 1 ? 16 : 8;
  const std::uint64_t size = short_size == 1   ? big_endian(head.substr(8))
                             : short_size == 0 ? parent.end - offset
                                               : short_size;
  const std::string type = head.substr(4, 4);
  const bool named = std::ranges::all_of(
      type, [](char letter) { return letter == '\xa9' || (letter >= ' ' && letter <= '~'); });
  if (!named || size < header || size > std::uint64_t{1} << 60U) {
    return std::nullopt;
  }
  return Box{type, offset, offset + header, offset + size};
}

/// Calls `visit` for each child, and returns the end of the last one.
template <class Visit>
std::uint64_t for_each_box(const ByteReader& file, const Box& parent, const Visit& visit) {
  std::uint64_t offset = parent.body;
  while (const std::optional<Box> box = box_at(file, parent, offset)) {
    visit(*box);
    offset = box->end;
  }
  return offset;
}

/// Descends through the given box types, taking the first match at each level.
[[nodiscard]] inline std::optional<Box> find_box(const ByteReader& file, const Box& parent,
                                                 std::initializer_list<std::string_view> path) {
  std::optional<Box> found = parent;
  for (const std::string_view type : path) {
    const Box outer = *found;
    for (found = box_at(file, outer, outer.body); found && found->type != type;) {
      found = box_at(file, outer, found->end);
    }
    if (!found) {
      break;
    }
  }
  return found;
}

}  // namespace tidepool::pipeline::mp4
