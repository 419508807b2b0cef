// Runs GStreamer's CUDA elements on a real GPU, and is skipped without one.
#include <gst/app/app.h>
#include <gst/video/video.h>

#include "gst-plugin/pool/device_memory_check.h"
#include "pool/backends/cuda/device_memory.h"
#include "pool/backends/cuda/gpu.h"
#include "pool/backends/cuda/usage.h"
#include "tests/gst-plugin/launch.h"
#include "tests/pool/cuda/fixtures.h"

namespace tidepool::test {
namespace {

std::string uploaded(int count) {
  return "videotestsrc pattern=black num-buffers=" + std::to_string(count) +
         " ! video/x-raw,format=NV12,width=1920,height=1080 ! cudaupload ! video/x-raw(memory:CUDAMemory)";
}

/// The visible bytes of every frame that reaches the appsink `out`.
std::string pictures_from(Launch& launch) {
  std::string bytes;
  launch.set_state(GST_STATE_PLAYING);
  const auto out = launch.element("out");
  while (const auto sample =
             gst::adopt(gst_app_sink_try_pull_sample(GST_APP_SINK(out.get()), 20 * GST_SECOND))) {
    GstVideoInfo format;
    GstVideoFrame frame;
    if (gst_video_info_from_caps(&format, gst_sample_get_caps(sample.get())) == FALSE ||
        gst_video_frame_map(&frame, &format, gst_sample_get_buffer(sample.get()), GST_MAP_READ) == FALSE) {
      break;
    }
    for (guint plane = 0; plane < GST_VIDEO_FRAME_N_PLANES(&frame); ++plane) {
      const auto* row = static_cast<const char*>(frame.data[plane]);
      const int width =
          GST_VIDEO_FRAME_COMP_WIDTH(&frame, plane) * GST_VIDEO_FRAME_COMP_PSTRIDE(&frame, plane);
      for (int y = 0; y < GST_VIDEO_FRAME_COMP_HEIGHT(&frame, plane); ++y, row += frame.info.stride[plane]) {
        bytes.append(row, width);
      }
    }
    gst_video_frame_unmap(&frame);
  }
  return bytes;
}

class Nvcodec : public testing::Test {
 protected:
  void SetUp() override {
    gst_init(nullptr, nullptr);
    if (!cuda::usable_gpus() || !gst::adopt(gst_element_factory_find("cudaupload"))) {
      GTEST_SKIP() << "there is no NVIDIA GPU that GStreamer can use";
    }
  }

  /// A context separate from the pipelines', which acts as another process would.
  static const cuda::Context& observer() {
    static const auto& context = *new cuda::Context{must(cuda::Context::primary())};
    return context;
  }
  static Bytes free_bytes() { return must(cuda::usage_of(observer())).free; }
};

class NvcodecFormat : public Nvcodec, public testing::WithParamInterface<const char*> {};

TEST_P(NvcodecFormat, PicturesSurviveUploadAndDownload) {
  const std::string source =
      std::string{"videotestsrc pattern=ball num-buffers=8 ! video/x-raw,"} + GetParam();
  Launch direct{source + " ! appsink name=out sync=false"};
  Launch launch{
      source +
      " ! adaptivepool name=up ! cudaupload ! adaptivepool name=pool ! video/x-raw(memory:CUDAMemory) ! "
      "cudadownload ! adaptivepool name=down ! video/x-raw ! appsink name=out sync=false"};
  EXPECT_TRUE(pictures_from(launch) == pictures_from(direct));
  expect_all_pooled(launch, 8);
  EXPECT_EQ(launch.text("memory"), "cuda");
  for (const char* pool : {"up", "down"}) {
    EXPECT_EQ(launch.text("memory", pool), "pinned");
    EXPECT_EQ(launch.stat("pooled-frames", pool), 8);
  }
}

INSTANTIATE_TEST_SUITE_P(Cuda, NvcodecFormat,
                         testing::Values("format=NV12,width=322,height=242",
                                         "format=I420,width=1280,height=720",
                                         "format=P010_10LE,width=1918,height=1078"));

TEST_F(Nvcodec, AShrinkFreesWhatWasCharged) {
  (void)observer();
  Launch launch{uploaded(-1) +
                " ! adaptivepool name=pool headroom-frames=10 ! queue max-size-bytes=0 ! fakesink sync=true"};
  launch.set_state(GST_STATE_PLAYING);
  ASSERT_TRUE(launch.wait_until([&] { return launch.stat("allocated-frames") == 12; }));
  const Bytes before = free_bytes();
  g_object_set(launch.element("pool").get(), "budget", std::to_string(launch.stat("floor-bytes")).c_str(),
               nullptr);
  ASSERT_TRUE(launch.wait_until([&] { return launch.stat("allocated-frames") == 2; }));
  EXPECT_EQ(free_bytes() - before, Bytes{launch.stat("frame-bytes")} * 10);
}

TEST_F(Nvcodec, AFloorWaitsUntilTheGpuHasRoom) {
  Launch launch{uploaded(10) + " ! identity name=gate ! adaptivepool name=pool ! fakesink name=out"};
  const auto gate = launch.element("gate");
  (void)observer();
  // Fill the GPU only after the uploader has created its context.
  using Filler = std::optional<Result<cuda::DeviceMemory>>;
  Filler filler;
  gst_pad_add_probe(
      gst::adopt(gst_element_get_static_pad(gate.get(), "sink")).get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
      [](GstPad*, GstPadProbeInfo*, gpointer data) {
        *static_cast<Filler*>(data) =
            cuda::DeviceMemory::allocate(observer(), free_bytes() - gst::DeviceMemoryCheck::margin);
        return GST_PAD_PROBE_REMOVE;
      },
      &filler, nullptr);
  launch.set_state(GST_STATE_PLAYING);
  const bool waited =
      launch.wait_until([&] { return launch.warned("waiting_for_memory") || launch.frames_out() > 0; });
  ASSERT_TRUE(waited) << launch.error.message;
  EXPECT_EQ(launch.stat("allocations"), 0);
  filler.reset();
  expect_all_pooled(launch, 10);
}

}  // namespace
}  // namespace tidepool::test
