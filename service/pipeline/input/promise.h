#pragma once

#include <optional>

#include <tidepool/pipeline/job.h>

#include "service/pipeline/input/reader.h"

namespace tidepool::pipeline {

/// What the outermost structure of an MP4, Matroska or RIFF file gives as its size, unless it was left open.
[[nodiscard]] std::optional<Bytes> declared_size(Source& source, const std::stop_token& stop);

/// As in `MediaInfo::duration`, once the reader has studied the file.
[[nodiscard]] std::optional<Time> length_of(const Reader& reader);

/// How far the reading of a file came.
struct Reach {
  /// Where the picture and sound end that could be decoded.
  Time media{};

  /// Where in the file the last packet ends.
  Bytes bytes;
};

/// What a file's header promises. A demuxer takes a file that falls short for one that has ended.
class Promise {
 public:
  /// Once the reader has studied the file.
  Promise(Source& source, const Reader& reader, const std::stop_token& stop);

  /// Fails with `input_truncated` when so many bytes are missing that there is no need to decode the rest.
  [[nodiscard]] Result<> check_size() const;
  /// Fails with `input_truncated`, or with `input_corrupt` if no bytes are missing, when what could be
  /// decoded ends well before the promised length and before the end of `trim`.
  [[nodiscard]] Result<> check_length(const Reach& reach, const Trim& trim) const;

 private:
  Bytes size_;
  std::optional<Bytes> declared_;
  std::optional<Time> length_;
  bool length_is_of_samples_ = false;
};

}  // namespace tidepool::pipeline
