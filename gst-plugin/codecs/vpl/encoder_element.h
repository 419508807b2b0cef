#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "gst-plugin/codecs/vpl/encoder.h"
#include "gst-plugin/codecs/vpl/uploader.h"

namespace tidepool::gst::vpl {

/// What the encoder of a codec puts out.
[[nodiscard]] const char* coded_caps(Codec codec);

/// The C++ side of the `vpl*enc` elements. Its settings, figures and display are thread-safe; GstVideoEncoder
/// keeps the other calls apart.
class EncoderElement {
 public:
  struct Properties {
    Settings settings;
    /// Empty is the first Intel GPU.
    std::string device_path;
  };

  struct Figures {
    /// What the runtime went by when the encoder last started.
    Settings chosen;
    std::uint64_t gpu_copies = 0;
    std::uint64_t cpu_copies = 0;
  };

  EncoderElement(GstVideoEncoder* element, Codec codec) : element_(element) {
    properties_.settings.codec = codec;
  }

  [[nodiscard]] Properties properties() const;
  template <class Change>
  void change_properties(const Change& change) {
    const std::scoped_lock lock{mutex_};
    change(properties_);
  }
  [[nodiscard]] Figures figures() const;
  [[nodiscard]] bool answer_context_query(GstQuery* query) const;

  [[nodiscard]] bool open();
  void close();
  [[nodiscard]] bool set_format(GstVideoCodecState* state);
  [[nodiscard]] bool propose_allocation(GstQuery* query) const;
  [[nodiscard]] GstFlowReturn encode(GstVideoCodecFrame* frame);
  /// Puts out every frame that is still inside.
  [[nodiscard]] GstFlowReturn finish();
  /// Drops every frame that is still inside.
  void flush();

 private:
  [[nodiscard]] Result<> open_encoder();
  [[nodiscard]] Result<Owned<GstBuffer>> surface_for(GstBuffer* input);
  [[nodiscard]] GstFlowReturn push_coded();
  [[nodiscard]] GstFlowReturn report(const Error& error) const;
  [[nodiscard]] GstElement* element() const { return GST_ELEMENT_CAST(element_); }

  GstVideoEncoder* const element_;
  mutable std::mutex mutex_;
  Properties properties_;
  Figures figures_;
  std::optional<VaDisplay> display_;

  GstVideoInfo format_{};
  std::optional<Uploader> uploader_;
  std::unique_ptr<Encoder> encoder_;
  std::uint32_t surfaces_ = 0;
  std::uint64_t frames_inside_ = 0;
  /// Decoding times for the frames to come out: the input's times, some frames late if there are B-frames.
  std::deque<GstClockTime> decode_times_;
  bool moves_times_ = false;
};

}  // namespace tidepool::gst::vpl
