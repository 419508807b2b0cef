// The nvidia engine, on the fake CUDA driver.

#include <fmt/format.h>
#include <tidepool/pipeline/devices.h>

#include "pool/backends/nvdec/capability_probe.h"
#include "service/node/probe_gate.h"
#include "tests/pipeline/clips.h"
#include "tests/pipeline/mp4_editor.h"
#include "tests/support/cuda/fake_driver.h"
#include "tests/support/environment.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr const char* first_gpu = "GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0";
constexpr const char* second_gpu = "GPU-0b0b0b0b-0b0b-0b0b-0b0b-0b0b0b0b0b0b";
constexpr const char* h264 = " -c:v libx264 -preset veryfast -pix_fmt yuv420p ";

class Nvidia : public Clips {
 protected:
  void SetUp() override {
    if (driver == nullptr) {
      GTEST_SKIP() << "the fake CUDA driver is not on the library path";
    }
    driver->configure({});
  }

  [[nodiscard]] Job on(Engine engine, const std::string& input, const std::string& output,
                       VideoSettings video = {}) const {
    Job made = job(input, output, std::move(video));
    made.engine = engine;
    return made;
  }
  [[nodiscard]] Job on_gpu(const std::string& input, VideoSettings video = {}) const {
    return on(Engine::nvidia, input, "out.mp4", std::move(video));
  }
  [[nodiscard]] int contexts_made() const { return driver->calls()["cuCtxCreate_v2"]; }
  void fill_first_gpu() const {
    driver->configure({.other_processes = {{7, gib(8).count() - mib(100).count()}}});
  }

  FakeCudaDriver* driver = FakeCudaDriver::find();
  ScratchFolder shared;
  Variable budget_folder{"TIDEPOOL_BUDGET_DIR", (shared / ".").string()};
};

TEST_F(Nvidia, MakesWhatTheSoftwareEngineMakes) {
  make("plain.mp4", picture() + h264);
  make("anamorphic.mp4", picture() + h264 + "-vf setsar=2");
  make("fields.ts", picture() + h264 + "-flags +ildct -vf setfield=tff -chroma_sample_location topleft");
  make_turned("turned.mp4", "plain.mp4");
  make("hdr.mkv", picture() + "-frames:v 5 -c:v libvpx-vp9 -cpu-used 8 -pix_fmt yuv420p10le" + hdr10);
  Mp4Editor cropped{folder / "plain.mp4"};
  cropped.insert_before("pasp", box("clap", fields({280, 1, 200, 1, 10, 1, -4, 1})));
  folder.write("cropped.mp4", cropped.bytes);
  make("whole.mp4", picture() + h264 + "-g 10 -bf 0 -video_track_timescale 1000 -movie_timescale 1000");
  Mp4Editor edited{folder / "whole.mp4"};
  edited.replace("elst", 0, box("elst", fields({0, 2, 400, 1000, 0x10000, 600, 200, 0x10000})));
  folder.write("edited.mp4", edited.bytes);
  for (const std::string input :
       {"plain.mp4", "cropped.mp4", "edited.mp4", "anamorphic.mp4", "fields.ts", "turned.mp4", "hdr.mkv"}) {
    skip_without_ffmpeg_parts(input == "hdr.mkv" ? "zscale" : "");
    const auto digest = [&](Engine engine) {
      Job asked = on(engine, input, "out.mp4", {.threads = 1});
      asked.outputs[0].overwrite = true;
      asked.trim.end = 1s;
      EXPECT_THAT(must(transcode(asked)).warnings, are_warnings()) << input;
      return shell("md5sum out.mp4");
    };
    EXPECT_EQ(digest(Engine::nvidia), digest(Engine::software)) << input;
  }
  EXPECT_EQ(driver->live_objects(), FakeCudaDriver::LiveObjects{});
}

TEST_F(Nvidia, DeinterlacesBeforeItScales) {
  make("fields.ts", picture() + h264 + "-flags +ildct -vf tinterlace=interleave_top");
  const auto digest = [&](Engine engine) {
    Job asked = on(engine, "fields.ts", "out.mp4", {.height = 144, .threads = 1});
    asked.outputs[0].overwrite = true;
    must(transcode(asked));
    return shell("md5sum out.mp4");
  };
  EXPECT_EQ(digest(Engine::nvidia), digest(Engine::software));
}

TEST_F(Nvidia, HalvesOnTheGpuWhereEveryOutputAllows) {
  make("in.mp4", picture("1440x1440") + "-frames:v 3" + h264);
  Job asked = on_gpu("in.mp4", {.height = 720, .quality = 10});
  asked.outputs.push_back(job("in.mp4", "small.mp4", {.height = 480, .quality = 10}).outputs[0]);
  const JobPlan plan = must(plan_job(asked));
  expect_explained(plan);
  EXPECT_THAT(plan.effective.reason, HasSubstr("720x720"));
  must(run_job(plan));
  EXPECT_EQ(streams("out.mp4", "width,height,nb_frames"), "720,720,3");
  EXPECT_GT(psnr("out.mp4", "in.mp4", "scale=720:720"), 36);
  EXPECT_GT(psnr("small.mp4", "in.mp4", "scale=480:480"), 36);

  asked.outputs[1].video.height = 722;
  EXPECT_THAT(must(plan_job(asked)).effective.reason, testing::Not(testing::ContainsRegex("[0-9]x[0-9]")));
}

TEST_F(Nvidia, PlansAgainWhenTheSizeRises) {
  make("1.h264", picture("320x240") + "-frames:v 10" + h264);
  make("2.h264", picture("1440x1440") + "-frames:v 5" + h264);
  shell("cat 1.h264 2.h264 1.h264 >in.h264");
  const JobPlan plan = must(plan_job(on_gpu("in.h264")));
  const Report report = must(run_job(plan));
  EXPECT_EQ(streams("out.mp4", "width,height,nb_frames"), "320,240,25");
  EXPECT_GT(report.progress.memory.floor[Domain::host()], plan.memory.floor()[Domain::host()] + mib(8));
}

TEST_F(Nvidia, RefusesWhatItCannotDecode) {
  make("422.mp4", picture() + "-frames:v 2 -pix_fmt yuv422p");
  make("mpeg4.avi", picture() + "-frames:v 2 -c:v mpeg4");
  make("cropped.mp4", picture() + "-frames:v 2" + h264 + "-bsf:v h264_metadata=crop_left=6:crop_top=4");
  for (const char* input : {"422.mp4", "mpeg4.avi", "cropped.mp4"}) {
    EXPECT_EQ(error_of(plan_job(on_gpu(input))).code, "input_unsupported") << input;
  }
  EXPECT_EQ(contexts_made(), 0);
  EXPECT_EQ(must(transcode(on(Engine::automatic, "cropped.mp4", "out.mkv"))).outputs.at(0).frames, 2U);

  make("deep.mp4", picture() + "-frames:v 2 -pix_fmt yuv420p10le");
  const Error too_deep = error_of(plan_job(on_gpu("deep.mp4")));
  EXPECT_EQ(too_deep.code, "input_unsupported");
  EXPECT_THAT(too_deep.message, HasSubstr("10-bit h264"));
  EXPECT_EQ(error_of(plan_job(on_gpu("deep.mp4", {.async_depth = 2}))).field, "/outputs/0/video/async_depth");
}

TEST_F(Nvidia, FailsWhenAStreamStartsToCropAtTheLeftMidway) {
  for (const std::string codec : {"h264", "hevc"}) {
    make("1." + codec, picture() + "-frames:v 3 -preset ultrafast -x265-params log-level=error");
    make("2." + codec, fmt::format("-i 1.{0} -c copy -bsf:v {0}_metadata=crop_left=8", codec));
    shell(fmt::format("cat 1.{0} 2.{0} >in.{0}", codec));
    const Error error = error_of(run_job(must(plan_job(on_gpu("in." + codec)))));
    EXPECT_EQ(error.code, "input_unsupported") << codec;
    EXPECT_THAT(error.message, HasSubstr("crop"));
  }
}

TEST_F(Nvidia, UsesTheGpuThatTheJobNames) {
  make("in.mp4", picture() + "-frames:v 2" + h264);
  Job asked = on(Engine::automatic, "in.mp4", "out.mp4");
  for (const char* name : {second_gpu, "cuda:1"}) {
    asked.device = name;
    const Effective effective = must(plan_job(asked)).effective;
    EXPECT_EQ(effective.engine, Engine::nvidia);
    EXPECT_EQ(effective.device, second_gpu);
  }
  asked.device = "cuda:2";
  const Error error = error_of(plan_job(asked));
  EXPECT_EQ(error.code, "device_unavailable");
  EXPECT_EQ(error.field, "/device");
}

TEST_F(Nvidia, ProbesAGpuOnceAndPlansWithItsContext) {
  make("in.mp4", picture() + "-frames:v 2" + h264);
  EXPECT_FALSE(nvdec::has_cached_probe(first_gpu));
  const JobPlan plan = must(plan_job(on_gpu("in.mp4")));
  EXPECT_TRUE(nvdec::has_cached_probe(first_gpu));
  EXPECT_EQ(must(plan_job(on_gpu("in.mp4"))).memory.total(), plan.memory.total());
  EXPECT_EQ(contexts_made(), 1);

  const Bytes planned = plan.memory.floor()[Domain::gpu(first_gpu, false)];
  const Bytes observed = must(run_job(plan)).progress.memory.device_observed.value();
  EXPECT_GE(observed, Bytes{FakeCudaDriver::context_bytes});
  EXPECT_GE(planned, observed);
  EXPECT_LE(planned, observed + mib(48));
  EXPECT_EQ(contexts_made(), 2);
}

TEST_F(Nvidia, AProbeIsChargedAContextUntilTheGpusCapabilitiesAreStored) {
  const jobs::ProbeCost cost = jobs::ProbeCost::here();
  const Domain gpu = Domain::gpu(second_gpu, false);
  EXPECT_GE(cost.demand(true)[gpu], Bytes{FakeCudaDriver::context_bytes});
  EXPECT_EQ(cost.demand(false)[gpu], Bytes{});
  must(list_devices());
  EXPECT_LT(cost.demand(true)[gpu], mib(8));
}

TEST_F(Nvidia, ProbesAgainWhenTheStoredResultIsTruncated) {
  must(list_devices());
  shell("truncate -s -6 " + (shared / ".").string() + "/*");
  EXPECT_FALSE(nvdec::has_cached_probe(first_gpu));
  must(list_devices());
  EXPECT_TRUE(nvdec::has_cached_probe(first_gpu));
}

TEST_F(Nvidia, AutoMakesNoContextForAShortInput) {
  make("in.mp4", picture() + h264);
  const Effective effective = must(plan_job(on(Engine::automatic, "in.mp4", "out.mp4"))).effective;
  EXPECT_EQ(effective.engine, Engine::software);
  EXPECT_THAT(effective.reason, HasSubstr("nvidia"));
  EXPECT_EQ(contexts_made(), 0);
}

TEST_F(Nvidia, AutoTakesALongInputToTheGpuThatHasRoom) {
  // The clip's last frame comes after an hour, so it counts as a long input.
  make("in.mkv",
       "-f lavfi -i color=size=3840x2160:rate=30 -frames:v 62 -preset ultrafast -vf "
       "'setpts=if(eq(N\\,61)\\,3600/TB\\,PTS)' -fps_mode passthrough");
  const Job asked = on(Engine::automatic, "in.mkv", "out.mp4", {.speed = Speed::veryfast});
  EXPECT_EQ(must(plan_job(asked)).effective.device, first_gpu);
  fill_first_gpu();
  EXPECT_EQ(must(plan_job(asked)).effective.device, second_gpu);
}

TEST_F(Nvidia, WaitsWhileOtherProcessesFillTheGpu) {
  make("in.mp4", picture() + "-frames:v 2" + h264);
  const JobPlan plan = must(plan_job(on_gpu("in.mp4")));
  fill_first_gpu();
  const Error error = error_of(run_job(plan, {.wait_timeout = 0ms}));
  EXPECT_EQ(error.code, "gpu_busy");
  EXPECT_THAT(error.message, HasSubstr("100.0 MiB"));

  bool waited = false;
  must(run_job(plan, {.on_wait = [&](const Error& /*why*/) {
                 waited = true;
                 driver->configure({});
               }}));
  EXPECT_TRUE(waited);
}

TEST_F(Nvidia, ListsItsGpus) {
  const std::vector<Device> devices = must(list_devices());
  const auto found = std::ranges::find(devices, second_gpu, &Device::path);
  ASSERT_NE(found, devices.end());
  EXPECT_THAT(found->driver, HasSubstr("Fake B"));
  EXPECT_EQ(found->memory, gib(5));
  EXPECT_TRUE(found->usage_observable);
  std::string decoders;
  for (const Device::Decoder& decoder : found->decoders) {
    decoders += decoder.codec + ':' + std::to_string(decoder.max_bit_depth) + ' ';
  }
  EXPECT_EQ(decoders, "h264:8 hevc:10 vp9:10 mpeg2:8 ");
}

}  // namespace
}  // namespace tidepool::test
