#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Reads and writes integers of up to eight bytes, as containers and codecs store them.
namespace tidepool::pipeline {

[[nodiscard]] inline std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : bytes) {
    value = value << 8U | static_cast<unsigned char>(byte);
  }
  return value;
}

[[nodiscard]] inline std::uint64_t little_endian(std::string_view bytes) {
  return big_endian(std::string{bytes.rbegin(), bytes.rend()});
}

/// The lowest `count` bytes of `value`.
[[nodiscard]] inline std::string big_endian_bytes(std::uint64_t value, std::size_t count) {
  std::string bytes(count, '\0');
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte, value >>= 8U) {
    *byte = static_cast<char>(value & 0xffU);
  }
  return bytes;
}

}  // namespace tidepool::pipeline
