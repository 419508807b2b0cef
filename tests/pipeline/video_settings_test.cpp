// The resolution, the crop, the ceilings on the frame rate and the bitrate, and H.264's profile.
#include "service/pipeline/tracks/frame_rate_limiter.h"
#include "tests/pipeline/clips.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

class VideoSetting : public Clips {
 protected:
  void make_sized(const std::string& size, const std::string& more = "") const {
    make("in.mkv", "-y " + picture(size) + "-frames:v 2 -preset ultrafast " + more);
  }

  /// The size of each video that the output would have.
  [[nodiscard]] std::string planned_sizes(const Job& request) const {
    const EffectiveOutput output = must(plan_job(request)).effective.outputs.at(0);
    std::string sizes;
    for (const VideoSettings& video :
         output.renditions.empty() ? std::vector{output.video.value()} : output.renditions) {
      sizes += (sizes.empty() ? "" : " ") + std::to_string(video.width.value()) + 'x' +
               std::to_string(video.height.value());
    }
    return sizes;
  }

  void make_at_rate(const std::string& rate) const {
    make("in.mp4",
         "-y -f lavfi -i testsrc2=size=160x120:duration=2:rate=" + rate + " -preset ultrafast -crf 10");
  }

  Report convert(const std::string& input, const std::string& output, const VideoSettings& video) const {
    Job request = job(input, output, video);
    request.outputs.at(0).overwrite = true;
    return must(transcode(request));
  }
};

TEST_F(VideoSetting, AResolutionFitsAnyShapeAndNeverScalesUp) {
  for (const auto& [source, expected] :
       std::vector<std::pair<std::string, std::string>>{{"1280x720", "640x360"},
                                                        {"720x1280", "360x640"},
                                                        {"1920x800", "640x266"},
                                                        {"800x600", "480x360"},
                                                        {"500x500", "360x360"},
                                                        {"320x240", "320x240"},
                                                        {"200x1600", "80x640"}}) {
    make_sized(source);
    EXPECT_EQ(planned_sizes(job("in.mkv", "out.mp4", {.resolution = 360})), expected) << source;
  }
  make_sized("720x576", "-aspect 16:9");
  EXPECT_EQ(planned_sizes(job("in.mkv", "out.mp4", {.resolution = 480})), "854x480");
  make("flat.mp4", picture("1280x720") + "-frames:v 2 -preset ultrafast");
  make_turned("turned.mp4", "flat.mp4");
  convert("turned.mp4", "out.mp4", {.quality = 10, .resolution = 360});
  EXPECT_EQ(streams("out.mp4", "width,height"), "360,640");
  EXPECT_GT(psnr("out.mp4", "turned.mp4", "scale=360:640"), 36);
}

TEST_F(VideoSetting, ALadderDropsTheResolutionsAboveItsSource) {
  Job ladder = job("in.mkv", "out.m3u8");
  ladder.outputs.at(0).renditions = {{.resolution = 1080}, {.resolution = 720}, {.resolution = 360}};
  make_sized("720x1280");
  EXPECT_EQ(planned_sizes(ladder), "720x1280 360x640");
  EXPECT_THAT(must(plan_job(ladder)).warnings, are_warnings("rendition_dropped"));
  make_sized("1920x800");
  EXPECT_EQ(planned_sizes(ladder), "1920x800 1280x534 640x266");
  make_sized("320x240");
  EXPECT_EQ(planned_sizes(ladder), "320x240");
}

TEST(Overlaid, AResolutionAndASizeReplaceEachOther) {
  EXPECT_EQ(overlaid({.width = 640, .height = 360}, {.resolution = 720}), VideoSettings{.resolution = 720});
  EXPECT_EQ(overlaid({.resolution = 720}, {.width = 640}), VideoSettings{.width = 640});
  EXPECT_EQ(overlaid({.quality = 20, .max_bitrate_kbps = 900}, {.quality = 25}),
            (VideoSettings{.quality = 25, .max_bitrate_kbps = 900}));
  EXPECT_EQ(overlaid({.quality = 20, .resolution = 720}, {.codec = Codec::copy}), VideoSettings{Codec::copy});
  EXPECT_EQ(overlaid({Codec::copy}, {.resolution = 720}), VideoSettings{.resolution = 720});
}

TEST_F(VideoSetting, ACropIsInPixelsOfTheDisplayedPicture) {
  make("plain.mp4", picture() + "-frames:v 3");
  make_turned("turned.mp4", "plain.mp4");
  make("wide.mp4", picture() + "-frames:v 3 -vf setsar=2");
  for (const auto& [input, filter] : std::vector<std::pair<std::string, std::string>>{
           {"plain.mp4", "crop=280:160:8:20"},
           {"turned.mp4", "crop=200:240:8:20"},
           {"wide.mp4", "scale=640:240,setsar=1,crop=600:160:8:20"}}) {
    convert(input, "out.mp4", {.quality = 10, .crop = Crop{8, 20, 32, 60}});
    EXPECT_GT(psnr("out.mp4", input, filter), 36) << input;
  }
  convert("plain.mp4", "out.mp4", {.resolution = 90, .crop = Crop{.top = 40, .bottom = 40}});
  EXPECT_EQ(streams("out.mp4", "width,height"), "160,80");
}

TEST_F(VideoSetting, BadSettingsAreRefusedAtTheirFields) {
  make_sized("320x240");
  for (const auto& [video, field] : std::vector<std::pair<VideoSettings, std::string>>{
           {{.crop = Crop{.top = 120, .bottom = 120}}, "crop"},
           {{.crop = Crop{.left = UINT32_MAX, .right = 2}}, "crop"},
           {{.height = 240, .resolution = 240}, "resolution"},
           {{.resolution = 241}, "resolution"},
           {{.max_frame_rate = 0}, "max_frame_rate"},
           {{.codec = Codec::hevc, .profile = Profile::main}, "profile"},
           {{.bit_depth = 10, .profile = Profile::high}, "profile"},
           {{.quality = 0, .profile = Profile::high}, "profile"},
           {{.b_frames = 2, .profile = Profile::baseline}, "b_frames"},
           {{.codec = Codec::copy, .height = 120}, "height"},
           {{.overlays = std::vector<Overlay>{{.image = "a.png", .opacity = 2}}}, "overlays/0/opacity"},
           {{.burn_subtitles = BurnedSubtitles{}}, "burn_subtitles"}}) {
    EXPECT_EQ(error_of(transcode(job("in.mkv", "out.mp4", video))).field, "/outputs/0/video/" + field);
  }
  EXPECT_EQ(listing(), "in.mkv");
}

TEST_F(VideoSetting, AFrameRateCeilingGivesEvenlySpacedFrames) {
  for (const auto& [source, expected] :
       std::vector<std::pair<std::string, std::string>>{{"60", "30/1,60"},
                                                        {"60000/1001", "30000/1001,60"},
                                                        {"50", "30/1,60"},
                                                        {"240", "30/1,60"},
                                                        {"30000/1001", "30000/1001,60"},
                                                        {"24", "24/1,48"}}) {
    make_at_rate(source);
    convert("in.mp4", "out.mp4", {.max_frame_rate = 30});
    EXPECT_EQ(streams("out.mp4", "r_frame_rate,nb_read_packets"), expected) << source;
  }
}

TEST_F(VideoSetting, AFrameRateCeilingAppliesToItsOwnOutputOnly) {
  make_at_rate("60");
  Job both = job("in.mp4", "slow.mp4", {.quality = 10, .max_frame_rate = 20});
  both.outputs.push_back(job("in.mp4", "whole.mp4").outputs.at(0));
  const Report report = must(transcode(both));
  EXPECT_EQ(report.outputs.at(0).frames, 40U);
  EXPECT_EQ(report.outputs.at(1).frames, 120U);
  EXPECT_EQ(times("whole.mp4"), times("in.mp4"));
  EXPECT_GT(psnr("slow.mp4", "in.mp4", "framestep=3"), 36);
}

TEST(FrameRateLimiter, KeepsJitteryFramesAndThinsBursts) {
  pipeline::FrameRateLimiter limiter{{30, 1}, {30, 1}, 30};
  std::vector<int> kept;
  for (const int milliseconds : {0, 31, 69, 98, 134, 500, 508, 516, 524, 532, 540, 548, 556, 564, 572}) {
    if (const auto frame = limiter.next(milliseconds * 1ms)) {
      kept.push_back(static_cast<int>(frame->time / 1ms));
    }
  }
  EXPECT_THAT(kept, ElementsAre(0, 31, 69, 98, 134, 500, 508, 540, 572));
}

TEST_F(VideoSetting, AQualityKeepsUnderItsCeiling) {
  make("in.mkv",
       "-f lavfi -i testsrc2=size=256x144:duration=8,noise=alls=12:allf=t -preset ultrafast -crf 10");
  const auto kbps = [&](const VideoSettings& video) {
    return convert("in.mkv", "out.mkv", video).outputs.at(0).size.count() / 1000;
  };
  for (const Codec codec : {Codec::h264, Codec::hevc, Codec::vp9, Codec::av1}) {
    SCOPED_TRACE(name_of(codec));
    const auto free = kbps({.codec = codec, .quality = 16});
    EXPECT_GT(free, 600U);
    // The rate buffer lets a short clip run one second's worth over.
    EXPECT_LT(kbps({.codec = codec, .quality = 16, .max_bitrate_kbps = 300}), 360U);
    EXPECT_LT(kbps({.codec = codec, .quality = 16, .max_bitrate_kbps = 50'000}), free * 5 / 4);
  }
}

TEST_F(VideoSetting, TheProfileIsTheOneAskedForAtAnySpeed) {
  make_sized("160x120");
  for (const Speed speed : {Speed::ultrafast, Speed::medium}) {
    for (const auto& [profile, name] : {std::pair{Profile::baseline, "Constrained Baseline"},
                                        {Profile::main, "Main"},
                                        {Profile::high, "High"}}) {
      convert("in.mkv", "out.mp4", {.speed = speed, .profile = profile});
      EXPECT_EQ(streams("out.mp4", "profile"), name);
    }
  }
}

}  // namespace
}  // namespace tidepool::test
