#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include <gst/video/gstvideodecoder.h>
#include <tidepool/pool/error.h>

#include "gst-plugin/support/video_handles.h"

namespace tidepool::codecs {

/// The dealings with GstVideoDecoder that `leandec` and `leannvdec` share. For the streaming thread, or while
/// that is stopped.
class DecoderBase {
 public:
  /// Makes the element take whole frames, and only with caps.
  explicit DecoderBase(GstVideoDecoder* element);

  /// Offers downstream `format`, with what else the caps of `input` carry, and declares a latency of `delay`
  /// frames if there is one. False if downstream does not take it.
  [[nodiscard]] bool negotiate(GstVideoInfo format, GstVideoCodecState& input,
                               std::optional<std::uint32_t> delay) const;
  /// Declares a latency of so many frames of `format`.
  void declare_delay(const GstVideoInfo& format, std::uint32_t frames) const;
  /// What a refused format means to upstream: downstream takes none while it flushes.
  [[nodiscard]] GstFlowReturn refusal() const;
  /// Lets go of the frames that will give no picture.
  void release_frames(const std::function<bool(const GstVideoCodecFrame&)>& is_spent) const;

  /// Posts the error. A setting that a decoder refuses is the stream's, so that becomes `input_unsupported`.
  [[nodiscard]] GstFlowReturn give_up(const Error& error) const;
  /// Warns of the first damage since the last `stop`.
  void report_damage(const std::string& what);
  void stop() { reported_damage_ = false; }

 private:
  GstVideoDecoder* const element_;
  bool reported_damage_ = false;
};

}  // namespace tidepool::codecs
