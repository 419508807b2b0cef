#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include <gst/video/video.h>
#include <tidepool/pipeline/media.h>

#include "service/pipeline/input/coding.h"
#include "service/pipeline/libav/av.h"

namespace tidepool::pipeline {

/// A track of an output, as a muxer must know it before the first packet.
struct OutputTrack {
  AvOwned<AVCodecParameters> codec = allocated(avcodec_parameters_alloc());
  /// These three are copied from the source track.
  std::string language;
  std::string title;
  int disposition = 0;
  /// The rest is for video.
  AVRational frame_rate{0, 1};
  Time keyframe_spacing{};
  std::optional<GstVideoMasteringDisplayInfo> mastering_display;
  std::optional<GstVideoContentLightLevel> light_level;
  Projection projection;
  /// The caption services that its frames have carried so far, as `caption_services` names them.
  std::set<std::string> caption_services;
  /// The rest is for copied video, whose `keyframe_spacing` is zero.
  bool copied = false;
  /// The source's rotation, HDR metadata and the like, as FFmpeg's structures.
  std::map<AVPacketSideDataType, std::string> side_data;
  /// When the track begins, which need not be the time of its first packet.
  std::optional<Time> first_shown;
  /// Estimates, which are zero if the input's length is unknown.
  Time expected_length{};
  Bytes expected_size;

  [[nodiscard]] bool is(AVMediaType type) const { return codec->codec_type == type; }

  /// A track with the language, title and disposition of the source's, and no codec yet.
  [[nodiscard]] static OutputTrack after(const AVStream& source);
  /// Fills in a video track's codec parameters from its encoder's caps and first frame.
  void describe(const GstCaps* caps, const AVPacket& first_frame);
  void describe_colours(const GstCaps* caps);
  /// Fills in a copied video's codec parameters and metadata from its source.
  void describe_copy(const AVStream& stream, const VideoTrack& source);
  /// Replaces the extradata with the headers in a keyframe.
  void take_headers_of(const AVPacket& keyframe);
  /// Adds the track to a muxer's file.
  void add_to(AVFormatContext& file) const;
};

}  // namespace tidepool::pipeline
