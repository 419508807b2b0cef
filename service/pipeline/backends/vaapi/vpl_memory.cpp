#include "service/pipeline/backends/vaapi/vpl_memory.h"

#include <algorithm>

#include "gst-plugin/support/vpl_encoder.h"
#include "pool/backends/va/surface_size.h"

namespace tidepool::pipeline::vaapi {
namespace {

/// The oneVPL runtime allocates 400 bytes for every 256 that it is asked for.
Bytes vpl_coded_bytes(Bytes asked) { return va::size_class(asked * 400 / 256); }

/// The picture's area in whole 32x32 blocks, at one byte for each pixel.
Bytes padded_pixels(const Picture& picture) {
  return Bytes{GST_ROUND_UP_32(picture.width)} * GST_ROUND_UP_32(picture.height);
}

/// The scaler and the second encoder of EncTools. They work at a quarter of the width and height, unless that
/// would be too small to encode. The amounts are fitted to measurements.
Bytes enc_tools_bytes(const VaGpu& gpu, const Picture& picture) {
  const bool scaled =
      std::max(picture.width, picture.height) >= 720 && std::min(picture.width, picture.height) >= 512;
  const Bytes pixels = padded_pixels(picture) / (scaled ? 16 : 1);
  return gpu.domain.is_integrated() ? mib(57) + pixels * 22 : mib(22) + pixels * 40;
}

/// The runtime's count of the levels in a pyramid of B-frames. Beyond four levels, it counts more than there
/// really are.
std::uint32_t pyramid_levels(std::uint32_t b_frames) {
  std::uint32_t levels = b_frames / 2 + 1;
  for (std::uint32_t references = b_frames / 2; references > 2;) {
    references = (references - 1) / 2;
    levels -= references;
  }
  return levels;
}

EncoderBuffers h264_buffers(const Picture& picture, const gst::vpl::VplSettings& settings) {
  using gst::vpl::VplRateControl;
  const std::uint32_t depth = settings.runtime_depth();
  const std::uint32_t references = *settings.ref_frames;
  const Bytes pixels = padded_pixels(picture);
  const std::uint32_t tasks = std::min(depth, 2U);
  const bool fixed = settings.rate_control == VplRateControl::cqp;
  Bytes coded = pixels * (fixed ? 3 : 2);
  if (settings.rate_control == VplRateControl::cbr ||
      (settings.rate_control == VplRateControl::vbr &&
       (!settings.uses_lookahead_methods() || settings.max_bitrate_kbps))) {
    coded = std::max(coded, gst::vpl::h264_rate_buffer(settings, video_info_of(picture)).size);
  }
  EncoderBuffers buffers{references + tasks + (fixed && settings.b_frames > 1U && depth > 2 ? 1 : 0), tasks,
                         vpl_coded_bytes(coded)};
  // With a lookahead, rate control runs on the CPU. It keeps spare pictures to encode in place of skipped
  // frames.
  if (settings.lookahead > 0) {
    buffers.reconstructed += depth;
  }
  if (settings.uses_lookahead_methods()) {
    buffers.lookahead_bytes =
        mib(13) + kib(16) * settings.lookahead + va::size_class(pixels * 3 / 8) * (references + depth);
  }
  return buffers;
}

EncoderBuffers codec_buffers(const Picture& picture, const gst::vpl::VplSettings& settings) {
  using gst::vpl::VplCodec;
  if (settings.codec == VplCodec::h264) {
    return h264_buffers(picture, settings);
  }
  const std::uint32_t depth = settings.runtime_depth();
  const std::uint32_t references = *settings.ref_frames;
  const bool deep = picture.bit_depth > 8;
  if (settings.codec == VplCodec::vp9) {
    return {references + depth, depth, vpl_coded_bytes(padded_pixels(picture) * (deep ? 6 : 3))};
  }
  // AV1 keeps the frames that it has encoded but not yet shown.
  const bool hides_frames = settings.codec == VplCodec::av1 && settings.b_frames > 0U;
  const std::uint32_t tasks =
      depth + (hides_frames ? pyramid_levels(*settings.b_frames) + 2 : std::min(depth - 1, 1U));
  const std::uint32_t spare = settings.codec == VplCodec::hevc && settings.lookahead > 0 ? tasks : 0;
  return {references + tasks + spare, tasks, vpl_coded_bytes(padded_pixels(picture) * (deep ? 23 : 20) / 10)};
}

/// The driver's own state for the codecs that only the vpl engine encodes, fitted to measurements. For AV1 it
/// keeps a second copy of each reference.
std::optional<Bytes> driver_state(const VaGpu& gpu, const Picture& picture,
                                  const gst::vpl::VplSettings& settings) {
  const Bytes pixels = padded_pixels(picture);
  const std::uint32_t pictures = *settings.ref_frames + 1;
  if (settings.codec == gst::vpl::VplCodec::av1) {
    return mib(10) + pixels / 2 + (gpu.surfaces(picture).bytes + pixels * 8 / 5) * pictures;
  }
  if (settings.codec == gst::vpl::VplCodec::vp9) {
    return mib(6) + pixels * 11 / 2 + pixels * 3 / 2 * pictures;
  }
  return std::nullopt;
}

}  // namespace

GstVideoInfo video_info_of(const Picture& picture) {
  GstVideoInfo format;
  gst_video_info_set_format(&format, semi_planar_format(picture.bit_depth), picture.width, picture.height);
  format.fps_n = static_cast<gint>(picture.frame_rate.numerator);
  format.fps_d = static_cast<gint>(picture.frame_rate.denominator);
  return format;
}

EncoderBuffers vpl_buffers(const VaGpu& gpu, const Picture& picture, const gst::vpl::VplSettings& settings) {
  EncoderBuffers buffers = codec_buffers(picture, settings);
  if (settings.uses_enc_tools()) {
    buffers.lookahead_bytes = enc_tools_bytes(gpu, picture);
  }
  buffers.driver_state = driver_state(gpu, picture, settings);
  return buffers;
}

}  // namespace tidepool::pipeline::vaapi
