// The resolution, the crop, the ceilings on the frame rate and the bitrate, and H.264's profile.
#include "service/pipeline/tracks/frame_rate_limiter.h"
#include "tests/pipeline/image_clips.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

class VideoSetting : public ImageClips {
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
  const std::vector starts{0, 31, 69, 98, 134, 500, 508, 516, 524, 532, 540, 548, 556, 564, 572, 580, 900};
  for (std::size_t index = 0; index + 1 < starts.size(); ++index) {
    if (const auto frame = limiter.next({starts[index] * 1ms, starts[index + 1] * 1ms})) {
      kept.push_back(static_cast<int>(frame->start / 1ms));
    }
  }
  EXPECT_THAT(kept, ElementsAre(0, 31, 69, 98, 134, 500, 508, 540, 572, 616));
}

TEST(FrameRateLimiter, DropsOnlyTheExcessOfAJitterySourceJustAboveTheCeiling) {
  pipeline::FrameRateLimiter limiter{{301, 10}, {30, 1}, 30};
  const auto start_of = [](int frame) { return frame * 33'222us + frame % 3 * 4ms; };
  int kept = 0;
  for (int frame = 0; frame < 3010; ++frame) {
    if (const auto shown = limiter.next({start_of(frame), start_of(frame + 1)})) {
      EXPECT_LT(abs(shown->start - start_of(frame)), 34ms) << frame;
      ++kept;
    }
  }
  EXPECT_NEAR(kept, 3000, 1);
}

TEST_F(VideoSetting, AFrameThatStaysOnScreenIsNotLostToTheCeiling) {
  // Frame 23 comes just after a frame that is kept, and stays from 0.23 s to 3 s. Matroska and transport
  // streams state only its nominal duration.
  const std::string paused =
      "-vf \"settb=1/100,setpts='N+276*gt(N,23)'\" -fps_mode passthrough -enc_time_base 1/100 -bf 0 -qp 1";
  for (const std::string input : {"in.mp4", "in.mkv", "in.ts"}) {
    make(input, numbered + paused);
    for (const double ceiling : {2.0, 10.0, 30.0}) {
      SCOPED_TRACE(input + " at " + std::to_string(ceiling));
      const VideoSettings video{.quality = 5, .max_frame_rate = ceiling};
      const Report report = run_at_floor(must(plan_job(job_of(
          input,
          {small_video("whole.mp4"), {folder / "out.mp4", video, true}, pictures("out.gif", {}, video)}))));
      for (std::size_t index = 1; const std::string output : {"out.mp4", "out.gif"}) {
        const std::vector<double> starts = times(output);
        const std::vector<int> numbers = numbers_in(output);
        EXPECT_EQ(numbers.size(), report.outputs.at(index++).frames);
        EXPECT_EQ(numbers.at(std::ranges::count_if(starts, [](double start) { return start < 1; }) - 1), 23);
      }
      EXPECT_NEAR(std::stod(streams("out.mp4", "duration")), 3.28, input == "in.ts" ? 0.3 : 0.06);
    }
  }
}

TEST_F(VideoSetting, TheLastFrameIsKeptIfItStaysOnScreen) {
  make("cut.mkv", numbered + std::string{sine_audio} + "-vf trim=end_frame=7 -qp 1 -c:a flac");
  convert("cut.mkv", "out.mp4", {.quality = 5, .max_frame_rate = 5});
  EXPECT_THAT(numbers_in("out.mp4"), ElementsAre(0, 5, 6));

  make("in.mkv", numbered + std::string{"-vf \"select='lt(n,7)+gt(n,44)'\" -fps_mode vfr -qp 1"});
  must(transcode(
      job_of("in.mkv", {{folder / "out.mp4", {.quality = 5, .max_frame_rate = 2}, true}}, {.end = 1600ms})));
  EXPECT_THAT(numbers_in("out.mp4"), ElementsAre(0, 6));
  EXPECT_NEAR(std::stod(streams("out.mp4", "duration")), 1.6, 0.05);
}

TEST_F(VideoSetting, ACropTakesTheSameShareAfterAChangeOfSize) {
  const auto framed = [&](const std::string& size, int offset) {
    make(size + ".ts", "-f lavfi -i color=white:d=1:s=" + size +
                           ",drawbox=w=iw/4:h=ih:c=black:t=fill -g 5 -qp 1 -output_ts_offset " +
                           std::to_string(offset));
  };
  framed("320x160", 1);
  framed("80x40", 2);
  shell("cat 320x160.ts 80x40.ts > in.ts");
  // The crop takes half of the black bar, so one column of seven is black. The trim starts after the change.
  for (const Trim& trim : {Trim{}, Trim{.start = 1500ms}}) {
    must(transcode(job_of(
        "in.ts", {{folder / "out.mp4", {.max_frame_rate = 5, .crop = Crop{.left = 40}}, true}}, trim)));
    const std::vector<int> columns = numbers_in("out.mp4", 7);
    ASSERT_GE(columns.size(), 14U);
    for (std::size_t index = 0; index < columns.size(); ++index) {
      EXPECT_EQ(columns[index] < 27, index % 7 == 0) << index;
    }
  }
}

TEST_F(VideoSetting, ALaddersKeyframesFallTogetherAtEveryRate) {
  make_at_rate("60");
  Job ladder = job("in.mp4", "out.m3u8", {.keyframe_interval = 60});
  ladder.outputs.at(0).segment_length = 1s;
  ladder.outputs.at(0).renditions = {{.height = 60, .max_frame_rate = 15}, {.height = 120}};
  must(transcode(ladder));
  EXPECT_EQ(shell("cat out-*/video?.m3u8 | sed -n 's/^#EXTINF:\\(...\\).*/\\1/p' | xargs"),
            "1.0 1.0 1.0 1.0");
}

TEST_F(VideoSetting, ACopiedRenditionDoesNotSilentlyLoseWhatTheLadderShares) {
  for (const VideoSettings& shared :
       std::vector<VideoSettings>{{.max_frame_rate = 15},
                                  {.crop = Crop{.top = 2}},
                                  {.overlays = std::vector<Overlay>{{.image = "a.png"}}},
                                  {.burn_subtitles = BurnedSubtitles{.track = 0}}}) {
    Job ladder = job("in.mp4", "out.m3u8", shared);
    ladder.outputs.at(0).renditions = {{.height = 60}, {.codec = Codec::copy}};
    const Error error = error_of(validate(ladder));
    EXPECT_EQ(error.code, errc::invalid_job.code);
    EXPECT_EQ(error.field, "/outputs/0/renditions/1/codec");
  }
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
