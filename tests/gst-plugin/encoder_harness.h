#pragma once

#include <memory>
#include <string>
#include <vector>

#include <gst/check/gstharness.h>
#include <gst/video/video.h>
#include <tidepool/pool/error.h>

#include "gst-plugin/support/handles.h"

namespace tidepool::test {

struct Packet {
  /// The PTS and DTS as running times, which do not include the encoder's offset.
  GstClockTimeDiff shown;
  GstClockTimeDiff decoded;
  bool keyframe;
  std::string bytes;
};

/// Drives one encoder through a GstHarness, on the calling thread.
class EncoderHarness {
 public:
  static constexpr GstClockTime frame_time = 40 * GST_MSECOND;

  /// `encoder` is an element with its properties, and `format` holds fields that replace those of 128x96 I420
  /// at 25 frames a second.
  explicit EncoderHarness(const std::string& encoder, const std::string& format = "");

  void set_format(const std::string& format);
  /// Pushes a frame of a moving picture, and checks that the encoder has released it.
  GstFlowReturn push(GstClockTime time);
  /// Pushes evenly spaced frames.
  void push_frames(int count);
  void request_keyframe();
  void flush();
  /// Takes the element to READY and back.
  void restart();
  /// Ends the stream, and returns what has come out since the last flush or restart.
  [[nodiscard]] std::vector<Packet> finish();

  [[nodiscard]] std::size_t frames_in_flight() const;
  [[nodiscard]] GstClockTime latency() const { return gst_harness_query_latency(harness_.get()); }
  /// The first error that was posted.
  [[nodiscard]] Error error() const;

 private:
  void start_segment();

  gst::Owned<GstBus> bus_;
  std::unique_ptr<GstHarness, void (*)(GstHarness*)> harness_;
  GstVideoInfo format_{};
  std::size_t pushed_ = 0;
};

}  // namespace tidepool::test
