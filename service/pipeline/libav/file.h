#pragma once

#include <optional>
#include <stop_token>

#include "pool/unique_fd.h"
#include "service/pipeline/libav/av.h"
#include "service/pipeline/storage/source.h"

namespace tidepool::pipeline {

/// An open file or a source as libavformat reads or writes it, with a position of its own.
class AvFile {
 public:
  enum class Mode { read, write };
  enum class Access { random, sequential };

  /// The file must outlive this. After a stop, every access fails.
  AvFile(const UniqueFd& file, Mode mode, std::stop_token stop);
  /// For reading. The source must outlive this.
  AvFile(Source& source, std::stop_token stop, Access access = Access::random);
  AvFile(const AvFile&) = delete;
  AvFile& operator=(const AvFile&) = delete;
  ~AvFile() = default;

  [[nodiscard]] AVIOContext* get() const { return stream_.get(); }
  /// The `errno` of a failed access, `ECANCELED` after a stop, or zero.
  [[nodiscard]] int failure() const { return failure_; }
  /// What a source said of its failure.
  [[nodiscard]] const std::optional<Error>& source_error() const { return source_error_; }

  /// Bounds what a demuxer can gather in memory. From now on a read is refused if it asks for more than
  /// `piece` at once, or if it would bring the bytes read since the last `take_refusal` above `total`. With a
  /// `total`, a long run of zeros is cut short in the same way.
  void limit_reads(Bytes piece, Bytes total = Bytes::overflow());
  /// The size of the largest read that was refused since the last call, or zero. Reading can then go on.
  [[nodiscard]] Bytes take_refusal();

 private:
  AvFile(const UniqueFd* file, Source* source, Mode mode, Access access, std::stop_token stop);

  int read_source(std::uint8_t* data, int size);
  int read(std::uint8_t* data, int size);
  int write(const std::uint8_t* data, int size);
  std::int64_t seek(std::int64_t offset, int whence);
  int failed(int cause);

  /// One of these two is null.
  const UniqueFd* file_;
  Source* source_;
  std::stop_token stop_;
  std::int64_t position_ = 0;
  int failure_ = 0;
  std::optional<Error> source_error_;
  Bytes largest_piece_ = Bytes::overflow();
  Bytes largest_total_ = Bytes::overflow();
  Bytes total_;
  Bytes zeros_;
  Bytes refused_;
  AvOwned<AVIOContext> stream_;
};

}  // namespace tidepool::pipeline
