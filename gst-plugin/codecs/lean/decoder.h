#pragma once

#include <atomic>
#include <optional>

#include <gst/video/gstvideodecoder.h>

#include "gst-plugin/codecs/lean/decoder_base.h"
#include "gst-plugin/codecs/lean/picture_decoder.h"

// Rows start on a multiple of 64 bytes, so an element that takes no GstVideoMeta gets a copy. When the size
// changes without new caps, the first few pictures are decoded outside the pool and copied in. Deep grey and
// 4:4:0 need video/x-libavcodec caps.
namespace tidepool::codecs {

/// Implements `leandec`. The codec library decodes directly into pooled frames, which are then pushed
/// downstream, so reference pictures are budgeted and nothing is copied. GstVideoDecoder serialises the
/// calls.
///
/// The pool is negotiated by peeking at the first frame, and again at a keyframe that follows new caps. If
/// the format changes without new caps, pictures are decoded into unpooled buffers and copied until the first
/// of them is output. With `video/x-libavcodec` caps, libavcodec allocates its own frames and every picture
/// is copied.
class LeanDecoder {
 public:
  explicit LeanDecoder(GstVideoDecoder* element) : element_(element), base_(element) {}

  /// Zero chooses by the number of CPUs. The value is read when a stream starts.
  std::atomic<std::uint32_t> max_threads = 0;
  std::atomic<bool> slice_threads = false;

  [[nodiscard]] bool set_format(GstVideoCodecState* state);
  [[nodiscard]] bool decide_allocation(GstQuery* query);
  [[nodiscard]] GstFlowReturn decode(gst::CodecFrame frame);
  [[nodiscard]] GstFlowReturn drain();
  void flush();
  void stop();

 private:
  [[nodiscard]] bool open();
  [[nodiscard]] bool negotiate(PictureFormat format, GstVideoCodecState& input);
  /// Negotiates the output for a picture. Returns false if the stream cannot continue.
  [[nodiscard]] bool prepare(const PictureFormat& format, GstVideoCodecState& input);
  void output(const DecodedPicture& picture);
  [[nodiscard]] gst::Owned<GstBuffer> buffer_for(const DecodedPicture& picture);
  /// Releases the frames before `number` that will never give a picture: second fields, hidden frames and
  /// corrupt ones.
  void release_frames_without_output(std::uint32_t number);
  /// Returns and clears the first failure since the last call.
  [[nodiscard]] GstFlowReturn take_flow();

  GstVideoDecoder* const element_;
  DecoderBase base_;
  gst::CodecState input_;
  DecoderAllocator allocator_;
  std::unique_ptr<PictureDecoder> library_;
  /// How many pictures are decoded at once.
  std::uint32_t frame_threads_ = 0;
  /// The number of frames that the library holds back for reordering.
  static constexpr std::uint32_t default_reordering = 2;
  std::uint32_t reordering_ = default_reordering;
  bool reported_transparency_ = false;
  /// The caps have changed, so the next keyframe may have a new format.
  bool format_may_change_ = true;

  std::optional<GstVideoInfo> output_;
  /// The input state that `output_` was made from.
  gst::CodecState negotiated_for_;
  FrameGeometry geometry_;
  /// Downstream supports GstVideoMeta, and so accepts any strides and offsets.
  bool has_video_meta_ = false;
  GstFlowReturn flow_ = GST_FLOW_OK;
};

}  // namespace tidepool::codecs
