#pragma once

#include <mutex>
#include <vector>

#include "gst-plugin/support/handles.h"

namespace tidepool::gst {

/// Returns a VA surface to its pool as soon as the encoder has put out the frame that was coded from it.
///
/// GStreamer's va encoders keep the input buffer of each reference picture after that, and never read it
/// again, since they predict from reconstructed pictures. Such an encoder is given a second buffer for the
/// same surface, an alias, whose hold on the surface is ended afterwards. No floor counts on this, so
/// wherever it cannot be done, frames just come back later.
///
/// `push` belongs to the streaming thread; `forget` may be called from any.
class EarlyReturn {
 public:
  /// As `gst_pad_push`.
  [[nodiscard]] GstFlowReturn push(GstPad* source, Owned<GstBuffer> frame);
  /// Leaves the frames that the encoder has now to come back by themselves. Call it before anything that may
  /// drain the encoder, or they would stay held.
  void forget();

 private:
  std::mutex mutex_;
  /// The aliases whose coded frames have not come out yet.
  std::vector<Owned<GstBuffer>> encoding_;
  /// Something else has kept one of them, such as a pad probe, and may yet read it. Belongs to the streaming
  /// thread.
  bool watched_ = false;
};

}  // namespace tidepool::gst
