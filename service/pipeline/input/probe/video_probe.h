#pragma once

#include "service/pipeline/graph/graph.h"
#include "service/pipeline/input/coding.h"
#include "service/pipeline/input/demux/container_reader.h"

namespace tidepool::pipeline {

/// Identifies a video track from its first packets. The reader must outlive the probe.
class VideoProbe {
 public:
  /// `memory_used` is how much of the reader's memory ceiling is already in use.
  VideoProbe(const AVStream& stream, const ContainerReader& reader, Bytes memory_used)
      : stream_(stream), reader_(reader), format_(reader.format()), memory_used_(memory_used) {}

  /// Fails only if decoding a picture would exceed the memory ceiling.
  [[nodiscard]] Result<> take(const AVPacket& given);
  /// Whether the probe has seen enough packets.
  [[nodiscard]] bool is_complete() const;
  [[nodiscard]] std::uint64_t packets() const { return packets_; }

  /// Returns the track, or nothing if no frame could be read. Do not call `take` afterwards.
  [[nodiscard]] std::optional<VideoTrack> finish();

 private:
  void begin(const AVPacket& first);
  [[nodiscard]] Result<> decode(const AVPacket* packet);
  void describe_parsed(GstPad* pad, GstBuffer* frame);
  void describe_decoded(const AVFrame& frame);
  [[nodiscard]] std::optional<Fraction> nominal_rate() const;
  [[nodiscard]] AVRational container_aspect(const VideoTrack& track) const;
  void read_metadata(const VideoTrack& track);

  const AVStream& stream_;
  const ContainerReader& reader_;
  const InputFormat& format_;
  const Bytes memory_used_;
  gst::Owned<GstCaps> stored_;
  gst::Owned<GstCaps> copying_;
  std::optional<VideoTrack> track_;
  Coding coding_;
  bool seen_gop_header_ = false;
  std::uint64_t packets_ = 0;
  std::optional<std::pair<Time, Time>> span_;
  /// A frame is read with either the decoder or the parser, depending on the codec.
  AvOwned<AVCodecContext> decoder_;
  gst::Owned<GstPad> parser_;
  Graph graph_;
};

}  // namespace tidepool::pipeline
