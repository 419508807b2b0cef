#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavcodec/bsf.h>
#include <libavformat/avformat.h>
#include <libavutil/audio_fifo.h>
#include <libswresample/swresample.h>
}

#include "gst-plugin/support/libav.h"
#include "service/pipeline/libav/log.h"
#include "service/pipeline/libav/times.h"

// RAII ownership of FFmpeg's handles, and helpers for its packets, dictionaries, decoders and filters.
namespace tidepool::pipeline {

/// Extends the plugin's deleter with the handles that only the pipeline uses. Codec and format contexts log
/// while they are freed, so this deleter captures that output.
struct LibavDeleter : codecs::LibavRelease {
  using codecs::LibavRelease::operator();
  void operator()(AVAudioFifo* samples) const { av_audio_fifo_free(samples); }
  void operator()(AVBSFContext* filter) const { av_bsf_free(&filter); }
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): this overload captures the log.
  void operator()(AVCodecContext* context) const;
  void operator()(AVCodecParameters* codec) const { avcodec_parameters_free(&codec); }
  void operator()(AVFormatContext* context) const;
  void operator()(AVIOContext* stream) const;
  void operator()(SwrContext* resampler) const { swr_free(&resampler); }
};

template <class T>
using AvOwned = std::unique_ptr<T, LibavDeleter>;
using Packet = AvOwned<AVPacket>;

/// Takes ownership of a handle that was just allocated. Throws `std::bad_alloc` if it is null.
template <class T>
[[nodiscard]] AvOwned<T> allocated(T* handle) {
  return handle != nullptr ? AvOwned<T>{handle} : throw std::bad_alloc{};
}

/// The next three functions throw `std::bad_alloc` if memory runs out.
[[nodiscard]] Packet new_packet(std::string_view bytes);
/// Returns a new packet that holds `bytes`, with the timestamps, flags and side data of `model`.
[[nodiscard]] Packet with_bytes(const AVPacket& model, std::string_view bytes);
void add_side_data(AVPacket& packet, AVPacketSideDataType type, std::string_view bytes);
/// These two return an empty view if there is no such data.
[[nodiscard]] std::string_view side_data_of(const AVPacket& packet, AVPacketSideDataType type);
[[nodiscard]] std::string_view extradata_of(const AVCodecParameters& codec);

/// Throws `std::bad_alloc` if memory runs out.
[[nodiscard]] AvOwned<AVCodecParameters> duplicate_of(const AVCodecParameters& codec);

[[nodiscard]] std::string_view bytes_of(const AVPacket& packet);
[[nodiscard]] bool is_all_zeros(std::span<const std::uint8_t> bytes);

/// Whether a stream is video, not counting cover art and chapter thumbnails.
[[nodiscard]] bool is_video(const AVStream& stream);
[[nodiscard]] bool is_audio(const AVStream& stream);
[[nodiscard]] bool is_subtitle(const AVStream& stream);

/// A private bit in `AVPacket::flags`. It marks a packet that does not continue from the previous one of its
/// track: the first packet of an edit, or the first after a timestamp jump.
inline constexpr int discontinuity_flag = 1 << 24;

using AvOptions = std::map<std::string, std::string>;

/// Passes the options to `use` as a dictionary. `use` may replace the dictionary, as FFmpeg's `open`
/// functions do.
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

/// Returns the value of a dictionary's entry, or an empty string if there is none.
[[nodiscard]] std::string entry_of(const AVDictionary* entries, const char* name);

/// Opens a decoder for packets that are timed in nanoseconds. Returns null if the codec has no decoder, or if
/// the decoder rejects the parameters.
[[nodiscard]] AvOwned<AVCodecContext> open_decoder(const AVCodecParameters& codec);

/// Opens a bitstream filter that outputs one packet for each input packet. Returns null if the filter does
/// not support the codec.
[[nodiscard]] AvOwned<AVBSFContext> open_filter(const char* name, AVCodecID codec,
                                                const AvOptions& options = {});
[[nodiscard]] bool apply_filter(AVBSFContext& filter, AVPacket& packet);

}  // namespace tidepool::pipeline
