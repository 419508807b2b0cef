#pragma once

#include "service/pipeline/input/demux/container_reader.h"

namespace tidepool::pipeline {

/// Where a frame starts in the file, and its decoding time by the file's own clock.
struct ClockSample {
  std::uint64_t position = 0;
  Time time{};
};

/// Reads one track's clock at any position of a transport or program stream. It parses only PES headers
/// (ISO/IEC 13818-1), so a sample costs a few KiB. A demuxer would read and parse several whole frames.
class PesClock {
 public:
  /// Returns nothing if the stream's PES packets cannot be told from others by their headers. The reader's
  /// file must outlive the clock.
  [[nodiscard]] static std::optional<PesClock> of(const ContainerReader& reader, const AVStream& stream);

  /// Returns the first timestamp in [`from`, `to`). It is unwrapped as libavformat would unwrap it.
  [[nodiscard]] std::optional<ClockSample> first_in(std::uint64_t from, std::uint64_t to) const;

 private:
  explicit PesClock(ByteReader file) : file_(std::move(file)) {}

  /// These return the DTS, or else the PTS, if `bytes` starts with a packet of the track that has one.
  [[nodiscard]] std::optional<std::int64_t> in_transport_packet(std::string_view bytes) const;
  [[nodiscard]] std::optional<std::int64_t> in_program_packet(std::string_view bytes) const;

  ByteReader file_;
  bool is_transport_ = false;
  /// The PID in a transport stream, and the start code in a program stream.
  std::uint64_t id_ = 0;
  /// The file has one video, so that is recognised even after it has moved to another PID.
  bool takes_any_video_ = false;
  /// A timestamp that is lower than this has wrapped around.
  std::int64_t lowest_ticks_ = 0;
};

}  // namespace tidepool::pipeline
