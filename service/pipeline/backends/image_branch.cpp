#include "service/pipeline/backends/image_branch.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "gst-plugin/support/filter_memory.h"
#include "gst-plugin/support/libav.h"
#include "service/pipeline/input/video_caps.h"

namespace tidepool::pipeline {
namespace {

struct ImageCodec {
  const char* encoder;
  /// No decoder or filter gives these pixel formats, so the last converter always has a pool, and it alone
  /// changes the colours.
  GstVideoFormat pixels;
  const char* caps;
  /// The most that encoding a picture takes, which is for noise at the best quality.
  Bytes fixed;
  std::uint32_t bytes_per_pixel;
};

// In the order of `ImageFormat`. JPEG and WebP have BT.601's matrix and centred chroma, JPEG in the full
// range and WebP in the limited one.
constexpr std::array image_codecs{
    ImageCodec{"mjpeg", GST_VIDEO_FORMAT_YV12, "video/x-raw,colorimetry=1:4:7:1,chroma-site=jpeg", mib(3), 9},
    ImageCodec{"png", GST_VIDEO_FORMAT_RGB, "video/x-raw,colorimetry=sRGB", mib(2), 7},
    ImageCodec{"libwebp", GST_VIDEO_FORMAT_YV12, "video/x-raw,colorimetry=2:4:7:1,chroma-site=jpeg", mib(3),
               14},
    ImageCodec{"gif", GST_VIDEO_FORMAT_RGB, "video/x-raw,colorimetry=sRGB", mib(10), 28}};

/// Until it is published, an output lists each of its pictures, and a storyboard each of its sheets too.
constexpr Bytes listed_file_bytes{512};
constexpr Bytes listed_picture_bytes{48};

const ImageCodec& image_codec_of(ImageFormat format) {
  return image_codecs.at(static_cast<std::size_t>(format));
}

bool has_wide_gamut(const std::string& caps_text) {
  GstVideoColorimetry colour{};
  gst_video_colorimetry_from_string(&colour, text_in_caps(caps_text, "colorimetry").c_str());
  return colour.primaries == GST_VIDEO_COLOR_PRIMARIES_BT2020 ||
         colour.primaries == GST_VIDEO_COLOR_PRIMARIES_SMPTEEG432 ||
         colour.primaries == GST_VIDEO_COLOR_PRIMARIES_SMPTERP431;
}

std::vector<StageOverhead> image_overheads(const ImagePlan& images, const Picture& picture) {
  const ImageCodec& codec = image_codec_of(images.format);
  const std::string stage = fmt::format("{} pictures", image_format_name(images.format));
  const FrameFormat coded{codec.pixels, picture.width * images.grid.columns,
                          picture.height * images.grid.rows};
  // An animation's muxer keeps a coded picture until the next one gives its delay.
  const std::uint32_t muxed = images.kind == ImageKind::animation ? 4 : 0;
  std::vector<StageOverhead> overheads{
      {.stage = stage,
       .reason = reason::codec,
       .bytes = codec.fixed + Bytes{coded.width} * coded.height * (codec.bytes_per_pixel + muxed),
       .follows_data = true}};
  if (images.kind == ImageKind::storyboard) {
    overheads.push_back({Domain::host(), stage, reason::in_flight, coded.padded_host_bytes(), 1});
  }
  if (images.count > 0) {
    const Bytes files = listed_file_bytes *
                        (images.kind == ImageKind::storyboard ? images.count / images.grid.tiles() + 1 : 0);
    overheads.push_back({.stage = stage,
                         .reason = reason::queue,
                         .bytes = files + listed_picture_bytes * images.count,
                         .follows_data = true});
  }
  if (images.format == ImageFormat::gif) {
    overheads.push_back({Domain::host(), "libavfilter", reason::process, codecs::filter_library_bytes});
  }
  return overheads;
}

}  // namespace

const char* image_encoder_name(ImageFormat format) { return image_codec_of(format).encoder; }

VideoTrack as_source_of_pictures(VideoTrack source) {
  const Coding& coding = coding_of(source);
  source.hdr = source.hdr || has_wide_gamut(coding.parsed_caps) || has_wide_gamut(coding.stored_caps);
  return source;
}

FrameFormat downloaded_format(const BranchRequest& branch, FrameFormat frames) {
  // A GPU's scaler has too few taps to reduce a picture further than this without aliasing.
  constexpr double least_scale = 0.25;
  constexpr double least_side = 32;
  const Picture& picture = branch.rendition.picture;
  const bool sideways = turns_on_side(branch.video.source.orientation);
  const double scale = std::max({1.0 * (sideways ? picture.height : picture.width) / frames.width,
                                 1.0 * (sideways ? picture.width : picture.height) / frames.height,
                                 least_side / std::min(frames.width, frames.height), least_scale});
  // A crop is in the source's pixels.
  if (scale < 1 && picture.crop == Crop{}) {
    frames.width = 2 * static_cast<std::uint32_t>(std::lround(frames.width * scale / 2));
    frames.height = 2 * static_cast<std::uint32_t>(std::lround(frames.height * scale / 2));
  }
  return frames;
}

Result<EncoderStage> plan_image_encoder(const Rendition& rendition) {
  const ImagePlan& images = *rendition.images;
  const ImageCodec& codec = image_codec_of(images.format);
  if (avcodec_find_encoder_by_name(codec.encoder) == nullptr) {
    return fail(errc::unsupported_setting, fmt::format("libavcodec was built without {}", codec.encoder),
                output_field("path"));
  }
  const Picture& picture = rendition.picture;
  EncoderConfig config{rendition.settings, picture};
  config.width = picture.width;
  config.height = picture.height;
  return EncoderStage{.element = ElementSpec{"capsfilter"}.set("caps", codec.caps),
                      .config = config,
                      .input = PooledFrames::on_host({codec.pixels, picture.width, picture.height}),
                      .overheads = image_overheads(images, picture)};
}

}  // namespace tidepool::pipeline
