#pragma once

#include <atomic>
#include <functional>

#include "service/pipeline/backends/video_chain.h"
#include "service/pipeline/tracks/images/contrast.h"
#include "service/pipeline/tracks/video_feed.h"

namespace tidepool::pipeline {

/// Lets only the frames of a poster, a series or a storyboard into a branch, so that no filter works on the
/// others. It works on the decoder's thread, which it must outlive, and so must its arguments.
class FramePicker {
 public:
  struct PickerSetup {
    const Rendition& rendition;
    /// The `identity` that starts the branch, and the first element whose input the CPU can read.
    GstElement* head;
    GstElement* readable;
    const VideoFeed& feed;
    TrimWindow window;
    /// The input's declared duration. A player shows the video's last frame until then.
    std::optional<Time> input_end;
    /// Called when a poster needs no more frames.
    std::function<void()> on_done;
  };

  explicit FramePicker(PickerSetup setup);
  FramePicker(const FramePicker&) = delete;
  FramePicker& operator=(const FramePicker&) = delete;
  ~FramePicker() = default;

  /// These two are thread-safe. `first_wanted` is the earliest time, from `from` on, whose frame is needed.
  [[nodiscard]] bool done() const { return done_; }
  [[nodiscard]] std::optional<Time> first_wanted(Time from) const;

  /// The frames that were let in. Of a search for a poster, only the last one is kept.
  [[nodiscard]] std::uint64_t picked() const { return picked_; }
  /// The time in the input of the last of them.
  [[nodiscard]] std::optional<Time> last_picked() const { return last_picked_; }
  /// The end of the frames so far, and at the end of the stream that of the video or the trim.
  [[nodiscard]] Time end() const { return end_; }

 private:
  [[nodiscard]] bool is_within_search(const GstBuffer* frame);
  [[nodiscard]] bool is_best_so_far(GstPad* pad, GstBuffer* frame);

  void hold(GstBuffer* frame);
  void end_stream();
  /// Sends the held frame into the branch once for each time before `until` that wants a picture.
  void send_held(Time until);
  void finish();

  const PickerSetup setup_;
  const ImagePlan& plan_;
  const gst::Owned<GstPad> output_;
  /// The latest frame, which is shown until the next one starts.
  gst::Owned<GstBuffer> held_;
  Time end_{};
  std::optional<Time> search_start_;
  FrameContrast best_;
  std::uint64_t picked_ = 0;
  std::optional<Time> last_picked_;
  std::atomic<bool> done_ = false;
};

}  // namespace tidepool::pipeline
