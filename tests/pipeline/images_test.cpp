// Posters, series, storyboards and animations, on the software engine.
#include <algorithm>
#include <fstream>
#include <map>

#include "tests/pipeline/image_clips.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

class Pictures : public ImageClips {
 protected:
  [[nodiscard]] Report::File poster_of(const std::string& input, std::optional<Images> images = {},
                                       Trim trim = {}) const {
    return must(transcode(job_of(input, {pictures("poster.png", images)}, trim))).outputs.at(0);
  }

  /// The delays of an animation's frames, in milliseconds. FFmpeg 5 cannot read an animated WebP.
  [[nodiscard]] std::vector<int> delays_in(const std::string& file) const {
    std::vector<int> delays;
    const std::string bytes = contents_of(folder / file);
    const auto number_at = [&](std::size_t at) {
      return static_cast<unsigned char>(bytes.at(at)) + 256 * static_cast<unsigned char>(bytes.at(at + 1));
    };
    const bool gif = file.ends_with(".gif");
    const std::string mark = gif ? "\x21\xf9\x04" : "ANMF";
    for (std::size_t at = bytes.find(mark); at != std::string::npos; at = bytes.find(mark, at + 1)) {
      delays.push_back(gif ? 10 * number_at(at + 4) : number_at(at + 20));
    }
    return delays;
  }

  static std::uint64_t bytes_read_so_far() {
    std::string name;
    std::uint64_t bytes = 0;
    std::ifstream{"/proc/self/io"} >> name >> bytes;
    return bytes;
  }
};

TEST_F(Pictures, HaveTheColoursThatFfmpegsFiltersGive) {
  const std::string bars =
      "-f lavfi -i smptehdbars=s=320x180:d=0.08,format=yuv444p,gblur=2 -qp 0 -preset ultrafast ";
  const auto tagged = [&](const std::string& format, const std::string& tags) {
    return bars + "-vf format=" + format + ",setparams=" + tags;
  };
  make("709.mp4", tagged("yuv420p", "colorspace=bt709:range=tv"));
  make("601.mp4", tagged("yuv420p", "colorspace=smpte170m:range=tv"));
  make("full.mp4", tagged("yuv420p", "colorspace=bt709:range=pc"));
  make("2020.mp4",
       tagged("yuv420p10le", "colorspace=bt2020nc:color_primaries=bt2020:color_trc=bt709:range=tv"));
  make("hdr.mp4",
       tagged("yuv420p10le", "colorspace=bt2020nc:color_primaries=bt2020:color_trc=smpte2084:range=tv"));
  make("wide.mp4", "-i 709.mp4 -c copy -aspect 32:9");
  make_turned("turned.mp4", "709.mp4");
  const std::string to_sdr = "zscale=p=bt709:t=bt709:m=bt709:r=limited:agamma=0,format=yuv420p";
  for (const auto& [input, filter] : std::map<std::string, std::string>{
           {"709.mp4", "null"},
           {"601.mp4", "null"},
           {"full.mp4", "null"},
           {"turned.mp4", "null"},
           {"wide.mp4", "scale=640:180"},
           {"2020.mp4", to_sdr},
           {"hdr.mp4",
            "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,tonemap=mobius:desat=0:peak=4.926," +
                to_sdr}}) {
    skip_without_ffmpeg_parts(filter);
    const VideoSettings best{.quality = 5};
    run_at_floor(
        must(plan_job(job_of(input, {pictures("a.jpg", {}, best), pictures("a.png"),
                                     pictures("a.webp", Images{}, best), pictures("a.gif", Images{})}))));
    // A palette loses some colours, and the tone mapper's table rounds off the edges between saturated ones.
    for (const std::string file : {"a.jpg", "a.png", "a.webp", "a.gif"}) {
      EXPECT_GT(likeness(file, input, filter), file == "a.gif" || filter.ends_with(to_sdr) ? 31 : 36)
          << input << " as " << file;
    }
  }
}

TEST_F(Pictures, TakeTheSizeTheCropAndTheQuality) {
  make("in.mp4", "-f lavfi -i testsrc2=s=320x240:d=0.08 -preset ultrafast");
  const JobPlan plan =
      must(plan_job(job_of("in.mp4", {pictures("a.png", {}, {.width = 100, .crop = Crop{120, 40, 0, 0}}),
                                      pictures("good.jpg"), pictures("poor.jpg", {}, {.quality = 45}),
                                      pictures("good.webp"), pictures("poor.webp", {}, {.quality = 45}),
                                      pictures("good.gif"), pictures("poor.gif", {}, {.quality = 45})})));
  const EffectiveImages effective = plan.effective.outputs.at(0).images.value();
  EXPECT_EQ(std::tuple(effective.format, effective.width, effective.height), std::tuple("png", 100U, 100U));
  EXPECT_FALSE(plan.effective.outputs.at(0).video);
  const Report report = run_at_floor(plan);
  EXPECT_GT(likeness("a.png", "in.mp4", "crop=200:200:120:40,format=yuv444p,scale=100:100"), 28);
  for (const std::size_t good : {1, 3, 5}) {
    EXPECT_GT(report.outputs.at(good).size, report.outputs.at(good + 1).size * 5 / 4) << good;
  }
}

TEST_F(Pictures, APosterIsTheFirstFrameThatIsNotBlank) {
  const auto covered = [&](const std::string& name, const std::string& filter) {
    make(name, picture("160x120") + "-preset ultrafast -vf \"" + filter + "\"");
    return poster_of(name).start.value();
  };
  EXPECT_EQ(covered("plain.mp4", "null"), 0s);
  EXPECT_EQ(covered("black.mp4", "drawbox=c=black:t=fill:enable='lt(n,10)'"), 400ms);
  EXPECT_GT(likeness("poster.png", "black.mp4", "trim=start_frame=10"), 40);
  EXPECT_EQ(covered("boxed.mp4", "drawbox=c=white:t=fill:enable='lt(n,20)',pad=160:160:0:20"), 800ms);
  const auto in_fade = covered("fade.mp4", "fade=d=1");
  EXPECT_TRUE(in_fade >= 600ms && in_fade <= 1s) << in_fade.count();
  EXPECT_EQ(covered("dim.mp4", "lutyuv=y=val/2:u=128:v=128,drawbox=c=black:t=fill:enable='lt(n,5)'"), 200ms);
  EXPECT_EQ(poster_of("black.mp4", {}, {.start = 1s}).start, 1s);
}

TEST_F(Pictures, TheSearchEndsAndFallsBackOnTheLeastBlankFrame) {
  make("in.mp4",
       "-f lavfi -i "
       "\"testsrc=s=64x48:r=1:d=40,drawbox=c=black:t=fill:enable='lt(t,35)',drawbox=c=red:t=fill:enable='"
       "between(t,3,5)'\" -pix_fmt yuv420p");
  EXPECT_EQ(poster_of("in.mp4").start, 3s);
  const Report::File black = poster_of("in.mp4", {}, {.end = 2s});
  EXPECT_EQ(black.start, 0s);
  EXPECT_EQ(black.frames, 1U);
}

TEST_F(Pictures, APosterAtATimeIsTheFrameThatIsShownThen) {
  for (const std::string input : {"in.mp4", "in.mkv", "in.ts"}) {
    make(input, numbered + std::string{"-g 10 -qp 1"});
    for (const auto& [at, frame] : {std::pair{0ms, 0}, {1200ms, 30}, {1239ms, 30}, {1999ms, 49}}) {
      EXPECT_EQ(poster_of(input, Images{.at = at}).start, 40ms * frame) << input;
      EXPECT_THAT(numbers_in("poster.png"), ElementsAre(frame)) << input;
    }
  }
}

TEST_F(Pictures, AFrameOfAVariableRateLastsUntilTheNextOne) {
  make("in.mkv", numbered + std::string{"-vf \"select='lt(n,3)+gt(n,44)'\" -fps_mode vfr -qp 1"});
  EXPECT_EQ(poster_of("in.mkv", Images{.at = 1500ms}).start, 80ms);
  must(transcode(job_of("in.mkv", {pictures("s.png", Images{.every = 600ms})})));
  EXPECT_THAT(numbers_in("s-%04d.png"), ElementsAre(0, 2, 2, 45));
}

TEST_F(Pictures, APosterAloneReadsLittleOfTheInput) {
  make("second.mp4", "-f lavfi -i testsrc2=s=160x120:d=1,noise=alls=60:allf=t -preset ultrafast -qp 10");
  for (const std::string input : {"in.mp4", "in.mkv"}) {
    make(input, "-stream_loop 59 -i second.mp4 -c copy");
    for (const Images& images : {Images{}, Images{.at = 30s}}) {
      const JobPlan plan = must(plan_job(job_of(input, {pictures("a.jpg", images)})));
      const std::uint64_t before = bytes_read_so_far();
      EXPECT_EQ(run_at_floor(plan).outputs.at(0).start, images.at.value_or(0s));
      EXPECT_LT(bytes_read_so_far() - before, plan.input.size.count() / 4) << input;
    }
  }
}

TEST_F(Pictures, ASeriesCountsFromTheTrimsStart) {
  make("in.mp4", numbered + std::string{sine_audio} + "-qp 1");
  const Report whole =
      run_at_floor(must(plan_job(job_of("in.mp4", {pictures("all.jpg", Images{.every = 500ms})}))));
  EXPECT_EQ(whole.outputs.at(0).frames, 4U);
  EXPECT_EQ(whole.progress.frames, 4U);
  EXPECT_THAT(numbers_in("all-%04d.jpg"), ElementsAre(0, 12, 25, 37));
  must(transcode(job_of("in.mp4", {pictures("part.gif", Images{.every = 400ms})}, {400ms, 1600ms})));
  EXPECT_THAT(numbers_in("part-0003.gif"), ElementsAre(30));
  EXPECT_EQ(shell("echo part*"), "part-0001.gif part-0002.gif part-0003.gif");
}

TEST_F(Pictures, ASparseSeriesIsTheSameWhetherOrNotItSkips) {
  const std::string source = "-f lavfi -i testsrc2=s=96x64:d=8 -g 16 ";
  make("h264.mkv", source);
  make("open.mp4", source + "-x264-params open-gop=1");
  make("hevc.mp4", source + "-c:v libx265 -preset ultrafast -x265-params log-level=none");
  make("vp9.webm", source + "-cpu-used 8");
  for (const std::string input : {"h264.mkv", "open.mp4", "hevc.mp4", "vp9.webm"}) {
    const auto digest = [&](std::vector<Output> outputs) {
      outputs.push_back(pictures("s.png", Images{.every = 1270ms}));
      const Report report = run_at_floor(must(plan_job(job_of(input, outputs, {.end = 7700ms}))));
      EXPECT_EQ(report.outputs.back().frames, 7U) << input;
      return shell("md5sum s-*.png");
    };
    EXPECT_EQ(digest({}), digest({small_video()})) << input;
  }
}

TEST_F(Pictures, AStoryboardsCuesPointAtTheirTiles) {
  make("in.mp4", numbered + std::string{"-qp 1"});
  const Report::File board =
      run_at_floor(must(plan_job(job_of("in.mp4", {pictures("b.vtt", Images{{}, 400ms, 2, 2}, {.width = 32})},
                                        {.start = 200ms}))))
          .outputs.at(0);
  const std::string sheets = std::filesystem::path{board.folder}.filename();
  EXPECT_EQ(board.frames, 5U);
  EXPECT_EQ(shell("ls " + sheets + " | xargs"), "sheet-0001.jpg sheet-0002.jpg");
  EXPECT_THAT(numbers_in(sheets + "/sheet-%04d.jpg", 2, 2), ElementsAre(5, 15, 25, 35, 45, 0, 0, 0));
  EXPECT_EQ(shell("sed '/^NOTE/d; /^$/d; s,^" + sheets + "/,,' b.vtt"),
            "WEBVTT\n"
            "00:00:00.000 --> 00:00:00.400\nsheet-0001.jpg#xywh=0,0,32,24\n"
            "00:00:00.400 --> 00:00:00.800\nsheet-0001.jpg#xywh=32,0,32,24\n"
            "00:00:00.800 --> 00:00:01.200\nsheet-0001.jpg#xywh=0,24,32,24\n"
            "00:00:01.200 --> 00:00:01.600\nsheet-0001.jpg#xywh=32,24,32,24\n"
            "00:00:01.600 --> 00:00:01.800\nsheet-0002.jpg#xywh=0,0,32,24");
}

TEST_F(Pictures, AReplacedStoryboardKeepsItsPreviousFolderOnly) {
  make("in.mp4", picture() + "-preset ultrafast");
  const JobPlan plan = must(plan_job(job_of("in.mp4", {pictures("b.vtt", Images{})})));
  const EffectiveImages usual = plan.effective.outputs.at(0).images.value();
  EXPECT_EQ(std::tuple(usual.width, usual.height, usual.every, usual.columns, usual.rows),
            std::tuple(120U, 90U, 1s, 5U, 5U));
  std::vector<std::string> folders(3);
  std::ranges::generate(folders, [&] { return run_at_floor(plan).outputs.at(0).folder; });
  EXPECT_FALSE(std::filesystem::exists(folders[0]));
  EXPECT_TRUE(std::filesystem::exists(folders[1]));
  EXPECT_TRUE(std::filesystem::exists(folders[2]));
}

TEST_F(Pictures, AnAnimationLoopsAndLastsAsLongAsItsSource) {
  make("in.mp4", "-f lavfi -i testsrc=s=64x48:r=30:d=0.4 -pix_fmt yuv420p");
  const JobPlan plan = must(plan_job(job_of(
      "in.mp4", {pictures("a.gif"), pictures("a.webp"), pictures("slow.gif", {}, {.max_frame_rate = 5})})));
  EXPECT_EQ(plan.effective.outputs.at(0).images.value().frame_rate, 15);
  EXPECT_EQ(run_at_floor(plan).outputs.at(1).frames, 6U);
  EXPECT_THAT(delays_in("a.gif"), ElementsAre(70, 60, 70, 70, 60, 70));
  EXPECT_THAT(delays_in("a.webp"), ElementsAre(67, 66, 67, 67, 66, 67));
  EXPECT_THAT(delays_in("slow.gif"), ElementsAre(200, 200));
  using namespace std::string_literals;
  EXPECT_THAT(contents_of(folder / "a.gif"), testing::HasSubstr("NETSCAPE2.0\3\1\0\0"s));
  EXPECT_THAT(contents_of(folder / "a.webp"), testing::HasSubstr("ANIM\6\0\0\0\xff\xff\xff\xff\0\0"s));
}

TEST_F(Pictures, AGifGetsANewPaletteForEachScene) {
  make("in.mkv",
       "-f lavfi -i \"color=red:s=64x48:r=5:d=0.6,drawbox=c=blue:t=fill:enable='eq(n,1)'\" -c:v ffv1");
  make("scenes.mkv",
       "-f lavfi -i \"mandelbrot=s=160x120:r=5,trim=end_frame=4,hue=h='180*gte(n,2)'\" -pix_fmt yuv444p -c:v "
       "ffv1");
  for (const auto& [input, frames] : {std::pair{"in.mkv", 3}, {"scenes.mkv", 4}}) {
    must(transcode(job_of(input, {pictures("a.gif")})));
    for (int frame = 0; frame < frames; ++frame) {
      const std::string from = "trim=start_frame=" + std::to_string(frame);
      make("frame.png", "-y -i a.gif -frames:v 1 -vf " + from);
      EXPECT_GT(likeness("frame.png", input, from), 33) << input << ' ' << frame;
    }
  }
}

TEST_F(Pictures, ComeFromTheSameRunAsAVideoAndWarnOfNoTrack) {
  folder.write("words.srt", "1\n00:00:00,200 --> 00:00:00,600\nhello\n");
  make("in.mkv", picture() + sine_audio + "-i words.srt -preset ultrafast -flags +ildct");
  Output poster = pictures("a.jpg", Images{.at = 1s}, {.bit_depth = 8, .quality = 23, .resolution = 720});
  poster.audio.channels = 2;
  const Report report = run_at_floor(must(
      plan_job(job_of("in.mkv", {poster, small_video(), pictures("b.vtt", Images{}), pictures("a.gif")}))));
  EXPECT_EQ(report.progress.frames, 50U);
  EXPECT_THAT(
      report.outputs,
      ElementsAre(testing::Field(&Report::File::frames, 1), testing::Field(&Report::File::frames, 50),
                  testing::Field(&Report::File::frames, 2), testing::Field(&Report::File::frames, 25)));

  must(transcode(job_of("in.mkv", {pictures("a.jpg"), {.path = folder / "a.m4a", .subtitles = false}})));
  EXPECT_NEAR(std::stod(streams("a.m4a", "duration", "a")), 2, 0.1);
}

TEST_F(Pictures, HaveOverlaysAndTheSubtitlesOfTheirTime) {
  make("in.mp4", picture("160x120") + "-preset ultrafast -vf \"drawbox=c=black:t=fill:enable='lt(n,10)'\"");
  make("logo.png", "-f lavfi -i color=white:s=60x60 -frames:v 1");
  const auto words = folder.write("words.srt", "1\n00:00:01,000 --> 00:00:01,500\nHELLO\n");
  const VideoSettings marked{.overlays = {{{folder / "logo.png", OverlayPosition::center}}}};
  const Images series{.every = 600ms};
  const Report report = run_at_floor(must(plan_job(job_of(
      "in.mp4", {pictures("a.png", {}, marked), pictures("plain.png", series),
                 pictures("burnt.png", series, {.burn_subtitles = BurnedSubtitles{.file = words}})}))));
  // A watermark does not make a black frame worth showing.
  EXPECT_EQ(report.outputs.at(0).start, 400ms);
  EXPECT_GT(likeness("a.png", "in.mp4", "trim=start_frame=10,drawbox=50:30:60:60:white:fill"), 35);
  for (const std::string number : {"-0002.png", "-0003.png", "-0004.png"}) {
    EXPECT_EQ(contents_of(folder / ("burnt" + number)) != contents_of(folder / ("plain" + number)),
              number == "-0003.png");
  }
}

TEST_F(Pictures, FollowAChangeOfSizeMidway) {
  make("small.ts", numbered + std::string{"-qp 1 -frames:v 25"});
  make("large.ts", numbered + std::string{"-qp 1 -vf trim=start_frame=25,scale=128:96"});
  shell("cat small.ts large.ts > in.ts");
  must(transcode(job_of("in.ts", {pictures("s.png", Images{.every = 500ms})})));
  const std::vector<int> numbers = numbers_in("s-%04d.png");
  EXPECT_THAT(numbers, ElementsAre(0, 12, testing::AnyOf(24, 25, 26), testing::Ge(35)));
  EXPECT_EQ(streams("s-0004.png", "width,height"), "64,48");
}

TEST_F(Pictures, APosterPastATruncationSaysSo) {
  make("whole.mp4", "-f lavfi -i testsrc2=s=96x64:d=8 -g 16 -movflags faststart");
  make("whole.mkv", "-i whole.mp4 -c copy");
  for (const std::string extension : {".mp4", ".mkv"}) {
    SCOPED_TRACE(extension);
    const std::string whole = contents_of(folder / ("whole" + extension));
    folder.write("cut" + extension, whole.substr(0, whole.size() / 2));
    EXPECT_EQ(poster_of("cut" + extension, Images{.at = 1s}).start, 1s);
    const auto expect_cut = [](const Job& asked) {
      const Error error = error_of(transcode(asked));
      EXPECT_EQ(error.code, errc::input_truncated.code) << error.message;
      EXPECT_EQ(error.field, "/outputs/0/images/at_seconds");
    };
    Job asked = job_of("cut" + extension, {pictures("a.jpg", Images{.at = 7s})});
    expect_cut(asked);
    asked.allow_truncated = true;
    expect_cut(asked);
    asked.outputs.push_back(small_video());
    expect_cut(asked);
  }
}

TEST_F(Pictures, BadJobsFailAtTheirFieldAndLeaveNothing) {
  make("in.mp4", picture("64x48"));
  make("in.ts", "-i in.mp4 -c copy");
  make("in.m4a", sine_audio);
  const auto expect_failure = [&](const std::string& input, const Output& output, const ErrorKind& kind,
                                  const std::string& field, Trim trim = {}) {
    const Result<Report> outcome = transcode(job_of(input, {small_video(), output}, trim));
    ASSERT_FALSE(outcome) << field;
    EXPECT_TRUE(outcome.error().is(kind)) << outcome.error().message;
    EXPECT_EQ(outcome.error().field, "/outputs/1/" + field) << outcome.error().message;
    EXPECT_EQ(listing(), "in.m4a in.mp4 in.ts");
  };
  using namespace errc;
  expect_failure("in.mp4", pictures("a.jpg", Images{.at = 2s}), invalid_job, "images/at_seconds");
  expect_failure("in.ts", pictures("a.jpg", Images{.at = 3s}), invalid_job, "images/at_seconds");
  expect_failure("in.mp4", pictures("a.jpg", Images{.at = 0s}), invalid_job, "images/at_seconds",
                 {.start = 1s});
  expect_failure("in.mp4", pictures("a.jpg", Images{.at = 1s}), invalid_job, "images/at_seconds",
                 {.end = 1s});
  expect_failure("in.mp4", pictures("a.jpg", Images{1s, 1s}), invalid_job, "images/at_seconds");
  expect_failure("in.mp4", pictures("a.vtt", Images{.at = 1s}), invalid_job, "images/at_seconds");
  expect_failure("in.mp4", pictures("a.jpg", Images{.every = 0s}), invalid_job, "images/every_seconds");
  expect_failure("in.mp4", pictures("a.jpg", Images{.columns = 2}), invalid_job, "images/columns");
  expect_failure("in.mp4", pictures("a.vtt", Images{.rows = 0}), invalid_job, "images/rows");
  expect_failure("in.mp4", pictures("a.vtt", Images{.columns = 9}, {.width = 1000}), unsupported_setting,
                 "images/columns");
  expect_failure("in.mp4", pictures("a.mkv", Images{}), invalid_job, "images");
  expect_failure("in.mp4", pictures("a.jpg", {}, {.codec = Codec::copy}), unsupported_setting, "video/codec");
  expect_failure("in.mp4", pictures("a.gif", {}, {.bitrate_kbps = 500}), unsupported_setting,
                 "video/bitrate_kbps");
  expect_failure("in.mp4", pictures("a.png", {}, {.bit_depth = 10}), unsupported_setting, "video/bit_depth");
  expect_failure("in.mp4", pictures("a.jpg", {}, {.quality = 90}), invalid_job, "video/quality");
  expect_failure("in.mp4", pictures("a.jpg", {}, {.crop = Crop{.left = 64}}), invalid_job, "video/crop");
  expect_failure("in.mp4", {.path = folder / "a.jpg", .renditions = {{}}}, invalid_job, "renditions");
  expect_failure("in.m4a", pictures("a.jpg"), invalid_job, "path");
}

}  // namespace
}  // namespace tidepool::test
