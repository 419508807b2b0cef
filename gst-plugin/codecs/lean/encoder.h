#pragma once

#include <map>
#include <mutex>
#include <optional>

#include <gst/video/gstvideoencoder.h>

#include "gst-plugin/codecs/lean/encoder_setup.h"
#include "gst-plugin/codecs/lean/timeline.h"
#include "gst-plugin/support/video_handles.h"

namespace tidepool::codecs {

/// What an encoder puts out, in caps' notation.
[[nodiscard]] const char* coded_caps(Library library);

/// The C++ side of a lean encoder. All four libraries copy a picture as they take it, so it lets each input
/// buffer go before the call that brought it returns. The settings are thread-safe; the base class keeps the
/// rest apart.
class Encoder {
 public:
  Encoder(GstVideoEncoder* element, Library library);

  [[nodiscard]] EncoderSettings settings() const;
  template <class Change>
  void change_settings(const Change& change) {
    const std::scoped_lock lock{mutex_};
    change(settings_);
  }

  [[nodiscard]] bool set_format(GstVideoCodecState* state);
  [[nodiscard]] GstFlowReturn encode(gst::CodecFrame frame);
  /// Puts out what the library still has. The next frame starts a new stream.
  [[nodiscard]] GstFlowReturn finish();
  /// Drops it instead.
  void flush();
  void stop();

 private:
  /// Takes a frame and gives it back. One without a time follows the one before.
  [[nodiscard]] GstBuffer* with_time(GstBuffer* frame) noexcept;
  [[nodiscard]] Result<> open(const GstVideoCodecFrame& first);
  void close();
  [[nodiscard]] Result<> send(GstBuffer* frame, bool keyframe, std::int64_t tick);
  [[nodiscard]] GstFlowReturn push_packets();
  [[nodiscard]] GstFlowReturn push(const AVPacket& packet);
  [[nodiscard]] GstFlowReturn give_up(const Error& error) const;

  GstVideoEncoder* const element_;
  const Library library_;
  mutable std::mutex mutex_;
  EncoderSettings settings_;

  gst::CodecState input_;
  GstClockTime next_time_ = 0;
  std::optional<GstClockTime> last_decode_time_;
  /// These exist from the first frame of a stream to its end.
  AvOwned<AVCodecContext> context_;
  std::optional<Timeline> timeline_;
  /// By tick.
  std::map<std::int64_t, gst::CodecFrame> pending_;
  bool takes_keyframe_requests_ = true;
};

}  // namespace tidepool::codecs
