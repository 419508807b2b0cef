#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavcodec/bsf.h>
#include <libavformat/avformat.h>
#include <libavutil/audio_fifo.h>
#include <libswresample/swresample.h>
}

#include "pool/unique_fd.h"
#include "service/pipeline/files/source.h"

// What the users of FFmpeg's libraries share.
namespace tidepool::pipeline {

using Time = std::chrono::nanoseconds;
/// The time base of every packet between the reader and the muxer.
inline constexpr AVRational nanosecond{1, 1'000'000'000};

struct AvRelease {
  void operator()(AVAudioFifo* samples) const { av_audio_fifo_free(samples); }
  void operator()(AVBSFContext* filter) const { av_bsf_free(&filter); }
  void operator()(AVCodecContext* context) const;
  void operator()(AVCodecParameters* codec) const { avcodec_parameters_free(&codec); }
  void operator()(AVFormatContext* context) const;
  void operator()(AVFrame* frame) const { av_frame_free(&frame); }
  void operator()(AVIOContext* stream) const;
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
  void operator()(SwrContext* resampler) const { swr_free(&resampler); }
};

template <class T>
using AvOwned = std::unique_ptr<T, AvRelease>;
using Packet = AvOwned<AVPacket>;

/// Takes over what an `av_*_alloc` returned, and throws as `new` does if that is null.
template <class T>
[[nodiscard]] AvOwned<T> allocated(T* handle) {
  return handle != nullptr ? AvOwned<T>{handle} : throw std::bad_alloc{};
}

/// These throw as `new` does.
[[nodiscard]] Packet new_packet(std::string_view bytes);
void add_side_data(AVPacket& packet, AVPacketSideDataType type, std::string_view bytes);
/// These are empty when there is none.
[[nodiscard]] std::string_view side_data_of(const AVPacket& packet, AVPacketSideDataType type);
[[nodiscard]] std::string_view record_of(const AVCodecParameters& codec);

using AvOptions = std::map<std::string, std::string>;

/// Calls `use`, which may replace the dictionary that it is given, as the libraries' `open` functions do.
template <class Use>
int with_options(const AvOptions& options, const Use& use) {
  AVDictionary* entries = nullptr;
  for (const auto& [name, value] : options) {
    av_dict_set(&entries, name.c_str(), value.c_str(), 0);
  }
  const int status = use(&entries);
  av_dict_free(&entries);
  return status;
}

/// Empty when there is no such entry.
[[nodiscard]] std::string entry_of(const AVDictionary* entries, const char* name);

/// Empty for a missing time, and for one so large that sums of it could overflow.
[[nodiscard]] std::optional<Time> time_of(std::int64_t ticks, AVRational base = nanosecond);
/// Where a packet lacks the one time, the other stands in.
[[nodiscard]] std::optional<Time> showing_time(const AVPacket& packet, AVRational base = nanosecond);
[[nodiscard]] std::optional<Time> decoding_time(const AVPacket& packet, AVRational base = nanosecond);
[[nodiscard]] double in_seconds(Time time);

/// Null when the stream's codec has no decoder, or that refuses the stream. Its packets are in nanoseconds.
[[nodiscard]] AvOwned<AVCodecContext> open_decoder(const AVCodecParameters& codec);

/// A bitstream filter that makes one packet of each, null for a codec that it does not take; and the use of
/// one.
[[nodiscard]] AvOwned<AVBSFContext> open_filter(const char* name, AVCodecID codec,
                                                const AvOptions& options = {});
[[nodiscard]] bool apply_filter(AVBSFContext& filter, AVPacket& packet);

/// While one lives, what the libraries log on its thread is kept from the terminal.
class AvLog {
 public:
  AvLog();
  AvLog(const AvLog&) = delete;
  AvLog& operator=(const AvLog&) = delete;
  ~AvLog();

  /// The words for a status, with the first error that was logged.
  [[nodiscard]] std::string explain(int status) const;

 private:
  static void hear(void* source, int level, const char* format, va_list values) noexcept;

  AvLog* outer_;
  std::string first_error_;
};

/// An open file or a source as libavformat reads or writes it, with a position of its own.
class AvFile {
 public:
  enum class Mode { read, write };

  /// The file must outlive this. After a stop, every access fails.
  AvFile(const UniqueFd& file, Mode mode, std::stop_token stop);
  /// For reading. The source must outlive this.
  AvFile(Source& source, std::stop_token stop);
  AvFile(const AvFile&) = delete;
  AvFile& operator=(const AvFile&) = delete;
  ~AvFile() = default;

  [[nodiscard]] AVIOContext* get() const { return stream_.get(); }
  /// The `errno` of a failed access, `ECANCELED` after a stop, or zero.
  [[nodiscard]] int failure() const { return failure_; }
  /// What a source said of its failure.
  [[nodiscard]] const std::optional<Error>& source_error() const { return source_error_; }

 private:
  AvFile(const UniqueFd* file, Source* source, Mode mode, std::stop_token stop);

  ssize_t read_source(std::uint8_t* data, int size);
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
  AvOwned<AVIOContext> stream_;
};

}  // namespace tidepool::pipeline
