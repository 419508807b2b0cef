#include "gst-plugin/codecs/lean/raw_format.h"

namespace tidepool::codecs {
namespace {

/// Zero means unknown in all of GStreamer's colour enumerations.
template <class Part>
Part first_known(Part first, Part second) {
  return first != Part{} ? first : second;
}

GstVideoColorimetry colour_of(const GstVideoColorimetry& pictures, const GstStructure* coded,
                              const GstVideoInfo& defaults) {
  GstVideoColorimetry stated{};
  gst_video_colorimetry_from_string(&stated, gst_structure_get_string(coded, "colorimetry"));
  GstVideoColorimetry colour{
      first_known(first_known(stated.range, pictures.range), defaults.colorimetry.range),
      first_known(stated.matrix, pictures.matrix), first_known(stated.transfer, pictures.transfer),
      first_known(stated.primaries, pictures.primaries)};
  if (colour.matrix == GST_VIDEO_COLOR_MATRIX_UNKNOWN) {
    colour.transfer = first_known(colour.transfer, defaults.colorimetry.transfer);
    colour.primaries = first_known(colour.primaries, defaults.colorimetry.primaries);
  }
  // GStreamer discards the whole colorimetry of caps whose matrix does not suit their format.
  if (!GST_VIDEO_INFO_IS_YUV(&defaults) || colour.matrix <= GST_VIDEO_COLOR_MATRIX_RGB) {
    colour.matrix = defaults.colorimetry.matrix;
  }
  return colour;
}

}  // namespace

GstVideoInfo raw_format(const PictureFormat& pictures, const GstCaps* coded,
                        const std::optional<GstVideoInfo>& earlier) {
  GstVideoInfo stated;
  gst_video_info_init(&stated);
  gst_video_info_from_caps(&stated, coded);
  const GstStructure* fields = gst_caps_get_structure(coded, 0);
  GstVideoInfo info;
  gst_video_info_set_format(&info, pictures.geometry.format, pictures.width, pictures.height);
  info.fps_n = stated.fps_n;
  info.fps_d = stated.fps_d;
  // Many containers report square pixels when they do not know, so the bitstream's aspect ratio overrides
  // 1:1.
  const bool own_aspect =
      stated.par_n == stated.par_d && pictures.aspect_numerator > 0 && pictures.aspect_denominator > 0;
  info.par_n = own_aspect ? pictures.aspect_numerator : stated.par_n;
  info.par_d = own_aspect ? pictures.aspect_denominator : stated.par_d;
  if (earlier && GST_VIDEO_INFO_IS_YUV(&*earlier) && GST_VIDEO_INFO_IS_YUV(&info)) {
    info.colorimetry = {info.colorimetry.range, earlier->colorimetry.matrix, earlier->colorimetry.transfer,
                        earlier->colorimetry.primaries};
  }
  info.colorimetry = colour_of(pictures.colour, fields, info);
  if (pictures.always_full_range) {
    info.colorimetry.range = GST_VIDEO_COLOR_RANGE_0_255;
  }
  info.chroma_site = GST_VIDEO_INFO_IS_YUV(&info) ? pictures.chroma_site : GST_VIDEO_CHROMA_SITE_UNKNOWN;
  // In mixed mode, each buffer's flags say whether it is interlaced.
  info.interlace_mode = pictures.interlaced || GST_VIDEO_INFO_IS_INTERLACED(&stated)
                            ? GST_VIDEO_INTERLACE_MODE_MIXED
                            : GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
  return info;
}

}  // namespace tidepool::codecs
