#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "service/pipeline/byte_order.h"
#include "service/pipeline/storage/source.h"

namespace tidepool::pipeline {

/// Reads small ranges from anywhere in a source, which must outlive the reader. A failure or a stop is
/// treated as the end of the file, because the demuxer will meet the same failure and report it.
class ByteReader {
 public:
  ByteReader(Source& source, std::stop_token stop) : source_(source), stop_(std::move(stop)) {}

  [[nodiscard]] std::uint64_t size() const { return source_.size().value_or(Bytes{}).count(); }
  /// The result is shorter than `count` at the end of the file.
  [[nodiscard]] std::string at(std::uint64_t offset, std::size_t count) const;
  /// Reads a big-endian number of `count` bytes.
  [[nodiscard]] std::uint64_t number_at(std::uint64_t offset, std::size_t count) const;
  /// Returns the offset of the first `pattern` that starts in [`from`, `to`), or else `to`.
  [[nodiscard]] std::uint64_t find(std::string_view pattern, std::uint64_t from, std::uint64_t to) const;

 private:
  Source& source_;
  std::stop_token stop_;
};

}  // namespace tidepool::pipeline
