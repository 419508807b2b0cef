// Runs GStreamer's real CUDA library on the fake driver. These tests cover memory and negotiation, not pixels
// or speed.
#include "gst-plugin/pool/memory/cuda.h"

#include <gst/app/app.h>
#include <gst/video/video.h>
#include <tidepool/gst/context.h>

#include "gst-plugin/pool/device_memory_check.h"
#include "gst-plugin/support/video_handles.h"
#include "pool/backends/cuda/api.h"
#include "pool/backends/cuda/gpu.h"
#include "pool/backends/cuda/usage.h"
#include "tests/gst-plugin/cuda_elements.h"
#include "tests/gst-plugin/launch.h"
#include "tests/pool/cuda/fixtures.h"
#include "tests/support/cuda/fake_driver.h"

namespace tidepool::test {
namespace {

using testing::HasSubstr;

constexpr Bytes host_frame{1280 * 720 * 3 / 2 + 2048};
constexpr Bytes device_frame = mib(2);

std::string host_frames(int count) {
  return "cudatestsrc num-buffers=" + std::to_string(count) +
         " ! video/x-raw,format=NV12,width=1280,height=720";
}

std::string device_frames(int count) {
  return "cudatestsrc num-buffers=" + std::to_string(count) +
         " ! video/x-raw(memory:CUDAMemory),format=NV12,width=1280,height=512";
}

/// A pool with a slow consumer, which keeps a floor of 2 and a headroom of 10 frames in use.
std::string filling_queue(const std::string& properties = "") {
  return " ! adaptivepool name=pool headroom-frames=10 " + properties +
         " ! queue max-size-bytes=0 ! identity sleep-time=5000 ! fakesink name=out";
}

class Cuda : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(driver, nullptr) << "this needs the fake driver";
    driver->configure({});
    register_cuda_elements();
    library_ = ::dlopen("libgstcuda-1.0.so.0", RTLD_NOW);
    ASSERT_NE(library_, nullptr);
    ASSERT_TRUE(call<gboolean>("gst_cuda_load_library"));
    call<void>("gst_cuda_memory_init_once");
    object = gst::adopt(call<GstObject*>("gst_cuda_context_new", 0U));
    ASSERT_TRUE(object);
  }

  void TearDown() override {
    object.reset();
    EXPECT_TRUE(driver == nullptr || driver->live_objects() == FakeCudaDriver::LiveObjects{});
  }

  [[nodiscard]] cuda::Context context() const {
    return cuda::Context::borrow(call<CUctx_st*>("gst_cuda_context_get_handle", object.get()));
  }

  /// Sets a GstCudaContext on the pipeline, and starts it.
  void play(Launch& launch) const {
    gst_element_set_context(
        launch.pipeline(), gst::adopt(call<GstContext*>("gst_context_new_cuda_context", object.get())).get());
    launch.set_state(GST_STATE_PLAYING);
  }

  [[nodiscard]] Bytes free_bytes() const { return must(cuda::usage_of(context())).free; }

  /// Makes another process use all of the GPU's memory except `bytes`.
  void leave_free(Bytes bytes) {
    others_ = others_ + free_bytes() - bytes;
    driver->configure({.other_processes = {{7, others_.count()}}});
  }

  static bool reaches(Launch& launch, std::uint64_t frames) {
    return launch.wait_until([&] { return launch.stat("allocated-frames") == frames; });
  }
  static bool keeps_playing(Launch& launch) {
    return launch.wait_until([&, before = launch.frames_out()] { return launch.frames_out() > before + 3; });
  }
  static bool waits(Launch& launch) {
    return launch.wait_until([&] { return launch.warned("waiting_for_memory"); });
  }

  /// GStreamer's CUDA library, and a way to call its functions by name.
  [[nodiscard]] void* library() const { return library_; }
  template <class Return, class... Arguments>
  Return call(const char* name, Arguments... arguments) const {
    return reinterpret_cast<Return (*)(Arguments...)>(::dlsym(library_, name))(arguments...);
  }

  FakeCudaDriver* const driver = FakeCudaDriver::find();
  gst::Owned<GstObject> object;

 private:
  void* library_ = nullptr;
  Bytes others_;
};

using Pinned = Cuda;
using DeviceFrames = Cuda;
using FullGpu = Cuda;

TEST_F(Pinned, FramesFromACudaElementAreRegisteredOnceInItsContext) {
  Launch launch{host_frames(20) + " ! adaptivepool name=pool ! fakesink name=out"};
  play(launch);
  expect_all_pooled(launch, 20);
  EXPECT_EQ(launch.text("memory"), "pinned");
  EXPECT_EQ(launch.text("domain"), "host");
  EXPECT_EQ(driver->calls()["cuMemHostRegister_v2"], 2);
  EXPECT_EQ(driver->calls()["cuCtxCreate_v2"] + driver->calls()["cuDevicePrimaryCtxRetain"], 1);
}

TEST_F(Pinned, FramesToACudaElementOnAnyBranchAreRegistered) {
  Launch launch{small_frames(20) +
                " ! adaptivepool name=pool ! tee name=t ! queue ! fakesink name=out t. ! queue ! nvtestenc"};
  play(launch);
  expect_all_pooled(launch, 20);
  EXPECT_EQ(launch.text("memory"), "pinned");
}

TEST_F(Pinned, FramesThatNoCudaElementSeesAreNotRegistered) {
  Launch launch{host_frames(3) +
                " ! videoconvert ! video/x-raw,format=I420 ! adaptivepool name=pool ! fakesink name=out"};
  play(launch);
  expect_all_pooled(launch, 3);
  EXPECT_EQ(launch.text("memory"), "system");
  EXPECT_EQ(driver->calls()["cuMemHostRegister_v2"], 0);
}

TEST_F(Pinned, AFrameStaysUsableAfterItsBorrowedContextIsDestroyed) {
  gst::Owned<GstSample> kept;
  {
    Launch launch{host_frames(1) + " ! adaptivepool name=pool ! appsink name=out"};
    gst_element_set_context(launch.pipeline(), gst::offer_cuda_context(context()).get());
    launch.set_state(GST_STATE_PLAYING);
    kept = gst::adopt(gst_app_sink_pull_sample(GST_APP_SINK(launch.element("out").get())));
  }
  EXPECT_EQ(driver->live_objects().registrations, 1);
  object.reset();
  EXPECT_EQ(driver->live_objects().contexts, 0);
  EXPECT_EQ(gst_buffer_memset(gst_sample_get_buffer(kept.get()), 0, 1, 100), 100);
}

TEST_F(Pinned, SmallFramesShareSlabsWhichAreCharged) {
  Launch launch{small_frames(-1) +
                " ! adaptivepool name=pool headroom-frames=10 ! queue ! nvtestenc sync=true"};
  const Budget budget{Limits{gib(1), gib(1)}};
  gst::set_budget(launch.pipeline(), budget);
  play(launch);
  ASSERT_TRUE(reaches(launch, 26));
  EXPECT_EQ(driver->live_objects().registrations, 2);
  EXPECT_EQ(budget.snapshot().allocated[Domain::host()].count(), driver->live_objects().registered_bytes);
}

TEST_F(Pinned, FramesInASlabHaveTheConfiguredAlignment) {
  const auto config = gst::adopt(gst_structure_new_empty("config"));
  const auto caps = gst::adopt(gst_caps_from_string("video/x-raw,format=NV12,width=16,height=16"));
  const GstAllocationParams page_aligned{.align = 4095};
  gst_buffer_pool_config_set_params(config.get(), caps.get(), 384, 0, 0);
  gst_buffer_pool_config_set_allocator(config.get(), nullptr, &page_aligned);
  const gst::FramePinning pinning =
      must(gst::pinned_memory(context()).frames(nullptr, config.get())).pinning.value();
  TestBudget budget;
  const std::array frames{must(pinning.make(budget.reservation)), must(pinning.make(budget.reservation))};
  for (const auto& frame : frames) {
    const gst::MappedBuffer mapped{frame.get(), GST_MAP_READ};
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(mapped.bytes().data()) % 4096, 0U);
    EXPECT_EQ(mapped.bytes().size(), 384U);
  }
  EXPECT_EQ(budget.charged(), pinning.cost(2));
}

TEST_F(Pinned, ShrinkingUnregistersFrames) {
  Launch launch{host_frames(-1) + filling_queue()};
  play(launch);
  ASSERT_TRUE(reaches(launch, 12));
  EXPECT_EQ(driver->live_objects().registrations, 12);
  g_object_set(launch.element("pool").get(), "budget", std::to_string((host_frame * 2).count()).c_str(),
               nullptr);
  EXPECT_TRUE(launch.wait_until([&] { return driver->live_objects().registrations == 2; }));
  EXPECT_TRUE(keeps_playing(launch));
}

TEST_F(Pinned, AFloorThatCannotFitIsRefused) {
  Launch launch{host_frames(20) + " ! adaptivepool name=pool budget=2MiB ! fakesink name=out"};
  play(launch);
  EXPECT_FALSE(launch.finish());
  EXPECT_EQ(launch.error.code, "budget_too_small");
  EXPECT_EQ(driver->calls()["cuMemHostRegister_v2"], 0);
}

TEST_F(Pinned, FailedPinningFallsBackToPageableFramesWithAWarning) {
  Launch launch{host_frames(20) + " ! adaptivepool name=pool ! fakesink name=out"};
  driver->fail("cuMemHostRegister_v2", cuda::status::out_of_memory);
  play(launch);
  expect_all_pooled(launch, 20);
  ASSERT_EQ(launch.warnings.size(), 1);
  EXPECT_EQ(launch.warnings.front().code, "pinning_failed");
  EXPECT_THAT(launch.warnings.front().message, HasSubstr("cuMemHostRegister"));
  EXPECT_EQ(launch.text("memory"), "system");
}

TEST_F(DeviceFrames, AreChargedAtTheirRealSizeAndFreedByShrinking) {
  const Bytes before = free_bytes();
  Launch launch{device_frames(-1) + filling_queue()};
  play(launch);
  ASSERT_TRUE(reaches(launch, 12));
  EXPECT_EQ(launch.text("memory"), "cuda");
  EXPECT_EQ(launch.text("domain"), must(cuda::gpu_of(context())).uuid);
  EXPECT_EQ(launch.stat("allocated-bytes"), (before - free_bytes()).count());

  g_object_set(launch.element("pool").get(), "budget", "4MiB", nullptr);
  ASSERT_TRUE(reaches(launch, 2));
  EXPECT_EQ(before - free_bytes(), mib(4));
  EXPECT_TRUE(keeps_playing(launch));
}

TEST_F(DeviceFrames, HaveTheDriversPitchAndKeepTheirContext) {
  gst::Owned<GstSample> kept;
  {
    Launch launch{device_frames(1) + " ! adaptivepool name=pool ! appsink name=out"};
    play(launch);
    kept = gst::adopt(gst_app_sink_pull_sample(GST_APP_SINK(launch.element("out").get())));
  }
  object.reset();
  GstBuffer* frame = gst_sample_get_buffer(kept.get());
  EXPECT_TRUE(gst_memory_is_type(gst_buffer_peek_memory(frame, 0), "gst.cuda.memory"));
  EXPECT_EQ(gst_buffer_get_video_meta(frame)->stride[1], 1536);
  EXPECT_EQ(gst_buffer_get_video_meta(frame)->offset[1], 1536 * 512);
  EXPECT_TRUE(driver->live_objects() == (FakeCudaDriver::LiveObjects{.contexts = 1, .allocations = 1}));
}

// A reader waits for the producer's writes only if the memory belongs to the producer's stream.
TEST_F(DeviceFrames, BelongToTheStreamThatTheProducerConfigures) {
  if (::dlsym(library(), "gst_cuda_stream_new") == nullptr) {
    GTEST_SKIP() << "CUDA memory has streams from GStreamer 1.24 on";
  }
  const std::shared_ptr<GstMiniObject> stream{call<GstMiniObject*>("gst_cuda_stream_new", object.get()),
                                              gst_mini_object_unref};
  const auto config = gst::adopt(gst_structure_new_empty("config"));
  const auto caps =
      gst::adopt(gst_caps_from_string("video/x-raw(memory:CUDAMemory),format=NV12,width=1280,height=720"));
  gst_buffer_pool_config_set_params(config.get(), caps.get(), 0, 0, 0);
  call<void>("gst_buffer_pool_config_set_cuda_stream", config.get(), stream.get());
  const gst::FrameSpec kind =
      must(gst::cuda_memory({context(), gst::retain(object.get())}).frames(nullptr, config.get()));
  const auto frame = must(kind.make());
  EXPECT_EQ(call<GstMiniObject*>("gst_cuda_memory_get_stream", gst_buffer_peek_memory(frame.get(), 0)),
            stream.get());
}

TEST_F(DeviceFrames, AnEncodersNeedIsRead) {
  Launch launch{device_frames(5) + " ! adaptivepool name=pool ! nvtestenc name=out"};
  play(launch);
  expect_all_pooled(launch, 5);
  EXPECT_THAT(launch.needs(), HasSubstr("out lookahead 8, out async depth 5, out reordering 2"));
  EXPECT_EQ(launch.stat("floor-frames"), 16);
}

TEST_F(DeviceFrames, AllocationFailureWithFreeMemoryIsOutOfMemory) {
  Launch launch{device_frames(5) + " ! adaptivepool name=pool ! fakesink name=out"};
  driver->fail("cuMemAllocPitch_v2", cuda::status::out_of_memory, 1);
  play(launch);
  EXPECT_FALSE(launch.finish());
  EXPECT_EQ(launch.error.code, "out_of_memory");
}

TEST_F(FullGpu, AFloorWaitsForAnotherProcess) {
  Launch launch{device_frames(5) + " ! adaptivepool name=pool ! fakesink name=out"};
  leave_free(gst::DeviceMemoryCheck::margin + device_frame);
  play(launch);
  ASSERT_TRUE(waits(launch));
  EXPECT_EQ(driver->live_objects().allocations, 0);
  leave_free(gst::DeviceMemoryCheck::margin + device_frame * 2);
  expect_all_pooled(launch, 5);
}

TEST_F(FullGpu, TimeoutReportsTheDriversFreeMemory) {
  Launch launch{device_frames(5) + " ! adaptivepool name=pool wait-timeout=0 ! fakesink name=out"};
  leave_free(gst::DeviceMemoryCheck::margin + device_frame);
  play(launch);
  EXPECT_FALSE(launch.finish());
  EXPECT_EQ(launch.error.code, "budget_busy");
  ASSERT_TRUE(launch.error.shortfall);
  EXPECT_EQ(launch.error.shortfall->needed, device_frame * 2);
  EXPECT_EQ(launch.error.shortfall->available, device_frame);
  // The message gives the driver's free memory, and the amount that is missing.
  EXPECT_THAT(launch.error.message, testing::AllOf(HasSubstr("66.0 MiB"), HasSubstr(" 2 MiB")));
}

TEST_F(FullGpu, AFloorLargerThanTheGpuIsRefusedAtOnceWhateverTheBudget) {
  Launch launch{device_frames(5) + " ! adaptivepool name=pool budget=1T downstream-frames=100000 ! fakesink"};
  play(launch);
  EXPECT_FALSE(launch.finish());
  EXPECT_EQ(launch.error.code, "budget_too_small");
  EXPECT_TRUE(launch.warnings.empty());
}

TEST_F(FullGpu, StoppingEndsAWait) {
  Launch launch{device_frames(5) + " ! adaptivepool name=pool wait-timeout=3600 ! fakesink name=out"};
  leave_free(mib(10));
  play(launch);
  ASSERT_TRUE(waits(launch));
  EXPECT_EQ(gst_element_set_state(launch.pipeline(), GST_STATE_NULL), GST_STATE_CHANGE_SUCCESS);
}

TEST_F(FullGpu, HeadroomTakesOnlyWhatIsFreeAndGoesBackToAnotherProcess) {
  Launch launch{device_frames(-1) + filling_queue()};
  leave_free(gst::DeviceMemoryCheck::margin + device_frame * 6);
  play(launch);
  ASSERT_TRUE(reaches(launch, 6));
  ASSERT_TRUE(keeps_playing(launch));
  EXPECT_EQ(launch.stat("peak-frames"), 6);
  leave_free(mib(10));
  EXPECT_TRUE(reaches(launch, 2));
  EXPECT_TRUE(keeps_playing(launch));
}

TEST_F(FullGpu, AFloorRecallsAnotherPoolsLoans) {
  const std::string shared = "budget-name=" + unique_name("cuda-loans");
  Launch lender{device_frames(-1) + filling_queue(shared)};
  leave_free(gst::DeviceMemoryCheck::margin + device_frame * 12);
  play(lender);
  ASSERT_TRUE(reaches(lender, 12));
  Launch second{device_frames(5) + " ! adaptivepool name=pool " + shared + " ! fakesink name=out"};
  play(second);
  expect_all_pooled(second, 5);
  EXPECT_TRUE(second.warned("waiting_for_memory"));
}

TEST_F(FullGpu, WaitersTakeTurnsWhereOnlyOneFits) {
  const std::string line = device_frames(5) + " ! adaptivepool name=pool downstream-frames=9 budget-name=" +
                           unique_name("cuda-turns") + " ! fakesink name=out enable-last-sample=false";
  Launch first{line};
  Launch second{line};
  leave_free(mib(10));
  play(first);
  play(second);
  ASSERT_TRUE(waits(first) && waits(second));
  leave_free(gst::DeviceMemoryCheck::margin + device_frame * 10);
  expect_all_pooled(first, 5);
  expect_all_pooled(second, 5);
}

}  // namespace
}  // namespace tidepool::test
