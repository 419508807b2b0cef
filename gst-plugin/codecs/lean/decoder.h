#pragma once

#include <atomic>
#include <optional>

#include <gst/video/gstvideodecoder.h>

#include "gst-plugin/codecs/lean/decoder_base.h"
#include "gst-plugin/codecs/lean/picture_decoder.h"

namespace tidepool::codecs {

/// The C++ side of `leandec`. The library draws in the pool's frames, and those same frames go downstream, so
/// that its reference pictures are budgeted and nothing is copied. The base class keeps its calls apart.
///
/// The pool is negotiated from a look at the first frame, and again at a keyframe that comes with new caps. A
/// format that changes unannounced is drawn in makeshift frames, which are copied, until the first of them
/// comes out. Under `video/x-libavcodec` caps the library has frames of its own, and each picture is copied.
class Decoder {
 public:
  explicit Decoder(GstVideoDecoder* element) : element_(element), base_(element) {}

  /// Zero is by the CPUs. It is read when a stream starts.
  std::atomic<std::uint32_t> max_threads = 0;

  [[nodiscard]] bool set_format(GstVideoCodecState* state);
  [[nodiscard]] bool decide_allocation(GstQuery* query);
  [[nodiscard]] GstFlowReturn decode(gst::CodecFrame frame);
  [[nodiscard]] GstFlowReturn drain();
  void flush();
  void stop();

 private:
  [[nodiscard]] bool open();
  [[nodiscard]] bool negotiate(PictureFormat format);
  /// Negotiates for a picture. False if the stream cannot go on.
  [[nodiscard]] bool prepare(const PictureFormat& format);
  void show(const Picture& picture);
  [[nodiscard]] gst::Owned<GstBuffer> buffer_for(const Picture& picture);
  /// Of frames before `number`, those that will give no picture: second fields, hidden frames and broken
  /// ones.
  void release_spent_frames(std::uint32_t number);
  /// What has gone wrong since the last call.
  [[nodiscard]] GstFlowReturn take_flow();

  GstVideoDecoder* const element_;
  DecoderBase base_;
  gst::CodecState input_;
  Easel easel_;
  std::unique_ptr<PictureDecoder> library_;
  std::uint32_t threads_ = 0;
  /// How many frames the library holds back to put them in order.
  static constexpr std::uint32_t usual_reordering = 2;
  std::uint32_t reordering_ = usual_reordering;
  bool reported_transparency_ = false;
  /// The next frame may begin another format.
  bool unsettled_ = true;
  bool caps_changed_ = false;

  std::optional<GstVideoInfo> output_;
  Geometry geometry_;
  /// Downstream takes planes wherever they lie.
  bool takes_padding_ = false;
  GstFlowReturn flow_ = GST_FLOW_OK;
};

}  // namespace tidepool::codecs
