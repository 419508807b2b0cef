#pragma once

#include <algorithm>
#include <functional>

#include "service/pipeline/probe_limit.h"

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

/// Enforces a `ProbeLimit` while an input is opened. Its methods fail with `probe_needs_room`.
class MemoryCeiling {
 public:
  /// Sets no limit, which suits a file that has already been probed.
  MemoryCeiling() = default;
  /// `name` is used in messages. `untouched` is memory that the source may allocate without using it.
  MemoryCeiling(ProbeLimit limit, std::string name, Bytes untouched)
      : limit_(limit), name_(std::move(name)), untouched_(untouched) {}

  [[nodiscard]] Bytes room() const { return limit_.room; }
  [[nodiscard]] Result<> check(Bytes needed) const;
  /// Runs `work`, which calls FFmpeg, under the limit less the `used` bytes. FFmpeg often ignores a failed
  /// allocation, so this checks `errno` for one. `work` must not use GLib, which aborts when an allocation
  /// fails.
  [[nodiscard]] Result<> enforce(Bytes used, const std::function<void()>& work, Bytes untouched = {}) const;

 private:
  ProbeLimit limit_{Bytes::overflow()};
  std::string name_;
  Bytes untouched_;
};

}  // namespace tidepool::pipeline
