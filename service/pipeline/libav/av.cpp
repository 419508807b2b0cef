#include "service/pipeline/libav/av.h"

#include <algorithm>
#include <array>
#include <mutex>

extern "C" {
#include <libavutil/opt.h>
}

#include "gst-plugin/lib/guard.h"
#include "service/pipeline/file_io.h"
#include "service/pipeline/planning/picture.h"

namespace tidepool::pipeline {
namespace {

AvLog*& current_log() {
  thread_local AvLog* log = nullptr;
  return log;
}

}  // namespace

void AvRelease::operator()(AVCodecContext* context) const {
  const AvLog log;
  avcodec_free_context(&context);
}

void AvRelease::operator()(AVFormatContext* context) const {
  const AvLog log;
  if (context->iformat != nullptr) {
    avformat_close_input(&context);
  } else {
    avformat_free_context(context);
  }
}

void AvRelease::operator()(AVIOContext* stream) const {
  av_free(stream->buffer);
  avio_context_free(&stream);
}

Packet new_packet(std::string_view bytes) {
  Packet packet = allocated(av_packet_alloc());
  if (av_new_packet(packet.get(), static_cast<int>(bytes.size())) < 0) {
    throw std::bad_alloc{};
  }
  std::ranges::copy(bytes, packet->data);
  return packet;
}

void add_side_data(AVPacket& packet, AVPacketSideDataType type, std::string_view bytes) {
  std::uint8_t* data = av_packet_new_side_data(&packet, type, bytes.size());
  std::ranges::copy(bytes, data != nullptr ? data : throw std::bad_alloc{});
}

std::string_view side_data_of(const AVPacket& packet, AVPacketSideDataType type) {
  std::size_t size = 0;
  const std::uint8_t* data = av_packet_get_side_data(&packet, type, &size);
  return {reinterpret_cast<const char*>(data), size};
}

std::string_view record_of(const AVCodecParameters& codec) {
  return {reinterpret_cast<const char*>(codec.extradata), static_cast<std::size_t>(codec.extradata_size)};
}

std::string entry_of(const AVDictionary* entries, const char* name) {
  const AVDictionaryEntry* entry = av_dict_get(entries, name, nullptr, 0);
  return entry == nullptr ? "" : entry->value;
}

std::optional<Time> time_of(std::int64_t ticks, AVRational base) {
  constexpr std::int64_t largest = std::int64_t{1} << 61;
  const std::int64_t time = ticks == AV_NOPTS_VALUE ? ticks : av_rescale_q(ticks, base, nanosecond);
  return time > -largest && time < largest ? std::optional{Time{time}} : std::nullopt;
}

std::optional<Time> showing_time(const AVPacket& packet, AVRational base) {
  return time_of(packet.pts == AV_NOPTS_VALUE ? packet.dts : packet.pts, base);
}

std::optional<Time> decoding_time(const AVPacket& packet, AVRational base) {
  return time_of(packet.dts == AV_NOPTS_VALUE ? packet.pts : packet.dts, base);
}

double in_seconds(Time time) { return std::chrono::duration<double>{time}.count(); }

AvOwned<AVCodecContext> open_decoder(const AVCodecParameters& codec) {
  const AVCodec* decoder = avcodec_find_decoder(codec.codec_id);
  if (decoder == nullptr) {
    return nullptr;
  }
  auto context = allocated(avcodec_alloc_context3(decoder));
  context->pkt_timebase = nanosecond;
  context->max_pixels = std::int64_t{longest_side} * longest_side;
  return avcodec_parameters_to_context(context.get(), &codec) < 0 ||
                 avcodec_open2(context.get(), decoder, nullptr) < 0
             ? nullptr
             : std::move(context);
}

AvOwned<AVBSFContext> open_filter(const char* name, AVCodecID codec, const AvOptions& options) {
  const AvLog log;
  AVBSFContext* made = nullptr;
  av_bsf_alloc(av_bsf_get_by_name(name), &made);
  auto filter = allocated(made);
  filter->par_in->codec_id = codec;
  for (const auto& [option, value] : options) {
    av_opt_set(made, option.c_str(), value.c_str(), AV_OPT_SEARCH_CHILDREN);
  }
  return av_bsf_init(made) == 0 ? std::move(filter) : nullptr;
}

bool apply_filter(AVBSFContext& filter, AVPacket& packet) {
  const AvLog log;
  return av_bsf_send_packet(&filter, &packet) == 0 && av_bsf_receive_packet(&filter, &packet) == 0;
}

AvLog::AvLog() : outer_(std::exchange(current_log(), this)) {
  static std::once_flag installed;
  std::call_once(installed, av_log_set_callback, hear);
}

AvLog::~AvLog() { current_log() = outer_; }

void AvLog::hear(void* source, int level, const char* format, va_list values) noexcept {
  AvLog* log = current_log();
  if (log == nullptr) {
    av_log_default_callback(source, level, format, values);
  } else if (level <= AV_LOG_ERROR && log->first_error_.empty()) {
    std::array<char, 200> line{};
    int with_prefix = 0;
    av_log_format_line(source, level, format, values, line.data(), line.size(), &with_prefix);
    gst::guarded([&] {
      log->first_error_ = line.data();
      log->first_error_.erase(log->first_error_.find_last_not_of(".\n ") + 1);
    });
  }
}

std::string AvLog::explain(int status) const {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(status, text.data(), text.size());
  return first_error_.empty() ? text.data() : first_error_;
}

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
