#include "service/pipeline/tracks/frame_rate_limiter.h"

#include <algorithm>
#include <cmath>

#include <gst/video/video.h>

#include "service/pipeline/graph/graph.h"
#include "service/pipeline/graph/workarounds.h"
#include "service/pipeline/tracks/video_output.h"

namespace tidepool::pipeline {
namespace {

double period_of(Fraction rate) { return 1e9 * rate.denominator / rate.numerator; }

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

}  // namespace

FrameRateLimiter::FrameRateLimiter(Fraction source, Fraction output, double ceiling)
    : lowers_rate_(source != output),
      period_(lowers_rate_ ? period_of(output) : 1e9 / ceiling),
      tolerance_(std::min(period_, period_of(source)) / 2) {}

std::optional<FrameRateLimiter::KeptFrame> FrameRateLimiter::next(Time time) {
  first_ = first_.value_or(time);
  const double position = static_cast<double>((time - *first_).count()) / period_;
  const double slack = tolerance_ / period_;
  if (position + slack < due_) {
    return std::nullopt;
  }
  if (!lowers_rate_) {
    due_ = std::max(due_, position - slack) + 1;
    return KeptFrame{time};
  }
  const auto start_of = [&](double slot) { return *first_ + Time{std::llround(slot * period_)}; };
  const double slot = std::floor(position + slack);
  due_ = slot + 1;
  return KeptFrame{start_of(slot), start_of(due_) - start_of(slot)};
}

std::shared_ptr<const std::atomic<std::uint64_t>> limit_frame_rate(GstElement* first,
                                                                   const VideoTrack& source,
                                                                   const Rendition& rendition) {
  auto dropped = std::make_shared<std::atomic<std::uint64_t>>();
  if (!rendition.settings.max_frame_rate) {
    return dropped;
  }
  const Fraction rate = rendition.picture.frame_rate;
  announce_frame_rate(first, rate);
  add_probe(first, "sink", GST_PAD_PROBE_TYPE_BUFFER,
            [dropped, captions = CaptionCarrier{},
             limiter = FrameRateLimiter{source.frame_rate.value_or(default_frame_rate), rate,
                                        *rendition.settings.max_frame_rate}](GstPad* /*pad*/,
                                                                             GstPadProbeInfo& info) mutable {
              GstBuffer* frame = GST_PAD_PROBE_INFO_BUFFER(&info);
              const auto kept = limiter.next(from_graph_time(frame->pts));
              if (!kept) {
                captions.take_from(frame);
                ++*dropped;
                return GST_PAD_PROBE_DROP;
              }
              if (kept->duration || captions.has_any()) {
                info.data = frame = gst_buffer_make_writable(frame);
              }
              if (kept->duration) {
                frame->pts = to_graph_time(kept->time.count());
                frame->duration = kept->duration->count();
              }
              if (captions.has_any()) {
                captions.give_to(frame);
              }
              return GST_PAD_PROBE_OK;
            });
  return dropped;
}

}  // namespace tidepool::pipeline
