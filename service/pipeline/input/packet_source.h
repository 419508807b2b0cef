#pragma once

#include <tidepool/pipeline/errors.h>

#include "service/pipeline/input/input_format.h"
#include "service/pipeline/input/loss.h"
#include "service/pipeline/libav/av.h"

namespace tidepool::pipeline {

/// The parts of an input that a job uses.
struct ReadScope {
  /// Packets before this time are not needed.
  Time from{};
  /// The index of the video track that is decoded, or -1.
  int video_track = -1;
  /// Subtitles are used, so a cue that starts before `from` may still be needed.
  bool subtitles = false;
};

struct SourcePacket {
  /// Null at the end of the input. Its `stream_index` is the index of its track, and its times are on the
  /// `InputTimeline`. Packets of a broadcast's other programs have no times.
  Packet packet;
  /// The stream that the packet came in, which has its codec parameters.
  const AVStream* stream = nullptr;
};

struct ReadPosition {
  /// The number of packets read so far, including skipped ones.
  std::uint64_t packets = 0;
  /// The fraction of the input that has been read, if the input has a size.
  std::optional<double> fraction;
};

/// Supplies an input's packets in order. The input need not have a size or a duration, and need not be
/// seekable. One thread at a time may call it, except that `position` is thread-safe.
class PacketSource {
 public:
  virtual ~PacketSource() = default;

  [[nodiscard]] virtual const InputFormat& format() const = 0;
  /// The input's streams, tags and chapters. Reading a packet can add streams.
  [[nodiscard]] virtual const AVFormatContext& context() const = 0;
  [[nodiscard]] std::span<AVStream* const> streams() const {
    return {context().streams, context().nb_streams};
  }
  /// The input's own timestamp for the zero of the timeline, if it is known.
  [[nodiscard]] virtual std::optional<Time> start() const = 0;

  /// Called once before `next`. A source may use the scope to skip packets, but it does not have to.
  [[nodiscard]] virtual Result<> prepare(const ReadScope& scope) = 0;
  /// Blocks until there is a packet, the input ends, or a stop is requested.
  [[nodiscard]] virtual Result<SourcePacket> next() = 0;
  [[nodiscard]] virtual ReadPosition position() const = 0;

  /// Returns all losses so far: the source's own, and `decoder_losses`. The source is given those because a
  /// decoding error can show that a gap in the timestamps is a loss and not a pause.
  [[nodiscard]] virtual std::vector<Loss> losses(std::span<const Loss> decoder_losses) const = 0;
};

}  // namespace tidepool::pipeline
