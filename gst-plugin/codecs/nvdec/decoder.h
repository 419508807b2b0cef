#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

#include <gst/video/gstvideodecoder.h>

#include "gst-plugin/codecs/lean/decoder_base.h"
#include "gst-plugin/codecs/nvdec/session.h"
#include "gst-plugin/support/handles.h"

namespace tidepool::nvdec {

/// What `leannvdec` takes, in caps' notation.
inline constexpr const char* decodable_caps =
    "video/x-h264,stream-format=byte-stream,alignment=au;video/x-h265,stream-format=byte-stream,alignment=au;"
    "video/x-av1,stream-format=obu-stream,alignment=tu;video/x-vp9;video/x-vp8;"
    "video/mpeg,mpegversion={1,2},systemstream=false,parsed=true";

/// The C++ side of `leannvdec`. It downloads each picture into a frame of downstream's pool, and keeps none.
/// The base class keeps its calls apart, except for those that say otherwise.
class Decoder {
 public:
  explicit Decoder(GstVideoDecoder* element) : element_(element), base_(element) {}

  /// As for `download_size`. They are read when a stream starts.
  std::atomic<std::uint32_t> least_width = 0;
  std::atomic<std::uint32_t> least_height = 0;
  /// As for `find_gpus`; empty is the first. It is read when the element leaves its null state. Any thread.
  void set_device(std::string name);
  [[nodiscard]] std::string device() const;
  /// Answers a pool's query for the CUDA context. False for any other query. Any thread.
  [[nodiscard]] bool answer(GstQuery* query) const;

  [[nodiscard]] bool open();
  [[nodiscard]] bool set_format(GstVideoCodecState* state);
  [[nodiscard]] GstFlowReturn decode(gst::CodecFrame frame);
  [[nodiscard]] GstFlowReturn drain();
  void flush();
  void stop();
  void close();

 private:
  [[nodiscard]] std::optional<cuda::Context> context() const;
  [[nodiscard]] bool negotiate(const Picture& picture);
  [[nodiscard]] GstFlowReturn show(const Picture& picture);
  /// Lets go of the frames that will give no picture, and says what has gone wrong since the last call.
  [[nodiscard]] GstFlowReturn conclude(const Result<>& decoded);

  GstVideoDecoder* const element_;
  codecs::DecoderBase base_;
  /// Guards the next two.
  mutable std::mutex mutex_;
  std::string device_;
  std::optional<cuda::Context> context_;

  gst::CodecState input_;
  std::optional<Session> session_;
  bool caps_changed_ = false;
  std::optional<GstVideoInfo> output_;
  GstFlowReturn flow_ = GST_FLOW_OK;
};

}  // namespace tidepool::nvdec
