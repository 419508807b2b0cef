#pragma once

#include <map>
#include <mutex>
#include <optional>

#include <gst/video/gstvideoencoder.h>

#include "gst-plugin/codecs/lean/encoder_setup.h"
#include "gst-plugin/codecs/lean/timeline.h"
#include "gst-plugin/support/video_handles.h"

namespace tidepool::codecs {

/// The encoder's source caps.
[[nodiscard]] const char* coded_caps(EncoderLibrary library);

/// Implements the lean encoders. All four libraries copy their input, so each input buffer is released before
/// `encode` returns. The settings are thread-safe; GstVideoEncoder serialises the other calls.
class LeanEncoderElement {
 public:
  LeanEncoderElement(GstVideoEncoder* element, EncoderLibrary library);

  [[nodiscard]] LeanEncoderSettings settings() const;
  template <class Change>
  void change_settings(const Change& change) {
    const std::scoped_lock lock{mutex_};
    change(settings_);
  }

  [[nodiscard]] bool set_format(GstVideoCodecState* state);
  [[nodiscard]] GstFlowReturn encode(gst::CodecFrame frame);
  /// Drains and closes the library. The next frame starts a new stream.
  [[nodiscard]] GstFlowReturn finish();
  /// Closes the library and discards the frames that it still has.
  void flush();
  void stop();

 private:
  /// Gives a frame without a PTS the time at which the previous frame ended. Takes and returns ownership.
  [[nodiscard]] GstBuffer* fill_in_pts(GstBuffer* frame) noexcept;
  [[nodiscard]] Result<> open(const GstVideoCodecFrame& first);
  void close();
  [[nodiscard]] Result<> send(GstBuffer* frame, bool keyframe, std::int64_t tick);
  [[nodiscard]] GstFlowReturn push_packets();
  [[nodiscard]] GstFlowReturn push(const AVPacket& packet);

  GstVideoEncoder* const element_;
  const EncoderLibrary library_;
  mutable std::mutex mutex_;
  LeanEncoderSettings settings_;

  gst::CodecState input_;
  GstClockTime next_time_ = 0;
  std::optional<GstClockTime> last_decode_time_;
  /// The next two are set from a stream's first frame until its end.
  AvPtr<AVCodecContext> context_;
  std::optional<EncoderTimeline> timeline_;
  /// The frames that are being encoded, by their PTS in ticks.
  std::map<std::int64_t, gst::CodecFrame> pending_;
  bool supports_forced_keyframes_ = true;
};

}  // namespace tidepool::codecs
