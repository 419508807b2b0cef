#pragma once

#include <algorithm>

#include <tidepool/pool/bytes.h>

namespace tidepool::pipeline {

class ContainerReader;

/// The memory that an open input needs beyond the fixed overhead of any input. It is computed from the file
/// and not measured, so every process gets the same figures.
struct DemuxerMemory {
  /// The index, cover art, tags and chapters, which are held until the file is closed.
  Bytes kept;
  /// Additional memory that is held only while the header is read.
  Bytes transient;
  /// The picture that the probe decodes to identify a codec that has no parser.
  Bytes picture;
  /// The copies of an MP4's largest sample that can exist at once, if that sample is unusually large.
  Bytes packets;

  /// The peak during a probe.
  [[nodiscard]] Bytes probing() const { return kept + std::max(transient, picture + packets); }
};

[[nodiscard]] DemuxerMemory memory_of(const ContainerReader& reader);

}  // namespace tidepool::pipeline
