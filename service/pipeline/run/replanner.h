#pragma once

#include <atomic>
#include <mutex>
#include <stop_token>

#include <gst/gst.h>

#include "service/pipeline/plan/blueprint.h"
#include "service/pipeline/run/allowance.h"

namespace tidepool::pipeline {

/// Plans a job anew when its video changes size, depth or interlacing midway, and holds the stream back until
/// the allowance covers the new plan. Waiting and failing are told on the bus. It must outlive the streaming.
class Replanner {
 public:
  Replanner(const Blueprint& blueprint, Allowance& allowance, std::chrono::milliseconds wait_timeout)
      : plan_(blueprint.plan),
        selection_(blueprint.selection),
        allowance_(allowance),
        wait_timeout_(wait_timeout) {}

  void watch(GstElement* decoder);
  /// Ends a wait. Call it before the pipeline is stopped, which waits for the streaming thread.
  void cancel() { stop_.request_stop(); }
  /// The video has changed its format.
  [[nodiscard]] bool has_replanned() const { return replanned_; }

 private:
  struct Format {
    int width = 0;
    int height = 0;
    unsigned bit_depth = 0;
    bool interlaced = false;

    bool operator==(const Format&) const = default;
  };

  /// What one of the decoder's pads has carried.
  struct PadState {
    std::optional<Format> last;
    bool changed = false;
  };

  void watch(GstElement* decoder, const char* pad);
  [[nodiscard]] bool lets_pass(GstElement* decoder, GstPad* pad, const GstPadProbeInfo& info,
                               PadState& state);
  /// `coded` is the first frame of the new format, or null.
  [[nodiscard]] Result<> make_room(GstElement* decoder, Format format, GstBuffer* coded);

  const JobPlan& plan_;
  const Selection& selection_;
  Allowance& allowance_;
  const std::chrono::milliseconds wait_timeout_;
  std::stop_source stop_;
  std::atomic<bool> refused_ = false;
  std::atomic<bool> replanned_ = false;
  /// A decoder's two pads may be on different threads.
  std::mutex mutex_;
  Format planned_;
};

}  // namespace tidepool::pipeline
