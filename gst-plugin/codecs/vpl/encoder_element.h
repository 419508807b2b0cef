#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "gst-plugin/codecs/vpl/encoder.h"
#include "gst-plugin/codecs/vpl/uploader.h"
#include "gst-plugin/pool/synchronised.h"
#include "gst-plugin/support/video_handles.h"

namespace tidepool::gst::vpl {

/// The encoder's source caps.
[[nodiscard]] const char* coded_caps(VplCodec codec);

struct VplProperties {
  VplSettings settings;
  /// Empty selects the first Intel GPU.
  std::string device_path;
};

struct VplEncoderStats {
  /// The settings that the runtime used when the encoder last started.
  VplSettings chosen;
  std::uint64_t gpu_copies = 0;
  std::uint64_t cpu_copies = 0;
};

/// Implements the `vpl*enc` elements. The properties, statistics and display are thread-safe; GstVideoEncoder
/// serialises the other calls.
class VplEncoderElement {
 public:
  VplEncoderElement(GstVideoEncoder* element, VplCodec codec) : element_(element) {
    properties.update([&](VplProperties& initial) { initial.settings.codec = codec; });
  }

  Synchronised<VplProperties> properties;
  Synchronised<VplEncoderStats> stats;

  [[nodiscard]] bool answer_context_query(GstQuery* query) const;

  [[nodiscard]] bool open();
  void close();
  [[nodiscard]] bool set_format(GstVideoCodecState* state);
  [[nodiscard]] bool propose_allocation(GstQuery* query) const;
  [[nodiscard]] GstFlowReturn encode(CodecFrame frame);
  /// Drains and closes the encoder.
  [[nodiscard]] GstFlowReturn finish();
  /// Closes the encoder and discards the frames that it still has.
  void flush();

 private:
  [[nodiscard]] Result<> open_encoder();
  [[nodiscard]] Result<Owned<GstBuffer>> surface_for(GstBuffer* input);
  [[nodiscard]] GstFlowReturn push_coded();
  [[nodiscard]] GstElement* element() const { return GST_ELEMENT_CAST(element_); }

  GstVideoEncoder* const element_;
  /// Guards `display_` against context queries, which come on any thread.
  mutable std::mutex mutex_;
  std::optional<VaDisplay> display_;

  GstVideoInfo format_{};
  std::optional<SurfaceUploader> uploader_;
  std::unique_ptr<VplEncoder> encoder_;
  std::uint32_t surfaces_ = 0;
  std::uint64_t frames_in_flight_ = 0;
  /// The DTS of the next packets. These are the inputs' PTS, delayed by the reorder depth.
  std::deque<GstClockTime> decode_times_;
  bool min_pts_set_ = false;
};

}  // namespace tidepool::gst::vpl
