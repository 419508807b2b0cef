#include <array>

#include "tests/pipeline/drawing_clips.h"

namespace tidepool::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Ge;
using testing::Le;

class Overlays : public DrawingClips {
 protected:
  Overlays() { make_logo(); }

  [[nodiscard]] Job with(const std::string& input, Overlay overlay, VideoSettings video = {}) const {
    overlay.image = folder / overlay.image;
    video.overlays = {overlay};
    return drawing(input, video);
  }

  static auto are_near(int y, int cb, int cr, int error = 1) {
    const auto near = [&](int value) { return AllOf(Ge(value - error), Le(value + error)); };
    return ElementsAre(near(y), near(cb), near(cr));
  }
};

TEST_F(Overlays, EachPositionMatchesFFmpegsOverlay) {
  const std::array columns{"16", "(W-w)/2", "W-w-16"};
  const std::array rows{"16", "(H-h)/2", "H-h-16"};
  for (std::size_t index = 0; index < 9; ++index) {
    const Report report = must(transcode(with(
        "in.mkv", {.image = "logo.png", .position = static_cast<OverlayPosition>(index), .margin = 0.05})));
    EXPECT_EQ(report.outputs.at(0).frames, 50U);
    EXPECT_THAT(report.warnings, are_warnings());
    EXPECT_GT(worst_psnr("-i in.mkv -i logo.png",
                         fmt::format("[0][1]overlay={}:{}", columns.at(index % 3), rows.at(index / 3))),
              55)
        << index;
  }
  EXPECT_LT(worst_psnr("-i in.mkv", "[0]null"), 35);
}

TEST_F(Overlays, AreScaledFadedAndStackedOnTheUprightPicture) {
  make("plain.mp4", "-i in.mkv -c copy");
  make_turned("turned.mp4", "plain.mp4");
  must(transcode(drawing("turned.mp4", {.width = 120})));
  shell("mv out.mkv base.mkv");
  must(transcode(drawing(
      "turned.mp4",
      {.width = 120,
       .overlays = std::vector<Overlay>{{folder / "logo.png", OverlayPosition::bottom_left, 0.8, 0},
                                        {folder / "logo.png", OverlayPosition::bottom, 0.4, 0.1, 0.5}}})));
  EXPECT_GT(
      worst_psnr("-i base.mkv -i logo.png -i logo.png",
                 "[1]scale=96:72[a];[2]scale=48:36,colorchannelmixer=aa=0.5[b];[0][a]overlay=0:88[c];[c][b]"
                 "overlay=36:112"),
      44);
}

TEST_F(Overlays, ComeInTheUsualFormatsOfStills) {
  for (const auto& [name, arguments] :
       std::vector<std::pair<std::string, std::string>>{{"a.jpg", "-q 2"},
                                                        {"a.webp", ""},
                                                        {"b.webp", "-lossless 1"},
                                                        {"a.gif", ""},
                                                        {"a.bmp", ""},
                                                        {"a.tiff", ""},
                                                        {"deep.png", "-pix_fmt rgba64be"},
                                                        {"grey.png", "-pix_fmt ya8"},
                                                        {"palette.png", "-pix_fmt pal8 -sws_dither none"}}) {
    make(name, "-i logo.png " + arguments);
    must(transcode(with("in.mkv", {.image = name, .position = OverlayPosition::center})));
    EXPECT_GT(worst_psnr("-i in.mkv -i " + name, "[0][1]overlay=128:96"), 42) << name;
  }
}

TEST_F(Overlays, APhotographIsTurnedAsItsExifSays) {
  make("a.jpg", "-i logo.png -q 1 -pix_fmt yuvj444p");
  const std::string plain = contents_of(folder / "a.jpg");
  for (const auto& [orientation, filter] :
       {std::pair{'\6', "transpose=clock"}, {'\3', "hflip,vflip"}, {'\10', "transpose=cclock"}}) {
    using namespace std::string_literals;
    folder.write("turned.jpg", plain.substr(0, 2) +
                                   "\xff\xe1\0\42Exif\0\0MM\0*\0\0\0\10\0\1\1\22\0\3\0\0\0\1\0"s +
                                   orientation + std::string(6, '\0') + plain.substr(2));
    must(transcode(with("in.mkv", {"turned.jpg", OverlayPosition::top_left, {}, 0})));
    EXPECT_GT(worst_psnr("-i in.mkv -i a.jpg", fmt::format("[1]{}[a];[0][a]overlay", filter)), 50) << filter;
  }
}

TEST_F(Overlays, OneThatIsTooLargeIsShrunkAndTheMarginGivesWay) {
  make("tall.png", "-f lavfi -i color=white:size=200x960 -frames:v 1");
  must(transcode(with("in.mkv", {"tall.png", OverlayPosition::top_right, {}, 0.05})));
  EXPECT_GT(worst_psnr("-i in.mkv", "[0]drawbox=254:0:50:240:white:fill"), 55);
  must(transcode(with("in.mkv", {"tall.png", OverlayPosition::left, 1, 0})));
  EXPECT_GT(worst_psnr("-i in.mkv", "[0]drawbox=0:0:50:240:white:fill"), 55);
  EXPECT_EQ(must(transcode(with("in.mkv", {.image = "logo.png", .width = 1e-6}))).outputs.at(0).frames, 50U);
}

TEST_F(Overlays, TakeTheMatrixAndRangeOfThePicture) {
  make("red.png", "-f lavfi -i color=red:size=32x32,format=rgb24,geq=r=255:g=0:b=0 -frames:v 1");
  const Overlay red{"red.png", OverlayPosition::top_left, {}, 0};
  make("601.mkv", picture() + "-frames:v 2 -colorspace smpte170m");
  make("709.mkv", picture() + "-frames:v 2 -vf setparams=colorspace=bt709");
  make("full.mkv", picture() + "-frames:v 2 -vf setparams=colorspace=bt709:range=pc");
  must(transcode(with("601.mkv", red)));
  EXPECT_THAT(samples_at(16, 16), are_near(81, 90, 240));
  must(transcode(with("709.mkv", red)));
  EXPECT_THAT(samples_at(16, 16), are_near(63, 102, 240));
  must(transcode(with("full.mkv", red)));
  EXPECT_THAT(samples_at(16, 16), are_near(54, 99, 255));
  must(transcode(with("709.mkv", red, {.bit_depth = 10, .quality = 1})));
  EXPECT_THAT(samples_at(16, 16, true), are_near(250, 409, 960, 2));
}

TEST_F(Overlays, WhiteIsGraphicsWhiteInHdrAndFullWhiteOnceToneMapped) {
  make("white.png", "-f lavfi -i color=white:size=32x32,format=rgb24,geq=r=255:g=255:b=255 -frames:v 1");
  const Overlay white{"white.png", OverlayPosition::top_left, {}, 0};
  // BT.2408 puts graphics white at 58% of PQ's range and 75% of HLG's.
  for (const auto& [transfer, level] : {std::pair{"smpte2084", 573}, {"arib-std-b67", 721}}) {
    make(
        "-y hdr.mkv",
        picture() + fmt::format("-frames:v 2 -preset ultrafast -vf format=yuv420p10le,setparams=color_trc={}:"
                                "colorspace=bt2020nc:color_primaries=bt2020",
                                transfer));
    must(transcode(with("hdr.mkv", white, {.bit_depth = 10, .quality = 1})));
    EXPECT_THAT(samples_at(16, 16, true), are_near(level, 512, 512, 2)) << transfer;
  }
  skip_without_ffmpeg_parts("zscale");
  must(transcode(with("hdr.mkv", white)));
  EXPECT_THAT(samples_at(16, 16), are_near(235, 128, 128));
}

TEST_F(Overlays, LeaveTheDecodersFramesToTheOtherOutputs) {
  Job both = with("in.mkv", {.image = "logo.png", .position = OverlayPosition::center, .opacity = 0.5});
  both.outputs.push_back(job("in.mkv", "clean.mkv", {.quality = 0}).outputs[0]);
  const JobPlan plan = must(plan_job(both));
  expect_explained(plan);
  EXPECT_THAT(must(run_job(plan, {.budget = Budget{Limits{plan.memory.floor()[Domain::host()]}}})).warnings,
              are_warnings());
  EXPECT_GT(worst_psnr("-i in.mkv", "[0]null", "clean.mkv"), 99);
  EXPECT_GT(worst_psnr("-i in.mkv -i logo.png", "[1]colorchannelmixer=aa=0.5[a];[0][a]overlay=128:96"), 55);
  EXPECT_THAT(plan.memory.terms, testing::Contains(AllOf(testing::Field(&Term::stage, "leanconvert 320x240"),
                                                         testing::Field(&Term::kind, Term::Kind::floor))));
}

TEST_F(Overlays, StayInPlaceWhenTheStreamChangesSize) {
  make("a.h264", picture("160x120") + "-frames:v 5");
  make("b.h264", picture() + "-frames:v 5");
  shell("cat a.h264 b.h264 a.h264 > in.h264");
  must(transcode(drawing("in.h264", {})));
  shell("mv out.mkv base.mkv");
  EXPECT_EQ(
      must(transcode(with("in.h264", {"logo.png", OverlayPosition::top_left, {}, 0}))).outputs.at(0).frames,
      15U);
  EXPECT_GT(worst_psnr("-i base.mkv -i logo.png", "[0][1]overlay"), 48);
}

TEST_F(Overlays, ABadImageIsRefusedAtItsFieldAndLeavesNothing) {
  folder.write("list.png", "ffconcat version 1.0\nfile logo.png\n");
  folder.write("empty.png", "");
  folder.write("cut.png", contents_of(folder / "logo.png").substr(0, 300));
  make("wide.png", "-f lavfi -i color=size=8200x2 -frames:v 1");
  make("whole.jpg", picture() + "-frames:v 1 -q 2");
  shell(
      "head -c 3000 whole.jpg > cut.jpg && cp logo.png huge.png && truncate -s 65M huge.png && mkdir "
      "folder.png");
  const std::string before = listing();
  for (const auto& [name, code] :
       std::vector<std::pair<std::string, std::string>>{{"missing.png", "input_not_found"},
                                                        {"folder.png", "input_unreadable"},
                                                        {"empty.png", "input_not_media"},
                                                        {"list.png", "input_not_media"},
                                                        {"in.mkv", "input_not_media"},
                                                        {"cut.png", "input_corrupt"},
                                                        {"cut.jpg", "input_corrupt"},
                                                        {"wide.png", "input_unsupported"},
                                                        {"huge.png", "input_unsupported"}}) {
    EXPECT_EQ(refusal(plan_job(with("in.mkv", {name}))), code + " /outputs/0/video/overlays/0/image") << name;
  }
  Job ladder = job("in.mkv", "out.m3u8");
  ladder.outputs[0].renditions = {
      {.height = 240},
      {.height = 120, .overlays = std::vector<Overlay>{{folder / "logo.png"}, {folder / "list.png"}}}};
  EXPECT_EQ(refusal(transcode(ladder)), "input_not_media /outputs/0/renditions/1/overlays/1/image");
  EXPECT_EQ(listing(), before);
}

}  // namespace
}  // namespace tidepool::test
