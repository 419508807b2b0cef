#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <gst/gst.h>
#include <tidepool/pool/plan.h>

#include "gst-plugin/lib/needs/stream.h"

namespace tidepool::gst {

/// The element that writes a pool's frames.
class Producer {
 public:
  /// Null stands for one that could not be found.
  Producer(GstElement* element, const StreamFacts& stream);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_va() const { return plugin_ == "va"; }
  [[nodiscard]] bool is_software_decoder() const { return decoder_ && !is_va(); }
  /// GStreamer's libav decoders post an error when a pool says that it is flushing.
  [[nodiscard]] bool fails_on_flush() const { return plugin_ == "libav"; }

  /// The frames that it keeps besides the one that it is writing. `declared` is what it added to the pool's
  /// minimum.
  [[nodiscard]] std::vector<Need> needs(std::uint32_t declared) const;

 private:
  std::string name_ = "upstream";
  std::string plugin_;
  bool decoder_ = false;
  bool h264_ = false;
  /// The most that the codec and its level let a decoder keep.
  std::uint32_t pictures_ = 0;
  std::uint32_t threads_ = 0;
};

}  // namespace tidepool::gst
