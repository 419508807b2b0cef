#pragma once

#include <mutex>
#include <vector>

#include "gst-plugin/support/handles.h"

namespace tidepool::gst {

/// Returns a VA surface to its pool as soon as the encoder has output the frame that was coded from it.
///
/// GStreamer's va encoders keep the input buffer of each reference picture for longer, but never read it
/// again, because they predict from reconstructed pictures. Such an encoder is given an alias, a second
/// buffer for the same surface, which is detached from the surface once the frame is coded. No floor relies
/// on this, so where it is not possible, frames simply return later.
///
/// Call `push` on the streaming thread. `forget` is thread-safe.
class EarlyReturn {
 public:
  /// Pushes a frame like `gst_pad_push`.
  [[nodiscard]] GstFlowReturn push(GstPad* source, Owned<GstBuffer> frame);
  /// Stops tracking the frames that the encoder has, which then return normally. Call it before anything that
  /// may drain the encoder, or our references would keep them out of the pool.
  void forget();

 private:
  std::mutex mutex_;
  /// The aliases whose coded frames have not been output yet.
  std::vector<Owned<GstBuffer>> encoding_;
  /// Something else, such as a pad probe, has kept an alias and may still read it, so early return is off.
  /// Used only on the streaming thread.
  bool disabled_ = false;
};

}  // namespace tidepool::gst
