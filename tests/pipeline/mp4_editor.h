#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "tests/support/service/scratch.h"

namespace tidepool::test {

/// Encodes the values as big-endian 32-bit fields.
inline std::string fields(const std::vector<std::int64_t>& values) {
  std::string bytes;
  for (const std::int64_t value : values) {
    for (const unsigned shift : {24U, 16U, 8U, 0U}) {
      bytes += static_cast<char>(static_cast<std::uint64_t>(value) >> shift);
    }
  }
  return bytes;
}

inline std::string box(const std::string& type, const std::string& body) {
  return fields({static_cast<std::int64_t>(body.size()) + 8}) + type + body;
}

/// Edits an MP4 to add boxes that ffmpeg cannot write. Sizes may change only if the `moov` box is last in the
/// file.
class Mp4Editor {
 public:
  explicit Mp4Editor(const std::filesystem::path& file) : bytes(contents_of(file)) {}

  /// Returns the offset of the `nth` box of a type, counting from the start of `moov`.
  [[nodiscard]] std::size_t find(const std::string& type, int nth = 0) const {
    std::size_t at = bytes.rfind("moov");
    for (int passed = 0; passed <= nth; ++passed) {
      at = bytes.find(type, at + 1);
    }
    if (at == std::string::npos) {
      throw std::runtime_error{"there is no box " + type};
    }
    return at - 4;
  }

  void set(std::size_t at, std::int64_t value) { bytes.replace(at, 4, fields({value})); }

  void replace(const std::string& type, int nth, const std::string& with) {
    const std::size_t at = find(type, nth);
    splice(at, size_at(at), with);
  }

  /// Puts `more` in front of a box, in the same parent.
  void insert_before(const std::string& type, const std::string& more) { splice(find(type), 0, more); }

  std::string bytes;

 private:
  [[nodiscard]] std::size_t size_at(std::size_t at) const {
    std::size_t size = 0;
    for (const char byte : bytes.substr(at, 4)) {
      size = size << 8U | static_cast<unsigned char>(byte);
    }
    return size;
  }

  void splice(std::size_t at, std::size_t removed, const std::string& added) {
    for (const char* type :
         {"moov", "trak", "edts", "mdia", "minf", "stbl", "stsd", "avc1", "hvc1", "hev1"}) {
      const std::size_t name = bytes.rfind(type, at);
      if (name != std::string::npos && name + 4 > bytes.rfind("moov") && name - 4 + size_at(name - 4) > at) {
        set(name - 4, static_cast<std::int64_t>(size_at(name - 4) + added.size() - removed));
      }
    }
    bytes.replace(at, removed, added);
  }
};

}  // namespace tidepool::test
