// Runs on the emulated render node, so it tests memory use and negotiation, but not pixels or speed.
#include <tidepool/pipeline/devices.h>

#include "tests/pipeline/clips.h"
#include "tests/pipeline/mp4_editor.h"
#include "tests/support/gpu_bytes.h"
#include "tests/support/vpl_runtime.h"

namespace tidepool::test {
namespace {

using testing::HasSubstr;

class Gpu : public Clips {
 protected:
  Gpu() { make("in.mp4", picture("640x360") + sine_audio + "-preset superfast"); }

  [[nodiscard]] Job on(Engine engine, const VideoSettings& video = {},
                       const std::string& input = "in.mp4") const {
    return {folder / input, engine, {{folder / "out.mkv", video, true}}};
  }

  /// Runs a job in a budget of just its floor, and checks that the GPU's memory stays within that.
  static JobPlan run_in_its_floor(const Job& job, std::uint64_t frames = 50) {
    JobPlan plan = must(plan_job(job));
    expect_explained(plan);
    const Domain gpu = Domain::gpu(plan.effective.device, true);
    const Demand floor = plan.memory.floor();
    const std::uint64_t before = gpu_bytes();
    const Report report = must(run_job(plan, {.budget = Budget{Limits{floor[Domain::host()], floor[gpu]}},
                                              .on_progress = [&](const Progress&) {
                                                EXPECT_LE(gpu_bytes(), before + floor[gpu].count());
                                              }}));
    EXPECT_EQ(report.outputs.at(0).frames, frames);
    EXPECT_THAT(report.warnings, testing::IsEmpty());
    EXPECT_THAT(report.progress.memory.device_observed, testing::Optional(testing::Gt(Bytes{})));
    return plan;
  }
};

class GpuEngine : public Gpu, public testing::WithParamInterface<Engine> {};

TEST_P(GpuEngine, EncodesWithBFramesAtEachRateControl) {
  for (const VideoSettings& video :
       {VideoSettings{.codec = Codec::h264, .b_frames = 2},
        VideoSettings{
            .codec = Codec::hevc, .bitrate_kbps = 900, .b_frames = 3, .rate_control = RateControl::cbr},
        VideoSettings{.codec = Codec::h264,
                      .bitrate_kbps = 900,
                      .b_frames = 0,
                      .max_bitrate_kbps = 1500,
                      .low_power = true}}) {
    const VideoSettings effective =
        run_in_its_floor(on(GetParam(), video)).effective.outputs.at(0).video.value();
    EXPECT_EQ(effective.b_frames, video.b_frames);
    EXPECT_EQ(effective.low_power, video.low_power.value_or(false));
    EXPECT_EQ(streams("out.mkv", "codec_name,nb_read_packets"), std::string{name_of(video.codec)} + ",50");
  }
}

TEST_P(GpuEngine, TakesAProfile) {
  for (const auto& [profile, name] : {std::pair{Profile::baseline, "Constrained Baseline"},
                                      {Profile::main, "Main"},
                                      {Profile::high, "High"}}) {
    run_in_its_floor(on(GetParam(), {.profile = profile}));
    EXPECT_EQ(streams("out.mkv", "profile"), name);
  }
}

TEST_P(GpuEngine, TakesACeilingOnAQualityAndOnTheFrameRate) {
  for (const Codec codec : {Codec::h264, Codec::hevc}) {
    const JobPlan plan = run_in_its_floor(
        on(GetParam(), {.codec = codec, .quality = 24, .max_bitrate_kbps = 900, .max_frame_rate = 10}), 20);
    EXPECT_THAT(plan.effective.decoder, testing::StartsWith("va"));
    EXPECT_EQ(plan.effective.outputs.at(0).video.value().max_bitrate_kbps, 900U);
    EXPECT_EQ(streams("out.mkv", "r_frame_rate"), "10/1");
  }
}

TEST_P(GpuEngine, KeepsAVariableFrameRate) {
  make("varying.mp4", "-i in.mp4 -an -vf \"select='lt(t,1)+not(mod(n,4))'\" -fps_mode vfr -preset superfast");
  const auto times_in = [&](const std::string& file) {
    return shell("ffprobe -v quiet -select_streams v -show_entries packet=pts_time -of csv=p=0 " + file +
                 " | tr -d , | sort -n | xargs printf '%.2f '");
  };
  for (const std::uint32_t b_frames : {0, 2}) {
    must(transcode(on(GetParam(), {.b_frames = b_frames}, "varying.mp4")));
    EXPECT_EQ(times_in("out.mkv"), times_in("varying.mp4"));
  }
}

TEST_P(GpuEngine, AccountsForTheFramesOfEditedCroppedAndDamagedInputs) {
  make("whole.mp4", picture() + "-preset superfast -g 10 -bf 0 -video_track_timescale 1000");
  Mp4Editor file{folder / "whole.mp4"};
  file.replace("elst", 0, box("elst", fields({0, 2, 400, 1080, 0x10000, 600, 200, 0x10000})));
  folder.write("edited.mp4", file.bytes);
  run_in_its_floor(on(GetParam(), {}, "edited.mp4"), 25);
  file.insert_before("pasp", box("clap", fields({288, 1, 208, 1, 0, 1, 0, 1})));
  folder.write("cropped.mp4", file.bytes);
  run_in_its_floor(on(GetParam(), {}, "cropped.mp4"), 25);
  EXPECT_EQ(streams("out.mkv", "width,height"), "288,208");

  make("open.ts", picture() + "-c:v libx265 -preset ultrafast -x265-params log-level=none -g 20");
  shell("tail -c +3761 open.ts > late.ts");
  run_in_its_floor(on(GetParam(), {}, "late.ts"), 30);

  const std::size_t third = file.bytes.size() / 3;
  folder.write("zeroed.mp4", contents_of(folder / "whole.mp4").replace(third, third, third, '\0'));
  EXPECT_EQ(error_of(transcode(on(GetParam(), {}, "zeroed.mp4"))).code, "input_corrupt");
}

TEST_P(GpuEngine, TakesALowBitrateAtALargeSize) {
  run_in_its_floor(on(GetParam(), {.height = 1080, .bitrate_kbps = 300}));
}

TEST_P(GpuEngine, TakesAHighBitrateAtASmallSize) {
  run_in_its_floor(on(GetParam(), {.bitrate_kbps = 20'000}));
  run_in_its_floor(on(GetParam(), {.bitrate_kbps = 100'000}));
  run_in_its_floor(on(GetParam(), {.bitrate_kbps = 20'000, .max_bitrate_kbps = 40'000}));
}

// The expected sizes come from the emulated node's report of its buffer objects. The encoder has two of each.
TEST_F(Gpu, PlansOneVplsCodedBuffersAtTheSizeThatTheLevelGivesThem) {
  const auto each = [&](const VideoSettings& video) {
    const Plan memory = must(plan_job(on(Engine::vpl, video))).memory;
    const auto term = std::ranges::find(memory.terms, reason::coded_buffers, &Term::reason);
    return term == memory.terms.end() ? Bytes{} : term->bytes / 2;
  };
  EXPECT_EQ(each({.bitrate_kbps = 3000}), kib(1792));
  EXPECT_EQ(each({.bitrate_kbps = 12'000}), mib(4));
  EXPECT_EQ(each({.bitrate_kbps = 20'000}), mib(6));
  EXPECT_EQ(each({.bitrate_kbps = 40'000}), mib(20));
  EXPECT_EQ(each({.bitrate_kbps = 20'000, .rate_control = RateControl::cbr}), mib(4));
  EXPECT_EQ(each({.bitrate_kbps = 10'000, .max_bitrate_kbps = 40'000}), mib(16));
}

TEST_P(GpuEngine, RotatesScalesAndRaisesTheBitDepthOnTheGpu) {
  make_turned("turned.mp4", "in.mp4");
  const JobPlan plan =
      run_in_its_floor(on(GetParam(), {.codec = Codec::hevc, .height = 320, .bit_depth = 10}, "turned.mp4"));
  EXPECT_EQ(plan.effective.decoder, "vah264dec");
  EXPECT_EQ(streams("out.mkv", "profile,width,height"), "Main 10,180,320");
}

TEST_P(GpuEngine, DeinterlacesWithoutChangingTheFrameRate) {
  make("fields.mp4", picture("720x576") + "-preset superfast -flags +ildct -vf setfield=tff");
  const Effective effective = run_in_its_floor(on(GetParam(), {}, "fields.mp4")).effective;
  EXPECT_EQ(effective.decoder,
            effective.reason.find("deinterlace") == std::string::npos ? "vah264dec" : "leandec");
  EXPECT_EQ(streams("out.mkv", "field_order,avg_frame_rate"), "progressive,25/1");
}

TEST_P(GpuEngine, InsertsAScalerWhenTheSizeChanges) {
  make("a.h264", picture());
  make("b.h264", picture("640x480"));
  shell("cat a.h264 b.h264 a.h264 > in.h264");
  EXPECT_EQ(must(transcode(on(GetParam(), {}, "in.h264"))).outputs.at(0).frames, 150);
  EXPECT_EQ(
      shell("ffprobe -v quiet -show_entries frame=width -of csv=p=0 out.mkv | tr -d , | sort -u | xargs"),
      "320");
}

TEST_P(GpuEngine, KeepsTimestampsWhenTheColourOrTheInterlacingChanges) {
  make("plain.h264", picture());
  make("colour.h264", picture() + "-colorspace bt709");
  make("fields.h264", picture() + "-flags +ildct -vf setfield=tff");
  shell("cat plain.h264 colour.h264 fields.h264 plain.h264 > in.h264");
  Job job = on(GetParam(), {.b_frames = 2}, "in.h264");
  job.outputs.push_back({folder / "small.mkv", {.height = 144}});
  EXPECT_EQ(must(transcode(job)).outputs.at(0).frames, 200);
  for (const std::string name : {"out.mkv", "small.mkv"}) {
    EXPECT_EQ(shell("ffprobe -v quiet -of csv=p=0 -show_entries format=duration " + name), "8.000000");
  }
}

TEST_P(GpuEngine, MakesALadderFromOneDecode) {
  for (const Codec codec : {Codec::h264, Codec::hevc}) {
    Job job = on(GetParam(), {.codec = codec, .b_frames = 2});
    job.outputs[0].path = folder / "out.m3u8";
    job.outputs[0].renditions = {{.height = 360}, {.height = 240}, {.height = 144}};
    job.outputs[0].segment_length = std::chrono::milliseconds{800};
    EXPECT_EQ(run_in_its_floor(job).effective.decoder, "vah264dec");
    EXPECT_EQ(shell("grep ^out- out.m3u8 | xargs grep -h EXTINF | cut -c9-11 | xargs"),
              "0.8 0.8 0.4 0.8 0.8 0.4 0.8 0.8 0.4");
    EXPECT_EQ(shell("grep -o '[0-9]*x[0-9]*' out.m3u8 | xargs"), "640x360 426x240 256x144");
  }
}

TEST_P(GpuEngine, HonoursEditListsAndTrims) {
  make("edited.mp4", "-ss 0.4 -i in.mp4 -c copy");
  Job job = on(GetParam(), {}, "edited.mp4");
  run_in_its_floor(job, 40);
  job.trim = {std::chrono::milliseconds{400}, std::chrono::milliseconds{1200}};
  run_in_its_floor(job, 20);
}

TEST_P(GpuEngine, DecodesEachOfItsCodecsFromAnyContainer) {
  for (const auto& [arguments, decoder] :
       {std::pair{"-c:v mpeg2video -bf 2 -f vob", "vampeg2dec"},
        {"-c:v libx264 -preset superfast -f avi", "vah264dec"},
        {"-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -f ivf", "vavp9dec"},
        {"-c:v libsvtav1 -preset 12 -f mp4", "vaav1dec"},
        {"-c:v libx265 -preset ultrafast -x265-params log-level=none -f mpegts", "vah265dec"}}) {
    make("-y other", "-i in.mp4 -an " + std::string{arguments});
    EXPECT_EQ(run_in_its_floor(on(GetParam(), {}, "other")).effective.decoder, decoder);
    EXPECT_EQ(shell("ffprobe -v quiet -of csv=p=0 -show_entries format=duration out.mkv"), "2.000000")
        << decoder;
  }
}

TEST_P(GpuEngine, LeavesUnsupportedFormatsAndToneMappingToTheCpu) {
  make("chroma.mkv", picture("650x360") + "-preset superfast -pix_fmt yuv444p");
  make(
      "hdr.mp4",
      picture("640x360") +
          "-c:v libx265 -preset ultrafast -x265-params log-level=none:max-cll=1234,321 -pix_fmt yuv420p10le" +
          hdr10);
  for (const auto& [name, decoder, cause] :
       {std::tuple{"chroma.mkv", "leandec", "4:4:4"}, {"hdr.mp4", "vah265dec", "HDR"}}) {
    const Effective effective = run_in_its_floor(on(GetParam(), {}, name)).effective;
    EXPECT_EQ(effective.decoder, decoder);
    EXPECT_THAT(effective.reason, HasSubstr(cause));
  }
  EXPECT_EQ(streams("out.mkv", "color_transfer"), "bt709");
  EXPECT_EQ(
      run_in_its_floor(on(GetParam(), {.codec = Codec::hevc, .height = 180}, "hdr.mp4")).effective.decoder,
      "vah265dec");
  EXPECT_EQ(streams("out.mkv", "color_transfer"), "smpte2084");
  EXPECT_THAT(shell("ffmpeg -i out.mkv -an -frames:v 1 -c copy -bsf:v "
                    "filter_units=pass_types=32-40,trace_headers -f null - 2>&1"),
              testing::ContainsRegex("max_content_light_level +[01]+ = 1234"));
}

TEST_P(GpuEngine, SignalsFullRangeInTheStream) {
  make("full.mp4", picture("640x360") + "-preset superfast -pix_fmt yuvj420p -colorspace bt709");
  for (const std::uint32_t height : {360, 180}) {
    Job job = on(GetParam(), {.height = height}, "full.mp4");
    job.outputs[0].path = folder / "out.h264";
    must(transcode(job));
    EXPECT_EQ(streams("out.h264", "color_range,color_space,nb_read_packets"), "pc,bt709,50") << height;
  }
}

INSTANTIATE_TEST_SUITE_P(Intel, GpuEngine, testing::Values(Engine::va, Engine::vpl),
                         [](const auto& engine) { return std::string{name_of(engine.param)}; });

TEST_F(Gpu, ALookaheadIsPlannedFromWhatTheRuntimeAsksFor) {
  const JobPlan plan =
      run_in_its_floor(on(Engine::vpl, {.bitrate_kbps = 900, .lookahead = 40, .async_depth = 6}));
  EXPECT_THAT(plan.memory.terms,
              testing::Contains(testing::AllOf(testing::Field(&Term::reason, reason::lookahead),
                                               testing::Field(&Term::frames, 40))));
  const Demand floor = plan.memory.floor();
  EXPECT_THAT(
      error_of(check_fit(plan, {gib(1), floor[Domain::gpu(plan.effective.device, true)] - mib(4)})).message,
      HasSubstr("fit with lookahead "));
}

TEST_F(Gpu, AutoPrefersTheEngineWithAFastUploadWhenTheCpuDecodes) {
  make("chroma.mkv", picture("650x360") + "-preset superfast -pix_fmt yuv444p");
  const Effective effective = run_in_its_floor(on(Engine::automatic, {}, "chroma.mkv")).effective;
  EXPECT_EQ(effective.decoder, "leandec");
  EXPECT_EQ(effective.encoder, "vplh264enc");
  EXPECT_THAT(effective.reason, HasSubstr("4:4:4"));
}

TEST_F(Gpu, AutoTakesTheLeanestEngineThatHonoursTheJob) {
  const auto host_bytes = [&](Engine engine, const VideoSettings& video) {
    return must(plan_job(on(engine, video))).memory.total()[Domain::host()];
  };
  for (const VideoSettings& video : {VideoSettings{}, VideoSettings{.async_depth = 1, .b_frames = 0}}) {
    EXPECT_EQ(host_bytes(Engine::automatic, video),
              std::min(host_bytes(Engine::va, video), host_bytes(Engine::vpl, video)));
  }
  const Effective ahead = must(plan_job(on(Engine::automatic, {.lookahead = 20}))).effective;
  EXPECT_EQ(ahead.engine, Engine::vpl);
  EXPECT_THAT(ahead.reason, testing::ContainsRegex(" va.*lookahead"));
  EXPECT_EQ(must(plan_job(on(Engine::automatic, {.threads = 2}))).effective.engine, Engine::software);
}

TEST_F(Gpu, RefusalsNameTheSetting) {
  const std::vector<std::tuple<Engine, std::string, VideoSettings>> cases{
      {Engine::va, "lookahead", {.lookahead = 20}},
      {Engine::va, "async_depth", {.async_depth = 4}},
      {Engine::va, "b_frames", {.b_frames = 2, .low_power = true}},
      {Engine::vpl, "lookahead", {.lookahead = 2}},
      {Engine::vpl, "lookahead", {.codec = Codec::hevc, .lookahead = 20}},
      {Engine::vpl, "bit_depth", {.bit_depth = 10}},
      {Engine::vpl, "codec", {.codec = Codec::av1}},
      {Engine::vpl, "threads", {.threads = 2}},
  };
  for (const auto& [engine, name, video] : cases) {
    const Error error = error_of(plan_job(on(engine, video)));
    EXPECT_EQ(error.code, "unsupported_setting") << name;
    EXPECT_EQ(error.field, "/outputs/0/video/" + name) << error.message;
  }
}

TEST_F(Gpu, AJobMayNameItsDevice) {
  const std::vector<Device> devices = must(list_devices());
  ASSERT_EQ(devices.size(), 1);
  EXPECT_THAT(
      devices[0].encoders,
      testing::Contains(testing::Field(&Device::Encoder::lookahead, true)).Times(has_enc_tools() ? 4 : 1));
  Job job = on(Engine::automatic);
  job.device = devices[0].path;
  EXPECT_EQ(must(plan_job(job)).effective.device, job.device);
  job.device = "/dev/dri/renderD199";
  EXPECT_EQ(error_of(plan_job(job)).code, "device_unavailable");
}

}  // namespace
}  // namespace tidepool::test
