#include "tests/gst-plugin/encoder_harness.h"

#include <gtest/gtest.h>

#include "gst-plugin/support/messages.h"
#include "gst-plugin/support/video_handles.h"
#include "tests/gst-plugin/launch.h"

namespace tidepool::test {
namespace {

GstHarness* harness_for(const std::string& encoder) {
  const Launch registers_the_elements{"fakesrc ! fakesink"};
  const auto element = gst::sink(gst_parse_launch(encoder.c_str(), nullptr));
  return gst_harness_new_with_element(element.get(), "sink", "src");
}

GstClockTimeDiff running_time(const GstSegment& segment, GstClockTime time) {
  guint64 size = 0;
  const int sign = gst_segment_to_running_time_full(&segment, GST_FORMAT_TIME, time, &size);
  EXPECT_NE(sign, 0) << "a time is missing";
  return sign * static_cast<GstClockTimeDiff>(size);
}

}  // namespace

EncoderHarness::EncoderHarness(const std::string& encoder, const std::string& format)
    : harness_(harness_for(encoder), gst_harness_teardown) {
  bus_ = gst::adopt(gst_bus_new());
  gst_element_set_bus(harness_->element, bus_.get());
  set_format(format);
  start_segment();
}

void EncoderHarness::set_format(const std::string& format) {
  const auto caps = gst::adopt(
      gst_caps_from_string(("video/x-raw,format=I420,width=128,height=96,framerate=25/1" + format).c_str()));
  EXPECT_TRUE(gst_video_info_from_caps(&format_, caps.get()));
  EXPECT_TRUE(gst_harness_push_event(harness_.get(), gst_event_new_caps(caps.get())));
}

void EncoderHarness::start_segment() {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  EXPECT_TRUE(gst_harness_push_event(harness_.get(), gst_event_new_segment(&segment)));
  while (gst::adopt(gst_harness_try_pull(harness_.get()))) {
  }
  pushed_ = 0;
}

GstFlowReturn EncoderHarness::push(GstClockTime time) {
  const auto frame = gst::adopt(gst_buffer_new_allocate(nullptr, format_.size, nullptr));
  {
    const gst::MappedBuffer pixels{frame.get(), GST_MAP_WRITE};
    const bool deep = GST_VIDEO_INFO_COMP_DEPTH(&format_, 0) > 8;
    for (std::size_t at = 0; guint8 & byte : pixels.bytes()) {
      byte = deep && at % 2 == 1
                 ? 1
                 : (at % format_.stride[0] + 2 * pushed_) % 64 * 2 + at / format_.stride[0] % 32;
      ++at;
    }
  }
  frame->pts = time;
  ++pushed_;
  const GstFlowReturn flow = gst_harness_push(harness_.get(), gst_buffer_ref(frame.get()));
  EXPECT_TRUE(gst_buffer_is_writable(frame.get()) && gst_buffer_is_all_memory_writable(frame.get()))
      << "the encoder kept frame " << pushed_;
  return flow;
}

void EncoderHarness::push_frames(int count) {
  for (int i = 0; i < count; ++i) {
    ASSERT_EQ(push(pushed_ * frame_time), GST_FLOW_OK) << error().message;
  }
}

void EncoderHarness::request_keyframe() {
  EXPECT_TRUE(gst_harness_push_upstream_event(
      harness_.get(), gst_video_event_new_upstream_force_key_unit(GST_CLOCK_TIME_NONE, TRUE, 0)));
}

void EncoderHarness::flush() {
  EXPECT_TRUE(gst_harness_push_event(harness_.get(), gst_event_new_flush_start()));
  EXPECT_TRUE(gst_harness_push_event(harness_.get(), gst_event_new_flush_stop(TRUE)));
  start_segment();
}

void EncoderHarness::restart() {
  gst_element_set_state(harness_->element, GST_STATE_READY);
  gst_element_set_state(harness_->element, GST_STATE_PLAYING);
  EXPECT_TRUE(gst_harness_push_event(harness_.get(), gst_event_new_stream_start("again")));
  set_format("");
  start_segment();
}

std::vector<Packet> EncoderHarness::finish() {
  EXPECT_TRUE(gst_harness_push_event(harness_.get(), gst_event_new_eos()));
  const auto event = gst::adopt(gst_pad_get_sticky_event(harness_->sinkpad, GST_EVENT_SEGMENT, 0));
  GstSegment segment{};
  gst_event_copy_segment(event.get(), &segment);
  std::vector<Packet> packets;
  while (const auto coded = gst::adopt(gst_harness_try_pull(harness_.get()))) {
    const gst::MappedBuffer mapped{coded.get(), GST_MAP_READ};
    packets.push_back({running_time(segment, coded->pts),
                       running_time(segment, coded->dts),
                       !GST_BUFFER_FLAG_IS_SET(coded.get(), GST_BUFFER_FLAG_DELTA_UNIT),
                       {mapped.bytes().begin(), mapped.bytes().end()}});
  }
  return packets;
}

std::size_t EncoderHarness::frames_in_flight() const {
  return pushed_ - gst_harness_buffers_in_queue(harness_.get());
}

Error EncoderHarness::error() const {
  const auto message = gst::adopt(gst_bus_pop_filtered(bus_.get(), GST_MESSAGE_ERROR));
  return message ? gst::parse_report(message.get()).value_or(Error{"foreign"}) : Error{};
}

}  // namespace tidepool::test
