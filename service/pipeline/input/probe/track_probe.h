#pragma once

#include "service/pipeline/input/details.h"
#include "service/pipeline/input/probe/channel_sampler.h"
#include "service/pipeline/input/probe/video_probe.h"

namespace tidepool::pipeline {

/// Reads packets until every track is identified. The reader must outlive the probe, and
/// `ContainerReader::analyze` must have been called.
class TrackProbe {
 public:
  explicit TrackProbe(ContainerReader& reader) : reader_(reader), memory_(memory_of(reader)) {}

  [[nodiscard]] const DemuxerMemory& memory() const { return memory_; }
  /// Accepts audio packets from later in the file than `run` reads.
  [[nodiscard]] ChannelSampler& channels() { return channels_; }
  [[nodiscard]] Result<> run();
  /// Fills in the tracks. `details` must already have its lengths.
  void finish(MediaInfo& info, InputDetails& details);

  /// Returns the codec of a video track that has several packets. If `finish` found no main video, none of
  /// those packets could be read.
  [[nodiscard]] std::optional<AVCodecID> unreadable_video() const;

 private:
  /// Takes the audio format from the first decoded frame, because headers often omit it or get it wrong.
  struct AudioProbe {
    int stream = -1;
    AvOwned<AVCodecContext> decoder;
    std::optional<AudioTrack> track;
    double frames_per_second = 0;

    /// A null packet drains a frame that the decoder has delayed.
    void take(const AVStream& first, const AVPacket* packet);
  };

  struct CueCount {
    int cues = 0;
    int positions = 0;
  };

  [[nodiscard]] Result<> take(const AVPacket& packet);
  [[nodiscard]] bool is_identified(const AVStream& stream) const;
  [[nodiscard]] std::optional<AudioTrack> audio_in(const AVStream& stream);
  [[nodiscard]] std::optional<VideoTrack> main_video();
  void add_track(const AVStream& stream, MediaInfo& info, InputDetails& details);
  [[nodiscard]] InputDetails::PacketEstimate packets_of(const AVStream& stream, double rate,
                                                        const InputDetails& details) const;
  [[nodiscard]] bool is_metadata_track(const AVStream& stream) const;
  [[nodiscard]] std::string describe_other(const AVStream& stream) const;

  ContainerReader& reader_;
  const DemuxerMemory memory_;
  /// The key of these maps is the index of the track's first stream.
  std::map<int, VideoProbe> video_;
  std::map<int, AudioProbe> audio_;
  std::map<int, CueCount> subtitles_;
  ChannelSampler channels_;
  bool read_all_ = false;
};

}  // namespace tidepool::pipeline
