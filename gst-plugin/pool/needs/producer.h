#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <gst/gst.h>
#include <tidepool/pool/plan.h>

#include "gst-plugin/pool/needs/stream.h"

namespace tidepool::gst {

/// The element that writes a pool's frames.
class FrameProducer {
 public:
  /// `element` is null if the producer could not be found.
  FrameProducer(GstElement* element, const RawStreamInfo& stream);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_va() const { return plugin_ == "va"; }
  /// `leandec` decodes into host frames with its own layout, and pushes those same frames.
  [[nodiscard]] bool is_lean_decoder() const { return lean_; }
  /// Whether this is one of GStreamer's software decoders.
  [[nodiscard]] bool is_copying_decoder() const { return decoder_ && !is_va() && !lean_ && !cuda_; }
  /// GStreamer's libav decoders post an error if a pool returns GST_FLOW_FLUSHING.
  [[nodiscard]] bool fails_on_flush() const { return plugin_ == "libav"; }

  /// Returns the frames that the producer keeps besides the one that it is writing. `declared` is the number
  /// that it added to the pool's minimum.
  [[nodiscard]] std::vector<Need> needs(std::uint32_t declared) const;

 private:
  std::string name_ = "upstream";
  std::string plugin_;
  bool decoder_ = false;
  bool lean_ = false;
  bool cuda_ = false;
  bool h264_ = false;
  std::optional<std::uint32_t> declared_kept_;
  /// The largest DPB that the codec and level allow.
  std::uint32_t pictures_ = 0;
  std::uint32_t threads_ = 0;
};

}  // namespace tidepool::gst
