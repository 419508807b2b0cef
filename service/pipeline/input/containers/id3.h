#pragma once

#include <cstdint>
#include <string_view>

namespace tidepool::pipeline {

/// Returns the size of the ID3v2 tag at the start of `bytes`, or zero if its header is incomplete.
[[nodiscard]] inline std::uint64_t id3v2_size(std::string_view bytes) {
  constexpr std::size_t header_size = 10;
  if (bytes.size() < header_size) {
    return 0;
  }
  std::uint64_t size = 0;
  for (const char digit : bytes.substr(6, 4)) {
    size = size << 7U | (static_cast<unsigned char>(digit) & 0x7fU);
  }
  return header_size + size;
}

}  // namespace tidepool::pipeline
