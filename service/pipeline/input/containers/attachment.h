#pragma once

#include <cstdint>
#include <span>
#include <string>

#include <fmt/format.h>

namespace tidepool::pipeline {

/// A file attached to a Matroska input. Its contents are never held in memory.
struct Attachment {
  std::string name;
  bool is_font = false;
  /// The position and size of its whole AttachedFile element in the input.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// Lists the attached fonts, or else the other attachments, for use in a warning. Returns an empty string if
/// there are none of that kind.
[[nodiscard]] inline std::string describe_attachments(std::span<const Attachment> attachments, bool fonts) {
  constexpr std::size_t max_named = 5;
  std::size_t count = 0;
  std::string names;
  for (const Attachment& attachment : attachments) {
    if (attachment.is_font == fonts && ++count <= max_named) {
      names += (names.empty() ? "" : ", ") + attachment.name;
    }
  }
  return count == 0 ? ""
                    : fmt::format("{} {}{} ({}{})", count, fonts ? "attached font" : "attachment",
                                  count == 1 ? "" : "s", names, count > max_named ? " and others" : "");
}

}  // namespace tidepool::pipeline
