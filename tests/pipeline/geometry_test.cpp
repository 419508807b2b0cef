#include <array>

#include "tests/pipeline/clips.h"

namespace tidepool::test {
namespace {

using Geometry = Clips;

TEST_F(Geometry, AllEightOrientationsAreApplied) {
  make("plain.mp4", picture() + "-frames:v 3");
  // Each case has the display matrix's a, b, c and d, and the equivalent ffmpeg filter.
  const std::vector<std::pair<std::array<int, 4>, std::string>> turns{
      {{1, 0, 0, 1}, "null"},
      {{0, 1, -1, 0}, "transpose=clock"},
      {{-1, 0, 0, -1}, "hflip,vflip"},
      {{0, -1, 1, 0}, "transpose=cclock"},
      {{-1, 0, 0, 1}, "hflip"},
      {{1, 0, 0, -1}, "vflip"},
      {{0, 1, 1, 0}, "transpose=cclock_flip"},
      {{0, -1, -1, 0}, "transpose=clock_flip"}};
  for (const auto& [matrix, filter] : turns) {
    std::string bytes = contents_of(folder / "plain.mp4");
    constexpr std::array<std::size_t, 4> offsets{44, 48, 56, 60};
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      bytes.replace(bytes.rfind("tkhd") + offsets.at(i), 2,
                    {static_cast<char>(matrix.at(i) < 0 ? -1 : 0), static_cast<char>(matrix.at(i))});
    }
    folder.write("in.mp4", bytes);
    std::filesystem::remove(folder / "out.mp4");
    std::filesystem::remove(folder / "cropped.mp4");
    Job both = job("in.mp4", "out.mp4", {.quality = 10});
    both.outputs.push_back(
        job("in.mp4", "cropped.mp4", {.quality = 10, .crop = Crop{8, 20, 32, 60}}).outputs[0]);
    must(transcode(both));
    EXPECT_GT(psnr("out.mp4", "plain.mp4", filter), 36) << filter;
    EXPECT_GT(psnr("cropped.mp4", "plain.mp4", filter + ",crop=iw-40:ih-80:8:20"), 36) << filter;
  }
}

// Such a frame ends exactly at a page boundary, so reading past its end would crash.
TEST_F(Geometry, APictureWhoseRowsAreNotPaddedIsEncodedAtTenBits) {
  make("flat.mp4", picture("1280x720") + "-frames:v 8 -preset ultrafast");
  make_turned("in.mp4", "flat.mp4");
  for (const Codec codec : {Codec::h264, Codec::hevc, Codec::av1, Codec::vp9}) {
    const std::string output = std::string{name_of(codec)} + ".mkv";
    must(transcode(job("in.mp4", output, {.codec = codec, .bit_depth = 10, .quality = 10})));
    EXPECT_GT(psnr(output, "in.mp4"), 30) << output;
  }
}

TEST_F(Geometry, SizesApplyToTheDisplayedPicture) {
  make("wide.mp4", picture() + "-frames:v 3 -vf setsar=2");
  make_turned("turned.mp4", "wide.mp4");
  make("overruled.mkv", "-i wide.mp4 -c copy -aspect 4:3");
  make("padded.mxf", picture("320x200") + "-frames:v 3 -c:v libx264");
  make("wide.ts", "-i wide.mp4 -c copy");
  make("odd.webm",
       picture() + "-frames:v 3 -vf scale=161:121,setsar=1 -c:v libvpx -deadline realtime -b:v 1M");
  const std::vector<std::tuple<std::string, VideoSettings, std::string>> cases{
      {"wide.mp4", {}, "640,240"},
      {"wide.ts", {.height = 120}, "320,120"},
      {"turned.mp4", {.width = 120}, "120,320"},
      {"overruled.mkv", {}, "320,240"},
      {"padded.mxf", {}, "320,200"},
      {"odd.webm", {}, "160,120"}};
  for (auto [name, video, size] : cases) {
    video.quality = 10;
    must(transcode(job(name, name + ".mp4", video)));
    EXPECT_EQ(streams(name + ".mp4", "width,height,sample_aspect_ratio"), size + ",1:1") << name;
    EXPECT_GT(psnr(name + ".mp4", name, "scale=" + size.replace(size.find(','), 1, ":")), 30) << name;
  }
}

TEST_F(Geometry, OutputSizeIsConstantWhenTheSourceChangesSize) {
  make("a.h264", picture() + "-bf 0");
  make("b.h264", picture("640x480") + "-bf 0");
  shell("cat a.h264 b.h264 a.h264 > in.h264");
  make("in.mp4", "-i in.h264 -c copy");
  for (const std::string name : {"in.h264", "in.mp4"}) {
    must(transcode(job(name, name + ".mp4", {.lookahead = 20})));
    EXPECT_EQ(streams(name + ".mp4", "width,height,nb_read_packets"), "320,240,150");
  }
}

}  // namespace
}  // namespace tidepool::test
