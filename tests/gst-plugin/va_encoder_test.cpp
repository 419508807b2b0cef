// Runs on the emulated render node. These tests cover memory and negotiation, not pixels or speed.
#include <deque>

#include "tests/gst-plugin/launch.h"

namespace tidepool::test {
namespace {

/// A scaler keeps no frames, so whatever its pool allocates beyond one is held by what follows.
std::string scaled_surfaces() {
  return "videotestsrc pattern=black num-buffers=40 ! video/x-raw,format=NV12,width=320,height=240 ! "
         "vapostproc ! "
         "video/x-raw(memory:VAMemory),width=352 ! adaptivepool name=pool ! ";
}

/// Calls `callback` for each buffer that enters the element named `encoder`.
void on_encoder_input(const Launch& launch, std::function<void(GstBuffer*)>& callback) {
  gst_pad_add_probe(
      gst::adopt(gst_element_get_static_pad(launch.element("encoder").get(), "sink")).get(),
      GST_PAD_PROBE_TYPE_BUFFER,
      [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer data) {
        (*static_cast<std::function<void(GstBuffer*)>*>(data))(GST_PAD_PROBE_INFO_BUFFER(info));
        return GST_PAD_PROBE_OK;
      },
      &callback, nullptr);
}

GstMemory* surface_behind(GstBuffer* buffer) {
  GstMemory* memory = gst_buffer_peek_memory(buffer, 0);
  return memory->parent != nullptr ? memory->parent : memory;
}

TEST(EarlyReturn, ReturnsTheInputsOfReferencePictures) {
  for (const std::string encoder : {"vah264enc", "vah265enc"}) {
    Launch launch{scaled_surfaces() + encoder + " ref-frames=3 ! fakesink name=out"};
    expect_all_pooled(launch, 40);
    EXPECT_EQ(launch.stat("peak-frames"), 1) << encoder;
    launch.set_state(GST_STATE_NULL);
    EXPECT_EQ(launch.stat("allocated-frames"), 0);
  }
}

TEST(EarlyReturn, SkipsFramesThatWaitToBeCoded) {
  Launch launch{scaled_surfaces() + "vah264enc ref-frames=3 b-frames=3 ! fakesink name=out"};
  expect_all_pooled(launch, 40);
  EXPECT_EQ(launch.stat("peak-frames"), 4);
}

TEST(EarlyReturn, SkipsFramesThatAProbeKeepsOrCopies) {
  for (const bool copies : {false, true}) {
    std::deque<std::pair<gst::Owned<GstBuffer>, GstMemory*>> kept;
    std::function<void(GstBuffer*)> keep_two = [&](GstBuffer* buffer) {
      for (const auto& [earlier, surface] : kept) {
        EXPECT_NE(surface_behind(buffer), surface) << "a frame that is kept was drawn over";
      }
      kept.emplace_back(copies ? gst::adopt(gst_buffer_copy(buffer)) : gst::retain(buffer),
                        surface_behind(buffer));
      if (kept.size() > 2) {
        kept.pop_front();
      }
    };
    Launch launch{scaled_surfaces() + "vah264enc name=encoder ! fakesink name=out"};
    on_encoder_input(launch, keep_two);
    expect_all_pooled(launch, 40);
  }
}

TEST(EarlyReturn, IsNotTriedThroughAQueue) {
  Launch launch{scaled_surfaces() + "queue ! vah264enc ref-frames=3 ! fakesink name=out"};
  expect_all_pooled(launch, 40);
  EXPECT_GE(launch.stat("peak-frames"), 4);
}

TEST(VaEncoderFloor, CountsAFrameThatIsBothDelayedAndAReferenceOnce) {
  Launch launch{scaled_surfaces() + "vah264enc ref-frames=3 ! fakesink name=out"};
  expect_all_pooled(launch, 40);
  const bool delays = gst_registry_check_feature_version(gst_registry_get(), "vah264enc", 1, 26, 0) != FALSE;
  EXPECT_EQ(launch.stat("floor-frames"), delays ? 5 : 4) << launch.needs();
}

}  // namespace
}  // namespace tidepool::test
