#include "service/pipeline/backends/vpl/memory.h"

#include <algorithm>

#include "gst-plugin/codecs/vpl/rate_buffer.h"
#include "pool/backends/va/surface_size.h"

namespace tidepool::pipeline::vpl {
namespace {

/// The oneVPL runtime allows 400 bytes for each 256 that it was asked for.
Bytes vpl_coded_bytes(Bytes asked) { return tidepool::va::size_class(asked * 400 / 256); }

/// At one byte each.
Bytes padded_pixels(const Picture& picture) {
  return Bytes{GST_ROUND_UP_32(picture.width)} * GST_ROUND_UP_32(picture.height);
}

/// The scaler and the second encoder of EncTools. They work at a quarter of the width and height, unless that
/// would be too small to encode. The amounts are fitted to measurements.
Bytes enc_tools_bytes(const Gpu& gpu, const Picture& picture) {
  const bool scaled =
      std::max(picture.width, picture.height) >= 720 && std::min(picture.width, picture.height) >= 512;
  const Bytes pixels = padded_pixels(picture) / (scaled ? 16 : 1);
  return gpu.domain.is_integrated() ? mib(57) + pixels * 22 : mib(22) + pixels * 40;
}

/// The runtime's count of the levels in a pyramid of B-frames. It is more than there are once that is past
/// four.
std::uint32_t pyramid_levels(std::uint32_t b_frames) {
  std::uint32_t levels = b_frames / 2 + 1;
  for (std::uint32_t references = b_frames / 2; references > 2;) {
    references = (references - 1) / 2;
    levels -= references;
  }
  return levels;
}

EncoderBuffers h264_buffers(const Picture& picture, const gst::vpl::Settings& settings) {
  using gst::vpl::RateControl;
  const std::uint32_t depth = settings.runtime_depth();
  const std::uint32_t references = *settings.ref_frames;
  const Bytes pixels = padded_pixels(picture);
  const std::uint32_t tasks = std::min(depth, 2U);
  const bool fixed = settings.rate_control == RateControl::cqp;
  Bytes coded = pixels * (fixed ? 3 : 2);
  if (settings.rate_control == RateControl::cbr ||
      (settings.rate_control == RateControl::vbr &&
       (!settings.uses_lookahead_methods() || settings.max_bitrate_kbps))) {
    coded = std::max(coded, gst::vpl::h264_rate_buffer(settings, format_of(picture)).size);
  }
  EncoderBuffers buffers{references + tasks + (fixed && settings.b_frames > 1U && depth > 2 ? 1 : 0), tasks,
                         vpl_coded_bytes(coded)};
  // A rate control on the CPU has spare pictures, to encode in place of frames that it must skip.
  if (settings.lookahead > 0) {
    buffers.reconstructed += depth;
  }
  if (settings.uses_lookahead_methods()) {
    buffers.lookahead_bytes = mib(13) + kib(16) * settings.lookahead +
                              tidepool::va::size_class(pixels * 3 / 8) * (references + depth);
  }
  return buffers;
}

EncoderBuffers buffers_for(const Picture& picture, const gst::vpl::Settings& settings) {
  using gst::vpl::Codec;
  if (settings.codec == Codec::h264) {
    return h264_buffers(picture, settings);
  }
  const std::uint32_t depth = settings.runtime_depth();
  const std::uint32_t references = *settings.ref_frames;
  const bool deep = picture.bit_depth > 8;
  if (settings.codec == Codec::vp9) {
    return {references + depth, depth, vpl_coded_bytes(padded_pixels(picture) * (deep ? 6 : 3))};
  }
  // AV1 keeps the frames that it has encoded but not yet shown.
  const bool hides_frames = settings.codec == Codec::av1 && settings.b_frames > 0U;
  const std::uint32_t tasks =
      depth + (hides_frames ? pyramid_levels(*settings.b_frames) + 2 : std::min(depth - 1, 1U));
  const std::uint32_t spare = settings.codec == Codec::hevc && settings.lookahead > 0 ? tasks : 0;
  return {references + tasks + spare, tasks, vpl_coded_bytes(padded_pixels(picture) * (deep ? 23 : 20) / 10)};
}

/// The driver's own state for the codecs that only this engine encodes, fitted to measurements. For AV1 it
/// keeps a second copy of each reference.
std::optional<Bytes> driver_state(const Gpu& gpu, const Picture& picture,
                                  const gst::vpl::Settings& settings) {
  const Bytes pixels = padded_pixels(picture);
  const std::uint32_t pictures = *settings.ref_frames + 1;
  if (settings.codec == gst::vpl::Codec::av1) {
    return mib(10) + pixels / 2 +
           (gpu.surface_bytes(picture.width, picture.height, picture.bit_depth) + pixels * 8 / 5) * pictures;
  }
  if (settings.codec == gst::vpl::Codec::vp9) {
    return mib(6) + pixels * 11 / 2 + pixels * 3 / 2 * pictures;
  }
  return std::nullopt;
}

}  // namespace

GstVideoInfo format_of(const Picture& picture) {
  GstVideoInfo format;
  gst_video_info_set_format(&format, surface_format(picture.bit_depth), picture.width, picture.height);
  format.fps_n = static_cast<gint>(picture.frame_rate.numerator);
  format.fps_d = static_cast<gint>(picture.frame_rate.denominator);
  return format;
}

std::vector<Holding> overheads_for(const Gpu& gpu, const std::string& stage, const Picture& picture,
                                   const VideoSettings& video, const gst::vpl::Settings& settings) {
  EncoderBuffers buffers = buffers_for(picture, settings);
  if (settings.uses_enc_tools()) {
    buffers.lookahead_bytes = enc_tools_bytes(gpu, picture);
  }
  std::vector<Holding> overheads = encoder_overheads(gpu, stage, picture, video, buffers);
  for (Holding& overhead : overheads) {
    if (overhead.reason == reason::driver) {
      overhead.bytes = driver_state(gpu, picture, settings).value_or(overhead.bytes);
    }
  }
  return overheads;
}

}  // namespace tidepool::pipeline::vpl
