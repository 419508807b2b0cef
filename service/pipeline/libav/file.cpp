#include "service/pipeline/libav/file.h"

#include "gst-plugin/lib/guard.h"
#include "service/pipeline/file_io.h"

namespace tidepool::pipeline {

AvFile::AvFile(const UniqueFd& file, Mode mode, std::stop_token stop)
    : AvFile(&file, nullptr, mode, std::move(stop)) {}

AvFile::AvFile(Source& source, std::stop_token stop)
    : AvFile(nullptr, &source, Mode::read, std::move(stop)) {}

AvFile::AvFile(const UniqueFd* file, Source* source, Mode mode, std::stop_token stop)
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
}

int AvFile::failed(int cause) {
  failure_ = cause;
  return AVERROR(cause);
}

/// As `pread`.
ssize_t AvFile::read_source(std::uint8_t* data, int size) {
  ssize_t count = -1;
  int cause = ENOMEM;
  gst::guarded([&] {
    Result<std::size_t> got =
        source_->read(Bytes{static_cast<std::uint64_t>(position_)},
                      {reinterpret_cast<char*>(data), static_cast<std::size_t>(size)}, stop_);
    if (got) {
      count = static_cast<ssize_t>(*got);
    } else {
      source_error_ = std::move(got.error());
      cause = EIO;
    }
  });
  errno = cause;
  return count;
}

int AvFile::read(std::uint8_t* data, int size) {
  if (stop_.stop_requested()) {
    return failed(ECANCELED);
  }
  const ssize_t got = source_ != nullptr ? read_source(data, size)
                                         : TEMP_FAILURE_RETRY(::pread(file_->get(), data, size, position_));
  if (got <= 0) {
    // A damaged index can point past any size that a file may have.
    return got == 0 || errno == EINVAL ? AVERROR_EOF : failed(errno);
  }
  position_ += got;
  note_file_movement();
  return static_cast<int>(got);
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

/// libavformat turns relative seeks into absolute ones before they come here.
std::int64_t AvFile::seek(std::int64_t offset, int whence) {
  if (whence == AVSEEK_SIZE) {
    return static_cast<std::int64_t>((source_ != nullptr ? source_->size() : size_of(*file_)).count());
  }
  if (whence != SEEK_SET || offset < 0) {
    return AVERROR(EINVAL);
  }
  position_ = offset;
  return position_;
}

}  // namespace tidepool::pipeline
