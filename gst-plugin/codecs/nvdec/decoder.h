#pragma once

#include <atomic>
#include <optional>
#include <string>

#include <gst/video/gstvideodecoder.h>

#include "gst-plugin/codecs/lean/decoder_base.h"
#include "gst-plugin/codecs/nvdec/session.h"
#include "gst-plugin/pool/synchronised.h"
#include "gst-plugin/support/handles.h"

// The output's chroma site is the caps' chroma-site, or else left.
namespace tidepool::nvdec {

/// The sink caps of `leannvdec`.
inline constexpr const char* decodable_caps =
    "video/x-h264,stream-format=byte-stream,alignment=au;video/x-h265,stream-format=byte-stream,alignment=au;"
    "video/x-av1,stream-format=obu-stream,alignment=tu;video/x-vp9;video/x-vp8;"
    "video/mpeg,mpegversion={1,2},systemstream=false,parsed=true";

/// Implements `leannvdec`. Each picture is downloaded into a frame from downstream's pool, and no such frame
/// is kept. GstVideoDecoder serialises the calls, except those marked thread-safe.
class NvdecDecoderElement {
 public:
  explicit NvdecDecoderElement(GstVideoDecoder* element) : element_(element), base_(element) {}

  /// The minimum size for `download_size`. The values are read when a stream starts.
  std::atomic<std::uint32_t> least_width = 0;
  std::atomic<std::uint32_t> least_height = 0;
  /// Selects the GPU by a name for `find_gpus`; empty selects the first. The name is read when the element
  /// leaves the NULL state.
  gst::Synchronised<std::string> device;
  /// Answers a pool's query for the CUDA context, and returns false for any other query. Thread-safe.
  [[nodiscard]] bool answer(GstQuery* query) const;

  [[nodiscard]] bool open();
  [[nodiscard]] bool set_format(GstVideoCodecState* state);
  [[nodiscard]] GstFlowReturn decode(gst::CodecFrame frame);
  [[nodiscard]] GstFlowReturn drain();
  [[nodiscard]] bool sink_event(GstEvent* event);
  void flush();
  void stop();
  void close();

 private:
  [[nodiscard]] bool negotiate(const NvdecPicture& picture, GstVideoCodecState& input);
  [[nodiscard]] GstFlowReturn output(const NvdecPicture& picture);
  /// Releases the frames that will never give a picture, and returns the first failure since the last call.
  [[nodiscard]] GstFlowReturn flow_after(const Result<>& decoded);

  GstVideoDecoder* const element_;
  codecs::DecoderBase base_;
  gst::Synchronised<std::optional<cuda::Context>> context_;

  gst::CodecState input_;
  std::optional<NvdecSession> session_;
  std::optional<GstVideoInfo> output_;
  /// The input state that `output_` was made from.
  gst::CodecState negotiated_for_;
  GstFlowReturn flow_ = GST_FLOW_OK;
};

}  // namespace tidepool::nvdec
