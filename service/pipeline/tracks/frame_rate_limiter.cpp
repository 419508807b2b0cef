#include "service/pipeline/tracks/frame_rate_limiter.h"

#include <algorithm>
#include <cmath>

#include <gst/video/video.h>

#include "service/pipeline/graph/graph.h"
#include "service/pipeline/graph/workarounds.h"
#include "service/pipeline/input/input_format.h"
#include "service/pipeline/tracks/video_output.h"

namespace tidepool::pipeline {
namespace {

/// Moves the closed captions of dropped frames to the frames that are kept.
class CaptionCarrier {
 public:
  void take_from(GstBuffer* frame) {
    constexpr char valid_flag = 4;
    const std::string data = caption_data_of(frame);
    for (std::size_t at = 0; at + triplet <= data.size() && waiting_.size() < most_waiting; at += triplet) {
      if ((data[at] & valid_flag) != 0) {
        waiting_.append(data, at, triplet);
      }
    }
  }

  [[nodiscard]] bool has_any() const { return !waiting_.empty(); }

  /// The frame must be writable.
  void give_to(GstBuffer* frame) {
    take_from(frame);
    while (GstMeta* own = gst_buffer_get_meta(frame, GST_VIDEO_CAPTION_META_API_TYPE)) {
      gst_buffer_remove_meta(frame, own);
    }
    const std::size_t size = std::min(waiting_.size(), most_in_a_frame);
    gst_buffer_add_video_caption_meta(frame, GST_VIDEO_CAPTION_TYPE_CEA708_RAW,
                                      reinterpret_cast<const guint8*>(waiting_.data()), size);
    waiting_.erase(0, size);
  }

 private:
  static constexpr std::size_t triplet = 3;
  static constexpr std::size_t most_in_a_frame = 31 * triplet;
  /// At a very low frame rate the captions may come faster than the frames can carry them.
  static constexpr std::size_t most_waiting = 64 * most_in_a_frame;

  std::string waiting_;
};

/// Passes the frames that a `FrameRateLimiter` keeps into a branch. Many containers state only a nominal
/// duration, so a frame's time on screen is known only when the next one arrives.
class LimitedBranch {
 public:
  LimitedBranch(GstElement* head, const Rendition& rendition, const JobPlan& plan, const VideoFeed& feed)
      : head_(head),
        feed_(feed),
        limiter_(plan.input.video->frame_rate.value_or(default_frame_rate), rendition.picture.frame_rate,
                 *rendition.settings.max_frame_rate),
        trim_end_(TrimWindow{plan.job.trim}.until),
        has_other_tracks_(!plan.input.audio.empty() || !plan.input.subtitles.empty()) {
    // The video of a truncated or damaged input may end long before the declared time.
    if (declares_duration(plan.input) && !plan.job.allow_truncated && !plan.job.allow_damaged) {
      input_end_ = plan.input.duration;
    }
  }

  std::atomic<std::uint64_t> dropped = 0;

  /// Holds the probe's frame, and puts the previous one in its place if that is kept.
  GstPadProbeReturn exchange(GstPadProbeInfo& info) {
    GstBuffer* frame = GST_PAD_PROBE_INFO_BUFFER(&info);
    const Time start = from_graph_time(frame->pts);
    auto previous = held_ ? release_held(start, std::max(latest_end(), start)) : nullptr;
    held_ = gst::retain(frame);
    if (!previous) {
      return GST_PAD_PROBE_DROP;
    }
    gst_buffer_unref(frame);
    info.data = previous.release();
    return GST_PAD_PROBE_OK;
  }

  /// The held frame must go ahead of a change of format, and of the end of the stream.
  void flush_before(GstEventType event) {
    if (!held_ || (event != GST_EVENT_CAPS && event != GST_EVENT_EOS)) {
      return;
    }
    const Time stated_end = from_graph_time(held_->pts + held_->duration);
    Time end = stated_end;
    // A player shows the last frame until the input ends. Audio often outlasts the video by a little, which
    // is not worth another frame.
    constexpr Time still = std::chrono::milliseconds{250};
    const bool is_trimmed = feed_.passed_trim_end();
    if (event == GST_EVENT_EOS && (is_trimmed || (input_end_ && latest_end() > stated_end + still))) {
      end = std::max(stated_end, is_trimmed ? trim_end_ : latest_end());
    }
    // The video is not stretched to the end of another track.
    const bool keeps_duration = end > stated_end && !is_trimmed && has_other_tracks_;
    const GstClockTime duration = held_->duration;
    if (auto frame = release_held(end, end)) {
      frame->duration = keeps_duration ? std::min(frame->duration, duration) : frame->duration;
      // If the frame is refused, the output's count of frames fails the job.
      gst_pad_push(gst::adopt(gst_element_get_static_pad(head_, "src")).get(), frame.release());
    }
  }

 private:
  [[nodiscard]] Time latest_end() const { return std::min(trim_end_, input_end_.value_or(trim_end_)); }

  /// The source shows the held frame until `end`, and the output may show it until `limit`. The result is
  /// null if the frame is dropped.
  gst::Owned<GstBuffer> release_held(Time end, Time limit) {
    auto frame = std::exchange(held_, nullptr);
    const std::optional<Span> kept = limiter_.next({from_graph_time(frame->pts), end});
    if (!kept) {
      captions_.take_from(frame.get());
      ++dropped;
      return nullptr;
    }
    frame = gst::adopt(gst_buffer_make_writable(frame.release()));
    frame->pts = to_graph_time(kept->start.count());
    frame->duration = (std::min(kept->end, limit) - kept->start).count();
    if (captions_.has_any()) {
      captions_.give_to(frame.get());
    }
    return frame;
  }

  GstElement* const head_;
  const VideoFeed& feed_;
  FrameRateLimiter limiter_;
  const Time trim_end_;
  std::optional<Time> input_end_;
  const bool has_other_tracks_;
  gst::Owned<GstBuffer> held_;
  CaptionCarrier captions_;
};

}  // namespace

FrameRateLimiter::FrameRateLimiter(Fraction source, Fraction output, double ceiling)
    : lowers_rate_(source != output),
      period_(1e9 / (lowers_rate_ ? value_of(output) : ceiling)),
      slack_(std::min(1.0, 1e9 / value_of(source) / period_) / 2),
      hysteresis_(value_of(source) < 1.1 * value_of(output) ? 0.25 : 0) {}

std::optional<Span> FrameRateLimiter::next(Span shown) {
  const bool is_first = !first_;
  first_ = first_.value_or(shown.start);
  const auto position_of = [&](Time time) { return static_cast<double>((time - *first_).count()) / period_; };
  const auto time_at = [&](double position) { return *first_ + Time{std::llround(position * period_)}; };
  const double start = position_of(shown.start);
  const double end = position_of(shown.end);
  if (lowers_rate_) {
    // The frames lie on an even grid. Each takes the first free slot at which it is on screen.
    const auto slot_of = [&](double position) {
      return std::max(due_, std::ceil(position - slack_ - hysteresis_));
    };
    const double slot = slot_of(start);
    if (!is_first && slot >= end - slack_ + hysteresis_) {
      return std::nullopt;
    }
    due_ = slot + 1;
    return Span{time_at(slot), time_at(slot_of(end))};
  }
  if (start + slack_ < due_) {
    if (due_ >= end - slack_) {
      return std::nullopt;
    }
    shown.start = time_at(due_);
  }
  due_ = std::max(due_, start - slack_) + 1;
  return Span{shown.start, end + slack_ < due_ ? time_at(due_) : shown.end};
}

std::shared_ptr<const std::atomic<std::uint64_t>> limit_frame_rate(GstElement* head,
                                                                   const Rendition& rendition,
                                                                   const JobPlan& plan,
                                                                   const VideoFeed& feed) {
  if (!rendition.settings.max_frame_rate) {
    return std::make_shared<std::atomic<std::uint64_t>>();
  }
  announce_frame_rate(head, rendition.picture.frame_rate);
  const auto branch = std::make_shared<LimitedBranch>(head, rendition, plan, feed);
  add_probe(head, "sink", GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
            [branch](GstPad* /*pad*/, GstPadProbeInfo& info) {
              if ((info.type & GST_PAD_PROBE_TYPE_BUFFER) != 0) {
                return branch->exchange(info);
              }
              branch->flush_before(GST_EVENT_TYPE(info.data));
              return GST_PAD_PROBE_OK;
            });
  return {branch, &branch->dropped};
}

}  // namespace tidepool::pipeline
