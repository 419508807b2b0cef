#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "service/pipeline/byte_order.h"
#include "service/pipeline/file_io.h"
#include "service/pipeline/storage/source.h"

namespace tidepool::pipeline {

/// Reads small ranges from anywhere in a source, which must outlive the reader. A failure or a stop is
/// treated as the end of the file, because the demuxer will meet the same failure and report it.
class ByteReader {
 public:
  ByteReader(Source& source, std::stop_token stop) : source_(source), stop_(std::move(stop)) {}

  [[nodiscard]] std::uint64_t size() const { return source_.size().value_or(Bytes{}).count(); }

  /// The result is shorter than `count` at the end of the file.
  [[nodiscard]] std::string at(std::uint64_t offset, std::size_t count) const {
    std::string data(count, '\0');
    std::size_t filled = 0;
    for (std::size_t got = 1; got > 0 && filled < count && !stop_.stop_requested(); filled += got) {
      got = source_.read(Bytes{offset} + Bytes{filled}, std::span{data}.subspan(filled), stop_).value_or(0);
    }
    data.resize(filled);
    note_file_movement();
    return data;
  }

  /// Reads a big-endian number of `count` bytes.
  [[nodiscard]] std::uint64_t number_at(std::uint64_t offset, std::size_t count) const {
    return big_endian(at(offset, count));
  }

  /// Returns the offset of the first `pattern` that starts in [`from`, `to`), or else `to`.
  [[nodiscard]] std::uint64_t find(std::string_view pattern, std::uint64_t from, std::uint64_t to) const {
    constexpr std::size_t step = 4096;
    for (; from < to; from += step) {
      if (const std::size_t found = at(from, step + pattern.size()).find(pattern);
          found != std::string::npos) {
        return std::min(from + found, to);
      }
    }
    return to;
  }

 private:
  Source& source_;
  std::stop_token stop_;
};

}  // namespace tidepool::pipeline
