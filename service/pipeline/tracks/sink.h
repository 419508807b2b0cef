#pragma once

#include <memory>
#include <vector>

#include <tidepool/pipeline/plan.h>

#include "service/pipeline/input/loss.h"
#include "service/pipeline/output/writer.h"

namespace tidepool::pipeline {

/// The part of the timeline that a trim keeps. An unset end is replaced with a very distant time.
struct TrimWindow {
  explicit TrimWindow(const Trim& trim)
      : from(trim.start.value_or(Time::min() / 4)), until(trim.end.value_or(Time::max() / 4)) {}

  Time from;
  Time until;

  bool operator==(const TrimWindow&) const = default;
};

/// Consumes the packets of one input track. It is called on the thread that reads the input.
class TrackSink {
 public:
  virtual ~TrackSink() = default;

  /// The packet's times are on the `InputTimeline`, or unset. In a broadcast, `stream` changes when the track
  /// changes its codec.
  [[nodiscard]] virtual Result<> take(const AVStream& stream, const AVPacket& packet) = 0;
  /// Whether the sink has passed the end of the trim window and needs no more packets.
  [[nodiscard]] virtual bool passed_trim_end() const = 0;
  /// A subtitle track cannot tell when it has passed the trim, so it normally ends with the other tracks.
  /// This returns whether the input must be read on for its sake alone, when the video and audio have reached
  /// `time`.
  [[nodiscard]] virtual bool awaits_cues(Time /*time*/) const { return false; }
  /// Called once after the last packet. `input_end` is the end time of all video and audio read so far.
  [[nodiscard]] virtual Result<> finish(Time input_end) = 0;

  /// What the sink could not decode, and what it left out. Call these after the graph has stopped.
  [[nodiscard]] virtual std::vector<Loss> losses() { return {}; }
  [[nodiscard]] virtual std::vector<Warning> warnings() const { return {}; }
};

/// Connects an input track to an output. `stream` is null if the demuxer has not met the track yet.
struct TrackRoute {
  const AVStream* stream;
  OutputWriter& writer;
  const Container& container;
  TrimWindow window;

  /// Returns an output track with the metadata of the input track.
  [[nodiscard]] OutputTrack new_track(const std::string& language) const {
    OutputTrack track = stream == nullptr ? OutputTrack{.language = language} : OutputTrack::after(*stream);
    // Ogg has only one title, which should be the file's.
    if (container.is_muxed_by("opus")) {
      track.title.clear();
    }
    return track;
  }

  /// Like `new_track`, but also copies the input's codec parameters. `codec` is FFmpeg's name for the codec.
  [[nodiscard]] OutputTrack copied_track(const std::string& language, const std::string& codec) const {
    OutputTrack track = new_track(language);
    if (stream != nullptr && avcodec_parameters_copy(track.codec.get(), stream->codecpar) < 0) {
      throw std::bad_alloc{};
    }
    const AVCodecDescriptor& descriptor = *avcodec_descriptor_get_by_name(codec.c_str());
    track.codec->codec_type = descriptor.type;
    track.codec->codec_id = descriptor.id;
    return track;
  }
};

[[nodiscard]] std::unique_ptr<TrackSink> copy_audio(const AudioTrack& source, const TrackRoute& route);
/// Makes a sink that converts text subtitles if the container cannot hold their format, and drops GPS
/// telemetry. `source` must outlive the sink.
[[nodiscard]] Result<std::unique_ptr<TrackSink>> make_subtitle_sink(const SubtitleTrack& source,
                                                                    const TrackRoute& route);

}  // namespace tidepool::pipeline
