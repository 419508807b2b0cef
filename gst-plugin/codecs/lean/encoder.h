#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include <gst/video/gstvideoencoder.h>

#include "gst-plugin/codecs/lean/encoder_setup.h"
#include "gst-plugin/pool/synchronised.h"
#include "gst-plugin/support/video_handles.h"

// A force-key-unit event or a change of format gives a keyframe; with a bitrate, SVT-AV1 is drained and
// restarted for it. Where the caps' frame rate is 0/1, rate control uses the first frame's duration, or else
// 25 frames a second. GStreamer 1.22 writes VP9's HDR10 metadata to Matroska but not to MP4, and its
// matroskamux writes a fifth of the mastering luminance.
//
// The latency is declared at the first frame, from the lookahead, the B-frames and the threads. x264's
// bitstream may differ from one kind of CPU to another.
namespace tidepool::codecs {

/// Maps frame timestamps to the encoder's coarse time base, and its decoding times back to exact timestamps.
class EncoderTimeline {
 public:
  /// A tick lasts `numerator / denominator` seconds. `previous_dts` is the last DTS of the stream that this
  /// one continues, if any.
  EncoderTimeline(int numerator, int denominator, std::optional<GstClockTime> previous_dts)
      : numerator_(numerator), denominator_(denominator), previous_dts_(previous_dts) {}

  /// Records the next frame's PTS and returns its tick. Ticks are strictly increasing.
  [[nodiscard]] std::int64_t add(GstClockTime time);

  /// Converts a packet's DTS, which is either a frame's tick or earlier than the first frame. Calls must be
  /// in decoding order. The result may be negative.
  [[nodiscard]] GstClockTimeDiff decode_time(std::int64_t tick);

 private:
  [[nodiscard]] GstClockTime length_of(std::int64_t ticks) const;

  int numerator_;
  int denominator_;
  std::optional<GstClockTime> previous_dts_;
  GstClockTime origin_ = 0;
  std::optional<std::int64_t> last_;
  std::map<std::int64_t, GstClockTime> times_;
};

/// The encoder's source caps.
[[nodiscard]] const char* coded_caps(EncoderLibrary library);

/// Implements the lean encoders. All four libraries copy their input, so each input buffer is released before
/// `encode` returns. The settings are thread-safe; GstVideoEncoder serialises the other calls.
class LeanEncoderElement {
 public:
  LeanEncoderElement(GstVideoEncoder* element, EncoderLibrary library);

  gst::Synchronised<LeanEncoderSettings> settings;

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
