#pragma once

#include <atomic>
#include <set>

#include "gst-plugin/support/handles.h"
#include "service/pipeline/input/input_format.h"
#include "service/pipeline/tracks/frame_clock.h"
#include "service/pipeline/tracks/sink.h"
#include "service/pipeline/tracks/video_loss_counter.h"

namespace tidepool::pipeline {

/// Pushes a video track into a graph. At the decoder's output it drops the frames that must not be shown, and
/// gives the others their timestamps. It must outlive the graph's streaming threads.
class VideoFeed final : public TrackSink {
 public:
  /// `track` must outlive the feed. `tick` is the unit of the source's timestamps.
  VideoFeed(const VideoTrack& track, const InputFormat& format, Time tick, TrimWindow window,
            GstElement* head, GstElement* decoder);

  /// Blocks while the graph's input queue is full.
  [[nodiscard]] Result<> take(const AVStream& stream, const AVPacket& given) override;
  [[nodiscard]] bool passed_trim_end() const override;
  [[nodiscard]] Result<> finish(Time input_end) override;
  [[nodiscard]] std::vector<Loss> losses() override { return loss_counter_.losses(); }
  [[nodiscard]] std::vector<Warning> warnings() const override;
  /// The end time of the last packet. For a stream without timestamps it is computed from the packets'
  /// durations.
  [[nodiscard]] Time end() const { return last_sent_.decoded + last_sent_.length; }

  /// Says that only pictures are made of the frames, so that nobody is warned of the metadata that they lack.
  void feed_only_pictures() { only_pictures_ = true; }
  /// Ends the video as the trim's end would. Call it on the decoder's thread.
  void stop_early() { past_window_ = true; }

  /// The following accessors are thread-safe.
  [[nodiscard]] bool began_between_keyframes() const { return loss_counter_.began_between_keyframes(); }
  /// Whether any frame in the trim window has closed captions.
  [[nodiscard]] bool captioned() const { return captioned_; }
  [[nodiscard]] std::uint64_t sent() const { return sent_; }
  [[nodiscard]] std::uint64_t decoded() const { return decoded_; }
  [[nodiscard]] std::uint64_t shown() const { return shown_; }

 private:
  [[nodiscard]] Packet add_parameter_sets_if_needed(const AVCodecParameters& codec, const AVPacket& packet);
  void send_format(const AVPacket& packet);
  [[nodiscard]] VideoLossCounter::SentPacket describe(const AVCodecParameters& codec, const AVPacket& packet);
  [[nodiscard]] Time length_by_size(const AVPacket& packet, Time length_so_far);
  void note_metadata(const AVCodecParameters& codec, const AVPacket& packet);
  [[nodiscard]] FrameTimes times_of(GstBuffer* frame);
  [[nodiscard]] bool accept_frame(GstPadProbeInfo& info);

  const VideoTrack& track_;
  const TrimWindow window_;
  const bool drains_at_edits_;
  const bool elementary_;
  const bool trusts_decoding_times_;
  const bool keeps_times_;
  const bool keeps_shown_times_;
  const bool keeps_lengths_;
  const gst::Owned<GstPad> input_;
  /// These caps identify the reference timestamp metas that pass unchanged from a packet to its frame: its
  /// presentation time, a flag that hides it, and its sequence number.
  const gst::Owned<GstCaps> shown_at_;
  const gst::Owned<GstCaps> hidden_;
  const gst::Owned<GstCaps> number_;
  gst::Owned<GstCaps> caps_;
  /// The latest extradata, if it changed in mid-stream.
  std::string current_extradata_;
  /// No keyframe has been sent since the start, the last edit or the last change of extradata.
  bool awaits_keyframe_ = true;
  std::atomic<std::uint64_t> sent_ = 0;
  /// How many packets in a row have had a decoding time beyond the window.
  std::atomic<unsigned> sent_beyond_window_ = 0;
  GstClockTime last_sent_time_ = 0;
  std::atomic<bool> reorders_times_ = false;
  VideoLossCounter::SentPacket last_sent_;
  Time encoder_delay_{};
  /// The total and the largest size of the packets so far, not counting those far larger than all earlier
  /// ones.
  std::uint64_t sent_bytes_ = 0;
  std::uint64_t largest_packet_ = 0;
  std::set<std::string> dynamic_hdr_;
  bool only_pictures_ = false;
  VideoLossCounter loss_counter_;
  std::atomic<bool> interlaced_;
  std::atomic<bool> captioned_ = false;

  /// The following members are written on the decoder's thread.
  FrameClock clock_;
  std::optional<GstClockTime> last_own_time_;
  GstClockTime last_start_ = 0;
  bool out_of_order_ = false;
  std::atomic<std::uint64_t> decoded_ = 0;
  std::atomic<std::uint64_t> shown_ = 0;
  std::atomic<bool> past_window_ = false;
};

}  // namespace tidepool::pipeline
