#include "service/pipeline/libav/file.h"

#include <algorithm>
#include <utility>

#include "gst-plugin/support/guard.h"
#include "service/pipeline/file_io.h"

namespace tidepool::pipeline {

AvFile::AvFile(const UniqueFd& file, Mode mode, std::stop_token stop)
    : AvFile(&file, nullptr, mode, AccessPattern::random, std::move(stop)) {}

AvFile::AvFile(Source& source, std::stop_token stop, AccessPattern access)
    : AvFile(nullptr, &source, Mode::read, access, std::move(stop)) {}

AvFile::AvFile(const UniqueFd* file, Source* source, Mode mode, AccessPattern access, std::stop_token stop)
    : file_(file), source_(source), stop_(std::move(stop)) {
  constexpr int buffer_bytes = 65536;
  std::unique_ptr<void, decltype(&av_free)> buffer{av_malloc(buffer_bytes), av_free};
  stream_ = allocated(!buffer ? nullptr
                              : avio_alloc_context(
                                    static_cast<unsigned char*>(buffer.get()), buffer_bytes,
                                    mode == Mode::write ? 1 : 0, this,
                                    [](void* self, std::uint8_t* data, int size) {
                                      return static_cast<AvFile*>(self)->read(data, size);
                                    },
                                    [](void* self, auto* data, int size) {
                                      return static_cast<AvFile*>(self)->write(data, size);
                                    },
                                    [](void* self, std::int64_t offset, int whence) {
                                      return static_cast<AvFile*>(self)->seek(offset, whence);
                                    }));
  std::ignore = buffer.release();
  if (access == AccessPattern::sequential) {
    stream_->seek = nullptr;
    stream_->seekable = 0;
  }
}

void AvFile::limit_reads(Bytes max_read, Bytes max_total) {
  max_read_ = max_read;
  max_total_ = max_total;
  total_ = {};
}

Bytes AvFile::take_rejected_read() {
  total_ = zeros_ = {};
  if (rejected_ > Bytes{}) {
    stream_->error = stream_->eof_reached = 0;
  }
  return std::exchange(rejected_, {});
}

int AvFile::failed(int cause) {
  failure_ = cause;
  return AVERROR(cause);
}

int AvFile::read_source(std::uint8_t* data, int size) {
  // `MemoryCeiling::enforce` detects a failed allocation from `errno`, so the read must not overwrite it.
  const int earlier_cause = errno;
  int count = AVERROR(ENOMEM);
  gst::guarded([&] {
    Result<std::size_t> got =
        source_->read(Bytes{static_cast<std::uint64_t>(position_)},
                      {reinterpret_cast<char*>(data), static_cast<std::size_t>(size)}, stop_);
    count = got ? static_cast<int>(*got) : AVERROR(EIO);
    if (!got) {
      source_error_ = std::move(got.error());
    }
  });
  errno = count == AVERROR(ENOMEM) ? ENOMEM : earlier_cause;
  return count;
}

int AvFile::read(std::uint8_t* data, int size) {
  if (stop_.stop_requested()) {
    return failed(ECANCELED);
  }
  if (const Bytes asked{static_cast<std::uint64_t>(size)};
      asked > max_read_ || total_ > max_total_ || zeros_ > mib(1)) {
    rejected_ = std::max(rejected_, asked);
    return AVERROR_INVALIDDATA;
  }
  int got = 0;
  if (source_ != nullptr) {
    got = read_source(data, size);
  } else if (got = static_cast<int>(TEMP_FAILURE_RETRY(::pread(file_->get(), data, size, position_)));
             got < 0) {
    got = AVERROR(errno);
  }
  if (got <= 0) {
    return got == 0 ? AVERROR_EOF : failed(AVUNERROR(got));
  }
  position_ += got;
  const Bytes count{static_cast<std::uint64_t>(got)};
  total_ += count;
  zeros_ = !max_total_.overflowed() && is_all_zeros({data, count.count()}) ? zeros_ + count : Bytes{};
  note_file_movement();
  return got;
}

int AvFile::write(const std::uint8_t* data, int size) {
  if (stop_.stop_requested()) {
    return failed(ECANCELED);
  }
  if (!write_at(*file_, Bytes{static_cast<std::uint64_t>(position_)},
                {reinterpret_cast<const char*>(data), static_cast<std::size_t>(size)})) {
    return failed(errno);
  }
  position_ += size;
  return size;
}

/// libavformat converts relative seeks to absolute ones before it calls this.
std::int64_t AvFile::seek(std::int64_t offset, int whence) {
  if (whence == AVSEEK_SIZE) {
    const std::optional<Bytes> size = source_ != nullptr ? source_->size() : size_of(*file_);
    return size ? static_cast<std::int64_t>(size->count()) : AVERROR(ENOSYS);
  }
  if (whence != SEEK_SET || offset < 0) {
    return AVERROR(EINVAL);
  }
  position_ = offset;
  return position_;
}

}  // namespace tidepool::pipeline
