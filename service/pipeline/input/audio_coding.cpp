#include "service/pipeline/input/audio_coding.h"

#include <algorithm>
#include <cstdlib>

#include "service/pipeline/libav/av.h"

namespace tidepool::pipeline {

AudioCoding AudioCoding::of(const AVStream& stream, const AVCodecContext* decoder) {
  const AVCodecParameters& header = *stream.codecpar;
  AvOwned<AVCodecParameters> decoded;
  if (decoder != nullptr) {
    decoded = allocated(avcodec_parameters_alloc());
    if (avcodec_parameters_from_context(decoded.get(), decoder) < 0) {
      throw std::bad_alloc{};
    }
  }
  const AVCodecParameters& codec = decoded ? *decoded : header;
  const char* profile = avcodec_profile_name(codec.codec_id, codec.profile);
  AudioCoding coding{.profile = profile == nullptr ? "" : profile,
                     .first_channels = static_cast<std::uint32_t>(codec.ch_layout.nb_channels),
                     .length = time_of(stream.duration, stream.time_base)};

  const AVSampleFormat format = av_get_packed_sample_fmt(static_cast<AVSampleFormat>(codec.format));
  const int width = av_get_bytes_per_sample(format) * 8;
  if (format == AV_SAMPLE_FMT_FLT || format == AV_SAMPLE_FMT_DBL) {
    // Lossy decoders output floating point too, although their streams do not hold it.
    coding.floating_point = codec.codec_id == AV_CODEC_ID_WAVPACK ||
                            std::string_view{avcodec_get_name(codec.codec_id)}.starts_with("pcm_");
    coding.bits = coding.floating_point ? width : coding.bits;
  } else if (width > 0) {
    coding.bits = width > 16 && codec.bits_per_raw_sample > 0 ? codec.bits_per_raw_sample : width;
  }

  // Matroska has no field for the bitrate, but mkvmerge writes it into a tag.
  const AVDictionaryEntry* tag = av_dict_get(stream.metadata, "BPS", nullptr, AV_DICT_IGNORE_SUFFIX);
  const std::int64_t bitrate =
      header.bit_rate > 0 || tag == nullptr ? header.bit_rate : std::strtoll(tag->value, nullptr, 10);
  if (bitrate > 0) {
    coding.bitrate_kbps = std::min<std::int64_t>(av_rescale(bitrate, 1, 1000), INT32_MAX);
  }
  return coding;
}

}  // namespace tidepool::pipeline
