#pragma once

#include "service/pipeline/output/container.h"

// What each container can hold of a video that is copied into it.
namespace tidepool::pipeline {

/// The codecs that can be encoded into the container, and those that can only be copied into it.
[[nodiscard]] inline std::string copyable_codecs(const Container& container) {
  if (container.is_package() || container.video.empty()) {
    return std::string{container.video};
  }
  const char* others = "";
  if (container.is_muxed_by("mp4")) {
    others = " mpeg1 mpeg2 mpeg4 mjpeg";
  } else if (container.is_muxed_by("mov")) {
    others = " mpeg1 mpeg2 mpeg4 mjpeg h263 prores dnxhd cfhd dvvideo jpeg2000 png qtrle v210";
  } else if (container.is_muxed_by("matroska")) {
    others =
        " vp8 mpeg1 mpeg2 mpeg4 mjpeg h263 prores dnxhd cfhd dvvideo v210 ffv1 huffyuv ffvhuff utvideo "
        "theora "
        "flv1 msmpeg4v2 msmpeg4v3 wmv1 wmv2 wmv3 vc1";
  } else if (container.is_muxed_by("webm") || container.is_muxed_by("ivf")) {
    others = " vp8";
  } else if (container.is_muxed_by("mpegts")) {
    others = " mpeg1 mpeg2 mpeg4";
  }
  return std::string{container.video} + others;
}

/// Whether the container has extradata, an aspect ratio and colours of its own. In the others, only what the
/// bitstream says counts.
[[nodiscard]] inline bool holds_picture_metadata(const Container& container) {
  return container.has_sample_tables() || container.is_matroska();
}

/// Whether an edit list can hide frames that later ones are decoded from. HLS and DASH players ignore one.
[[nodiscard]] inline bool hides_frames(const Container& container) {
  return container.has_sample_tables() && !container.is_package();
}

/// Segments and Matroska have a place for a rotation too, but many of their players ignore it.
[[nodiscard]] inline bool holds_rotation(const Container& container) { return hides_frames(container); }

/// Whether a player will still know the video as Dolby Vision. A raw stream never has a record, so there the
/// metadata in its frames is enough.
[[nodiscard]] inline bool keeps_dolby_vision(const Container& container, bool has_record) {
  return container.one_track || (has_record && (container.is_muxed_by("matroska") ||
                                                (container.is_muxed_by("mp4") && !container.is_package())));
}

}  // namespace tidepool::pipeline
