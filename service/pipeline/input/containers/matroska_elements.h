#pragma once

#include <bit>
#include <optional>

#include "service/pipeline/input/containers/byte_reader.h"

// The structure of a Matroska or WebM file (RFC 8794 and RFC 9559).
namespace tidepool::pipeline::matroska {

inline constexpr std::uint64_t attachments_id = 0x1941'a469;
inline constexpr std::uint64_t void_id = 0xec;

struct Element {
  std::uint64_t id = 0;
  /// The offsets of its header, of its contents, and of its declared end.
  std::uint64_t start = 0;
  std::uint64_t body = 0;
  std::uint64_t end = 0;
  /// False for an element of unknown size, which ends with its parent.
  bool sized = true;

  [[nodiscard]] static Element whole(const ByteReader& file) { return {0, 0, 0, file.size()}; }
};

/// Returns the element that starts at `offset` within `parent`, if there is one.
[[nodiscard]] inline std::optional<Element> element_at(const ByteReader& file, const Element& parent,
                                                       std::uint64_t offset) {
  const std::string head = offset < parent.end ? file.at(offset, 12) : "";
  const auto length_at = [&](std::size_t index) -> std::size_t {
    return index < head.size() ? std::countl_zero(static_cast<unsigned char>(head[index])) + 1 : 9;
  };
  const std::size_t id_length = length_at(0);
  const std::size_t size_length = length_at(id_length);
  if (id_length > 4 || size_length > 8 || id_length + size_length > head.size()) {
    return std::nullopt;
  }
  const std::uint64_t unknown = (std::uint64_t{1} << (7 * size_length)) - 1;
  const std::uint64_t size = big_endian(head.substr(id_length, size_length)) & unknown;
  const std::uint64_t body = offset + id_length + size_length;
  return Element{big_endian(head.substr(0, id_length)), offset, body,
                 size == unknown ? std::max(parent.end, body) : body + size, size != unknown};
}

template <class Visit>
void for_each_element(const ByteReader& file, const Element& parent, const Visit& visit) {
  for (auto element = element_at(file, parent, parent.body); element;
       element = element_at(file, parent, element->end)) {
    visit(*element);
  }
}

/// Builds the header of an element with `size` bytes of contents. The size field is always eight bytes long.
[[nodiscard]] inline std::string element_header(std::uint64_t id, std::uint64_t size) {
  return big_endian_bytes(id, (std::bit_width(id) + 7) / 8) + '\x01' + big_endian_bytes(size, 7);
}

}  // namespace tidepool::pipeline::matroska
