#include "service/pipeline/input/probe/projection.h"

#include <map>

#include <gst/video/video.h>
extern "C" {
#include <libavutil/stereo3d.h>
}

#include "gst-plugin/support/ffmpeg_versions.h"

namespace tidepool::pipeline {
namespace {

/// H.264 can signal the stereo arrangement in a frame packing SEI message.
AVStereo3D stereo_in(const GstCaps* parsed) {
  static const std::map<std::string, AVStereo3DType> types{{"side-by-side", AV_STEREO3D_SIDEBYSIDE},
                                                           {"top-bottom", AV_STEREO3D_TOPBOTTOM},
                                                           {"checkerboard", AV_STEREO3D_CHECKERBOARD},
                                                           {"row-interleaved", AV_STEREO3D_LINES},
                                                           {"column-interleaved", AV_STEREO3D_COLUMNS}};
  const GstStructure* fields = parsed == nullptr ? nullptr : gst_caps_get_structure(parsed, 0);
  const char* mode = fields == nullptr ? nullptr : gst_structure_get_string(fields, "multiview-mode");
  const auto type = types.find(mode == nullptr ? "" : mode);
  if (type == types.end()) {
    return {};
  }
  guint flags = 0;
  gst_structure_get_flagset(fields, "multiview-flags", &flags, nullptr);
  return {type->second,
          (flags & GST_VIDEO_MULTIVIEW_FLAGS_RIGHT_VIEW_FIRST) != 0 ? AV_STEREO3D_FLAG_INVERT : 0};
}

}  // namespace

Projection projection_of(const AVStream& stream, const GstCaps* parsed) {
  const auto* stated = ffmpeg::side_data_as<AVStereo3D>(stream, AV_PKT_DATA_STEREO3D);
  const AVStereo3D stereo = stated != nullptr ? *stated : stereo_in(parsed);
  const auto spherical = ffmpeg::side_data_of(stream, AV_PKT_DATA_SPHERICAL);
  Projection projection{std::string{spherical.begin(), spherical.end()}};
  if (stereo.type != AV_STEREO3D_2D) {
    projection.stereo.assign(reinterpret_cast<const char*>(&stereo), sizeof stereo);
    projection.plain_stereo =
        stereo.flags == 0 && (stereo.type == AV_STEREO3D_SIDEBYSIDE || stereo.type == AV_STEREO3D_TOPBOTTOM);
  }
  projection.anaglyph = entry_of(stream.metadata, "stereo_mode").starts_with("anaglyph");
  return projection;
}

}  // namespace tidepool::pipeline
