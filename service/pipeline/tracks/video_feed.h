#pragma once

#include <atomic>

#include "gst-plugin/lib/handles.h"
#include "service/pipeline/input/reader.h"
#include "service/pipeline/tracks/frame_clock.h"
#include "service/pipeline/tracks/sink.h"

namespace tidepool::pipeline {

/// GStreamer's times cannot be negative, so they are this much later than the timeline's.
inline constexpr Time graph_lead = std::chrono::hours{24};

/// Sends a video track into a graph, and lets out of its decoder only the frames that are to be shown, each
/// with a time. It must outlive the streaming.
class VideoFeed final : public TrackSink {
 public:
  /// `tick` is the unit of the source's times.
  VideoFeed(const VideoTrack& track, const InputFormat& format, Time tick, Window window, GstElement* head,
            GstElement* decoder);

  /// Blocks while the graph is full.
  [[nodiscard]] Result<> take(const AVStream& stream, const AVPacket& packet) override;
  [[nodiscard]] bool satisfied() const override { return past_window_; }
  [[nodiscard]] Result<> finish(Time input_end) override;

  /// These are thread-safe.
  [[nodiscard]] std::optional<Time> reached() const override { return reached_.load(); }
  [[nodiscard]] std::uint64_t sent() const { return sent_; }
  [[nodiscard]] std::uint64_t decoded() const { return decoded_; }
  [[nodiscard]] std::uint64_t shown() const { return shown_; }

 private:
  void send_format(const AVPacket& packet);
  [[nodiscard]] FrameClock::Times times_of(GstBuffer* frame);
  [[nodiscard]] bool lets_out(GstPadProbeInfo& info);

  const Window window_;
  const bool keeps_times_;
  const bool keeps_shown_times_;
  const bool keeps_lengths_;
  const gst::Owned<GstPad> input_;
  /// They mark a packet with its own time, or as hidden, in a way that reaches its frame unchanged.
  const gst::Owned<GstCaps> shown_at_;
  const gst::Owned<GstCaps> hidden_;
  gst::Owned<GstCaps> caps_;
  std::atomic<std::uint64_t> sent_ = 0;
  GstClockTime last_sent_time_ = 0;
  std::atomic<bool> reorders_times_ = false;

  /// On the decoder's thread.
  FrameClock clock_;
  std::optional<GstClockTime> last_own_time_;
  bool out_of_order_ = false;
  std::atomic<Time> reached_{};
  std::atomic<std::uint64_t> decoded_ = 0;
  std::atomic<std::uint64_t> shown_ = 0;
  std::atomic<bool> past_window_ = false;
};

/// Hands what `encoder` puts out to a writer. Failures are told on the bus.
void write_video(GstElement* encoder, Writer::Port port);

}  // namespace tidepool::pipeline
