#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include <tidepool/pipeline/media.h>

#include "service/pipeline/input/audio_coding.h"
#include "service/pipeline/input/containers/attachment.h"
#include "service/pipeline/input/demux/demuxer_memory.h"

namespace tidepool::pipeline {

struct ProbedSideInputs;

/// What the probe finds out about a file for planning and running jobs, beyond the public fields of
/// `MediaInfo`.
struct InputDetails {
  /// The value of `Source::version` at the time of the probe.
  std::string version;
  DemuxerMemory memory;
  /// What the demuxer allocates at its first seek.
  Bytes seek_memory;
  /// A seek lands on a keyframe.
  bool indexed = false;
  /// A trim can seek, although it may have to check where it lands.
  bool seekable = false;
  /// Each read at a new position costs a request.
  bool is_remote = false;
  /// The demuxer keeps an index entry for every packet that it has read.
  bool unbounded_index = false;

  /// The stated duration, or else the best estimate of it.
  std::chrono::nanoseconds expected_length{};
  /// Upper estimates of the timeline's length, and of how much of the timeline is covered by packets.
  std::chrono::nanoseconds span{};
  std::chrono::nanoseconds content{};
  /// Upper estimates of the packets in a video or audio stream, in total and per second.
  struct PacketEstimate {
    double count = 0;
    double rate = 0;
  };
  std::map<std::uint32_t, PacketEstimate> packets;
  /// The result of `count_frames`: an upper limit for the frames of a short video.
  std::optional<std::uint32_t> max_frames;

  std::vector<Attachment> attachments;
  /// libavformat's disposition flags for each stream, which give roles such as commentary.
  std::map<std::uint32_t, int> dispositions;
  /// The subtitle streams that hold a camera's GPS log.
  std::set<std::uint32_t> telemetry;
  /// The key is the audio track's `stream`.
  std::map<std::uint32_t, AudioCoding> audio;
  /// Those of `MediaInfo::other_tracks` that are metadata: cover art, data and attachments.
  std::set<std::string> metadata_tracks;
  /// The audio streams whose channels are ambisonic.
  std::set<std::uint32_t> ambisonic;
  /// The codec of an audio track none of whose packets can be decoded, or empty if there is no such track.
  std::string undecodable_audio;
  /// The timecode of the first frame, as `HH:MM:SS:FF`, or empty.
  std::string timecode;
  /// Null unless the job that the input was probed for has side inputs.
  std::shared_ptr<const ProbedSideInputs> side_inputs;
};

/// What finding the start of a trim holds in a file without an index, besides a second demuxer: the packets
/// that libavformat reads ahead, its parsers' buffers, and the samples of the clock.
[[nodiscard]] inline Bytes seek_trial_bytes(const MediaInfo& input) {
  const bool tries = input.details && input.details->seekable && !input.details->indexed;
  return tries ? std::min(input.size * 2, mib(12)) : Bytes{};
}

/// Returns default values for an input that did not come from a probe.
[[nodiscard]] inline const InputDetails& details_of(const MediaInfo& input) {
  static const InputDetails unknown;
  return input.details ? *input.details : unknown;
}

}  // namespace tidepool::pipeline
