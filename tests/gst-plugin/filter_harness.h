#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include <gst/check/gstharness.h>
#include <gst/video/video.h>

#include "gst-plugin/support/video_handles.h"
#include "tests/gst-plugin/launch.h"

namespace tidepool::test {

inline gst::Owned<GstBuffer> buffer_of(const std::string& bytes) {
  return gst::adopt(gst_buffer_new_memdup(bytes.data(), bytes.size()));
}

inline std::string bytes_of(GstBuffer* buffer) {
  const gst::MappedBuffer mapped{buffer, GST_MAP_READ};
  return {mapped.bytes().begin(), mapped.bytes().end()};
}

/// Labels a frame with a caption meta, which an element must carry over to its output.
inline void add_label(GstBuffer* frame, guint8 label) {
  const std::array<guint8, 3> triplet{0xfc, label, 0};
  gst_buffer_add_video_caption_meta(frame, GST_VIDEO_CAPTION_TYPE_CEA708_RAW, triplet.data(), triplet.size());
}

inline int label_of(GstBuffer* frame) {
  const GstVideoCaptionMeta* captions = gst_buffer_get_video_caption_meta(frame);
  return captions == nullptr ? -1 : captions->data[1];
}

/// Drives one raw video filter through a GstHarness, on the calling thread.
class FilterHarness {
 public:
  /// Each `format` is the fields of `video/x-raw` caps.
  FilterHarness(const std::string& filter, const std::string& format)
      : harness_(nullptr, gst_harness_teardown) {
    const Launch registers_the_elements{"fakesrc ! fakesink"};
    const auto element = gst::sink(gst_parse_bin_from_description_full(
        filter.c_str(), TRUE, nullptr, GST_PARSE_FLAG_NO_SINGLE_ELEMENT_BINS, nullptr));
    harness_.reset(gst_harness_new_with_element(element.get(), "sink", "src"));
    set_format(format);
    start_segment();
  }

  void set_format(const std::string& format) {
    const auto caps = gst::adopt(gst_caps_from_string(("video/x-raw,framerate=25/1," + format).c_str()));
    EXPECT_TRUE(gst_video_info_from_caps(&format_, caps.get()));
    send(gst_event_new_caps(caps.get()));
  }
  void send(GstEvent* event) { EXPECT_TRUE(gst_harness_push_event(harness_.get(), event)); }
  void flush() {
    send(gst_event_new_flush_start());
    send(gst_event_new_flush_stop(TRUE));
    start_segment();
  }
  void push(gst::Owned<GstBuffer> frame) {
    EXPECT_EQ(gst_harness_push(harness_.get(), frame.release()), GST_FLOW_OK);
  }
  /// Returns the frames that were output since the last call.
  [[nodiscard]] std::vector<gst::Owned<GstBuffer>> pull() {
    std::vector<gst::Owned<GstBuffer>> frames;
    while (auto frame = gst::adopt(gst_harness_try_pull(harness_.get()))) {
      frames.push_back(std::move(frame));
    }
    return frames;
  }
  /// Pushes one frame and returns the output. The filter must have no delay.
  [[nodiscard]] std::string convert(const std::string& frame) {
    push(buffer_of(frame));
    const auto frames = pull();
    return frames.size() == 1 ? bytes_of(frames.front().get()) : "";
  }

  [[nodiscard]] std::size_t frame_bytes() const { return format_.size; }
  [[nodiscard]] std::string caps_out() const {
    return gst::take_string(
        gst_caps_to_string(gst::adopt(gst_pad_get_current_caps(harness_->sinkpad)).get()));
  }
  [[nodiscard]] GstClockTime latency() const { return gst_harness_query_latency(harness_.get()); }

 private:
  void start_segment() {
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    send(gst_event_new_segment(&segment));
  }

  std::unique_ptr<GstHarness, void (*)(GstHarness*)> harness_;
  GstVideoInfo format_{};
};

}  // namespace tidepool::test
