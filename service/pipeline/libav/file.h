#pragma once

#include <optional>
#include <stop_token>

#include "pool/unique_fd.h"
#include "service/pipeline/libav/av.h"
#include "service/pipeline/storage/source.h"

namespace tidepool::pipeline {

/// An `AVIOContext` over an open file or a `Source`. It keeps its own file position.
class AvFile {
 public:
  enum class Mode { read, write };
  enum class AccessPattern { random, sequential };

  /// `file` must outlive this object. Once a stop is requested, every read and write fails.
  AvFile(const UniqueFd& file, Mode mode, std::stop_token stop);
  /// Opens `source` for reading. It must outlive this object.
  AvFile(Source& source, std::stop_token stop, AccessPattern access = AccessPattern::random);
  AvFile(const AvFile&) = delete;
  AvFile& operator=(const AvFile&) = delete;
  ~AvFile() = default;

  [[nodiscard]] AVIOContext* get() const { return stream_.get(); }
  /// The `errno` of a failed access, `ECANCELED` after a stop, or zero.
  [[nodiscard]] int failure() const { return failure_; }
  /// The error that the source returned, if a read failed.
  [[nodiscard]] const std::optional<Error>& source_error() const { return source_error_; }

  /// Limits how much a demuxer can gather in memory. From now on a read is rejected if it asks for more than
  /// `max_read` at once, or if more than `max_total` has been read since the last call of
  /// `take_rejected_read`. If `max_total` is set, a read is also rejected after a long run of zeros.
  void limit_reads(Bytes max_read, Bytes max_total = Bytes::overflow());
  /// Returns the size of the largest read that was rejected since the last call, or zero, and lets reading
  /// continue.
  [[nodiscard]] Bytes take_rejected_read();

 private:
  AvFile(const UniqueFd* file, Source* source, Mode mode, AccessPattern access, std::stop_token stop);

  int read_source(std::uint8_t* data, int size);
  int read(std::uint8_t* data, int size);
  int write(const std::uint8_t* data, int size);
  std::int64_t seek(std::int64_t offset, int whence);
  int failed(int cause);

  /// Exactly one of `file_` and `source_` is set.
  const UniqueFd* file_;
  Source* source_;
  std::stop_token stop_;
  std::int64_t position_ = 0;
  int failure_ = 0;
  std::optional<Error> source_error_;
  Bytes max_read_ = Bytes::overflow();
  Bytes max_total_ = Bytes::overflow();
  Bytes total_;
  Bytes zeros_;
  Bytes rejected_;
  AvOwned<AVIOContext> stream_;
};

}  // namespace tidepool::pipeline
