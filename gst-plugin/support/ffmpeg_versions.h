#pragma once

#include <cstdint>
#include <span>

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
}

// The differences between the versions of FFmpeg's libraries, from 5.1 to 9.
#define TIDEPOOL_BEFORE_FFMPEG_6_1 (LIBAVCODEC_VERSION_INT < AV_VERSION_INT(60, 31, 100))

#if TIDEPOOL_BEFORE_FFMPEG_6_1
#define AV_PROFILE_MPEG2_MAIN FF_PROFILE_MPEG2_MAIN
#endif

namespace tidepool::ffmpeg {

/// Whether the MP4 demuxer reads the sample size from the `pcmC` box, and supports `fpcm`.
inline constexpr bool reads_iso_pcm = !TIDEPOOL_BEFORE_FFMPEG_6_1;

/// From FFmpeg 7 on, a filter graph must be given its input's matrix and range when it is configured.
inline constexpr bool filters_negotiate_colour = LIBAVCODEC_VERSION_MAJOR >= 61;

/// From FFmpeg 8 on, the MP4 demuxer stores timestamps for every sample, not only the offsets of reordered
/// ones.
inline constexpr bool keeps_times_of_mp4_samples = LIBAVFORMAT_VERSION_MAJOR >= 62;

struct FieldFlags {
  bool interlaced = false;
  bool top_first = false;
};

[[nodiscard]] inline FieldFlags fields_of(const AVFrame& frame) {
#if TIDEPOOL_BEFORE_FFMPEG_6_1
  return {frame.interlaced_frame != 0, frame.top_field_first != 0};
#else
  return {(frame.flags & AV_FRAME_FLAG_INTERLACED) != 0, (frame.flags & AV_FRAME_FLAG_TOP_FIELD_FIRST) != 0};
#endif
}

inline void set_fields(AVFrame& frame, FieldFlags fields) {
#if TIDEPOOL_BEFORE_FFMPEG_6_1
  frame.interlaced_frame = fields.interlaced ? 1 : 0;
  frame.top_field_first = fields.top_first ? 1 : 0;
#else
  frame.flags &= ~(AV_FRAME_FLAG_INTERLACED | AV_FRAME_FLAG_TOP_FIELD_FIRST);
  frame.flags |= (fields.interlaced ? AV_FRAME_FLAG_INTERLACED : 0) |
                 (fields.top_first ? AV_FRAME_FLAG_TOP_FIELD_FIRST : 0);
#endif
}

/// Sets an encoder's frame rate, and a time base of `ticks` ticks for each frame.
inline void set_frame_rate(AVCodecContext& encoder, AVRational rate, int ticks) {
  encoder.framerate = rate;
  encoder.time_base = av_inv_q(av_mul_q(rate, {ticks, 1}));
#if TIDEPOOL_BEFORE_FFMPEG_6_1
  encoder.ticks_per_frame = ticks;
#endif
}

/// Returns an empty span with a null pointer if the stream has no side data of that type.
[[nodiscard]] inline std::span<const std::uint8_t> side_data_of(const AVStream& stream,
                                                                AVPacketSideDataType type) {
#if TIDEPOOL_BEFORE_FFMPEG_6_1
  std::size_t size = 0;
  const std::uint8_t* data = av_stream_get_side_data(&stream, type, &size);
  return {data, size};
#else
  const AVCodecParameters& codec = *stream.codecpar;
  const AVPacketSideData* side =
      av_packet_side_data_get(codec.coded_side_data, codec.nb_coded_side_data, type);
  return side == nullptr ? std::span<const std::uint8_t>{} : std::span{side->data, side->size};
#endif
}

/// Returns the side data as FFmpeg's structure for that type, or null if the stream has none.
template <class T>
[[nodiscard]] const T* side_data_as(const AVStream& stream, AVPacketSideDataType type) {
  return reinterpret_cast<const T*>(side_data_of(stream, type).data());
}

/// Replaces the stream's side data of that type with `size` bytes for the caller to fill. Returns null if the
/// allocation fails.
[[nodiscard]] inline std::uint8_t* new_side_data(AVStream& stream, AVPacketSideDataType type,
                                                 std::size_t size) {
#if TIDEPOOL_BEFORE_FFMPEG_6_1
  return av_stream_new_side_data(&stream, type, size);
#else
  AVCodecParameters& codec = *stream.codecpar;
  AVPacketSideData* side =
      av_packet_side_data_new(&codec.coded_side_data, &codec.nb_coded_side_data, type, size, 0);
  return side == nullptr ? nullptr : side->data;
#endif
}

}  // namespace tidepool::ffmpeg
