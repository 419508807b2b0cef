#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include <gst/video/gstvideodecoder.h>
#include <tidepool/pool/error.h>

#include "gst-plugin/codecs/lean/picture_decoder.h"
#include "gst-plugin/support/video_handles.h"

namespace tidepool::codecs {

/// Returns a decoder's output format. If the `coded` caps and the bitstream disagree, the caps are used.
/// Colour that neither specifies is taken from the stream's `earlier` format, or else guessed from the size.
[[nodiscard]] GstVideoInfo raw_format(const PictureFormat& pictures, const GstCaps* coded,
                                      const std::optional<GstVideoInfo>& earlier);

/// Notes the caps under which a frame arrived. They may have changed by the time that its picture is output.
void set_input_state(GstVideoCodecFrame& frame, GstVideoCodecState& input);
/// The state that was noted for the frame. It lasts as long as the frame does.
[[nodiscard]] GstVideoCodecState& input_state_of(GstVideoCodecFrame& frame);

/// The GstVideoDecoder handling that `leandec` and `leannvdec` share. Call it on the streaming thread, or
/// while that is stopped.
class DecoderBase {
 public:
  /// Configures the element for packetized input, which must be preceded by caps.
  explicit DecoderBase(GstVideoDecoder* element);

  /// Negotiates `format`, copying other fields from the caps of `input`, and reports a latency of `delay`
  /// frames if one is given. Returns false if downstream rejects the format.
  [[nodiscard]] bool negotiate(GstVideoInfo format, GstVideoCodecState& input,
                               std::optional<std::uint32_t> delay) const;
  void set_latency_frames(const GstVideoInfo& format, std::uint32_t frames) const;
  /// The flow result for a failed negotiation. Negotiation also fails during a flush, which is not an error.
  [[nodiscard]] GstFlowReturn negotiation_failure() const;
  /// Releases the pending frames for which `has_no_output` is true.
  void release_frames(const std::function<bool(const GstVideoCodecFrame&)>& has_no_output) const;

  /// Posts the error and returns `GST_FLOW_ERROR`. `unsupported_setting` becomes `input_unsupported`, because
  /// a decoder's settings come from the stream.
  [[nodiscard]] GstFlowReturn post_failure(const Error& error) const;
  /// Posts a `decode_errors` warning, at most once between calls of `stop`.
  void report_damage(const std::string& what);
  void stop() { reported_damage_ = false; }

 private:
  GstVideoDecoder* const element_;
  bool reported_damage_ = false;
};

}  // namespace tidepool::codecs
