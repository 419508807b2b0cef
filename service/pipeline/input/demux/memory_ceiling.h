#pragma once

#include <functional>

#include "service/pipeline/probe_limit.h"

namespace tidepool::pipeline {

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
