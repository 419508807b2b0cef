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

#include "gst-plugin/codecs/lean/av.h"
#include "service/pipeline/libav/log.h"
#include "service/pipeline/libav/times.h"

// Ownership of FFmpeg's handles, and the small steps that its libraries' users share.
namespace tidepool::pipeline {

/// The elements' release, with the handles that only a job has. Contexts are freed out of the terminal's
/// hearing.
struct AvRelease : codecs::AvRelease {
  using codecs::AvRelease::operator();
  void operator()(AVAudioFifo* samples) const { av_audio_fifo_free(samples); }
  void operator()(AVBSFContext* filter) const { av_bsf_free(&filter); }
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): this one keeps quiet.
  void operator()(AVCodecContext* context) const;
  void operator()(AVCodecParameters* codec) const { avcodec_parameters_free(&codec); }
  void operator()(AVFormatContext* context) const;
  void operator()(AVIOContext* stream) const;
  void operator()(SwrContext* resampler) const { swr_free(&resampler); }
};

template <class T>
using AvOwned = std::unique_ptr<T, AvRelease>;
using Packet = AvOwned<AVPacket>;

/// As `codecs::allocated`.
template <class T>
[[nodiscard]] AvOwned<T> allocated(T* handle) {
  return handle != nullptr ? AvOwned<T>{handle} : throw std::bad_alloc{};
}

/// These throw as `new` does.
[[nodiscard]] Packet new_packet(std::string_view bytes);
/// A packet with the times, flags and side data of `model`.
[[nodiscard]] Packet with_bytes(const AVPacket& model, std::string_view bytes);
void add_side_data(AVPacket& packet, AVPacketSideDataType type, std::string_view bytes);
/// These are empty when there is none.
[[nodiscard]] std::string_view side_data_of(const AVPacket& packet, AVPacketSideDataType type);
[[nodiscard]] std::string_view record_of(const AVCodecParameters& codec);

[[nodiscard]] std::string_view bytes_of(const AVPacket& packet);
[[nodiscard]] bool is_all_zeros(std::span<const std::uint8_t> bytes);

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

/// Null when the stream's codec has no decoder, or that refuses the stream. Its packets are in nanoseconds.
[[nodiscard]] AvOwned<AVCodecContext> open_decoder(const AVCodecParameters& codec);

/// A bitstream filter that makes one packet of each, null for a codec that it does not take; and the use of
/// one.
[[nodiscard]] AvOwned<AVBSFContext> open_filter(const char* name, AVCodecID codec,
                                                const AvOptions& options = {});
[[nodiscard]] bool apply_filter(AVBSFContext& filter, AVPacket& packet);

}  // namespace tidepool::pipeline
