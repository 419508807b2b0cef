#include "service/pipeline/backends/hdr10.h"

#include <gst/video/video.h>

#include "service/pipeline/input/coding.h"
#include "service/pipeline/input/video_caps.h"

namespace tidepool::pipeline {

Result<Hdr10Metadata> hdr10_metadata_of(const VideoTrack& source) {
  const Coding& coding = coding_of(source);
  const auto stated = [&](const char* field) {
    const std::string parsed = text_in_caps(coding.parsed_caps, field);
    return parsed.empty() ? text_in_caps(coding.stored_caps, field) : parsed;
  };
  GstVideoColorimetry colour{};
  gst_video_colorimetry_from_string(
      &colour,
      text_in_caps(coding.has_coded_colour ? coding.parsed_caps : coding.stored_caps, "colorimetry").c_str());
  if (colour.transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67) {
    return fail(errc::unsupported_setting, "the source is HLG, not HDR10");
  }
  if (colour.transfer != GST_VIDEO_TRANSFER_SMPTE2084 ||
      colour.primaries != GST_VIDEO_COLOR_PRIMARIES_BT2020) {
    return fail(errc::unsupported_setting, "the source is not HDR10, which is PQ with BT.2020's primaries");
  }
  Hdr10Metadata metadata{stated("mastering-display-info"), stated("content-light-level")};
  if (GstVideoMasteringDisplayInfo display;
      gst_video_mastering_display_info_from_string(&display, metadata.mastering_display.c_str()) == FALSE ||
      display.max_display_mastering_luminance == 0) {
    return fail(errc::unsupported_setting, "the source has no mastering display metadata");
  }
  return metadata;
}

}  // namespace tidepool::pipeline
