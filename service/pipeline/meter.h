#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include <gst/gst.h>

namespace tidepool::pipeline {

/// Counts what passes one or more pads. Thread-safe; it must outlive their streaming.
class Meter {
 public:
  void watch(GstPad* pad);
  void watch(GstElement* element, const char* pad);

  [[nodiscard]] std::uint64_t buffers() const { return buffers_; }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  /// The running time at which the latest buffer ends.
  [[nodiscard]] std::chrono::nanoseconds end() const { return std::chrono::nanoseconds{end_.load()}; }

 private:
  void count(GstBuffer* buffer, const GstSegment& segment);

  std::atomic<std::uint64_t> buffers_ = 0;
  std::atomic<std::uint64_t> bytes_ = 0;
  std::atomic<std::uint64_t> end_ = 0;
};

/// The segment that a pad is in; a time segment from zero when it has none.
[[nodiscard]] GstSegment segment_of(GstPad* pad);

}  // namespace tidepool::pipeline
