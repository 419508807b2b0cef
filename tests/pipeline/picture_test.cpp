#include "tests/pipeline/clips.h"

namespace tidepool::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Pictures : public Clips {
 protected:
  /// Compares two files as a player displays them, with their ranges and matrices applied.
  [[nodiscard]] double shown_psnr(const std::string& file, const std::string& reference) const {
    for (const std::string& name : {file, reference}) {
      make("-y " + name + ".nut",
           "-reinit_filter 0 -i " + name + " -fps_mode passthrough -pix_fmt bgr0 -c:v rawvideo");
    }
    return psnr(file + ".nut", reference + ".nut");
  }

  void make_hdr(const std::string& name, const std::string& transfer) const {
    make(name,
         picture() +
             "-frames:v 5 -vf setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709,zscale=t=" +
             transfer +
             ":p=bt2020:m=bt2020nc:npl=203,format=yuv420p10le -c:v libx265 -preset ultrafast -crf 10 "
             "-x265-params "
             "'log-level=none:max-cll=1234,321:master-display=G(8500,39850)B(6550,2300)R(35400,14600)WP("
             "15635,16450)L(10000000,50)'");
  }
};

class PixelFormat : public Pictures, public testing::WithParamInterface<const char*> {};

TEST_P(PixelFormat, IsConvertedToEightBit420WithTheSameColours) {
  make("in.mkv", "-f lavfi -i smptebars=size=320x240:duration=0.2,gblur=4 " + std::string{GetParam()});
  must(transcode(job("in.mkv", "out.mp4", {.quality = 5})));
  EXPECT_THAT(streams("out.mp4", "pix_fmt,nb_read_packets"), testing::AnyOf("yuv420p,5", "yuvj420p,5"));
  EXPECT_GT(shown_psnr("out.mp4", "in.mkv"), 38);
}

INSTANTIATE_TEST_SUITE_P(
    Ordinary, PixelFormat,
    testing::Values("-pix_fmt yuv444p", "-pix_fmt yuv422p10le", "-pix_fmt yuvj420p", "-c:v libx264rgb",
                    "-vf scale=out_color_matrix=bt709,format=yuv420p -colorspace bt709",
                    "-c:v mjpeg -q 1 -pix_fmt yuvj422p", "-c:v libvpx-vp9 -pix_fmt yuv440p -lossless 1",
                    "-c:v libvpx-vp9 -vf scale=out_range=pc,format=yuv420p -color_range pc -lossless 1",
                    "-c:v libx265 -x265-params log-level=none -pix_fmt gray10le",
                    "-c:v ffv1 -pix_fmt yuv411p", "-c:v png -pix_fmt rgb48be"));

TEST_F(Pictures, InterlacedVideoIsDeinterlacedFrameForFrameInEitherFieldOrder) {
  // The motion is so fast that a deinterlaced frame is close to the reference and a woven frame is not.
  const std::string moving =
      "-f lavfi -i smptebars=size=720x576:rate=50:duration=0.4,hue=s=0,scroll=h=0.15,format=yuv420p ";
  make("frames.nut", moving + "-vf framestep=2 -c:v rawvideo");
  const std::vector<std::pair<std::string, std::string>> kinds{
      {"top.h264", "-vf interlace=tff:lowpass=off -flags +ildct -preset superfast -crf 10"},
      {"bottom.mp4",
       "-vf interlace=bff:lowpass=off -flags +ildct -preset superfast -crf 10 -pix_fmt yuv422p10le"},
      {"top.ts", "-vf interlace=tff:lowpass=off -flags +ildct+ilme -q 2"},
      {"bottom.dv", "-vf interlace=bff:lowpass=off"}};
  for (const auto& [name, arguments] : kinds) {
    make(name, moving + arguments);
    must(transcode(job(name, name + ".mkv", {.quality = 10})));
    EXPECT_EQ(streams(name + ".mkv", "field_order,nb_read_packets"), "progressive,10") << name;
    const std::string size = "scale=" + streams(name + ".mkv", "width") + ":576";
    EXPECT_GT(psnr(name + ".mkv", "frames.nut", size), psnr(name, "frames.nut") + 6) << name;
  }
}

TEST_F(Pictures, OutputFormatIsConstantWhenColourOrInterlacingChanges) {
  const std::string bars = "-f lavfi -i smptebars=size=320x240:duration=0.4,gblur=4,format=yuv420p ";
  make("a.h264", bars + "-colorspace smpte170m");
  make("b.h264", bars + "-vf scale=out_color_matrix=bt709:out_range=pc -colorspace bt709 -color_range pc");
  make("c.h264", bars + "-colorspace smpte170m -flags +ildct -vf setfield=tff");
  shell("cat a.h264 b.h264 c.h264 > in.h264 && cat a.h264 a.h264 a.h264 > same.h264");
  for (const std::string name : {"out.mp4", "out.mkv"}) {
    must(transcode(job("in.h264", name, {.quality = 5})));
    EXPECT_EQ(shell("ffprobe -v error -of csv=p=0 -show_entries frame=interlaced_frame,color_range " + name +
                    " | grep -c ^0,tv"),
              "30");
    EXPECT_GT(shown_psnr(name, "same.h264"), 36);
  }
}

TEST_F(Pictures, HdrIsToneMappedForEightBits) {
  make("sdr.nut", picture() + "-frames:v 5 -c:v rawvideo");
  for (const std::string transfer : {"smpte2084", "arib-std-b67"}) {
    make_hdr(transfer + ".mp4", transfer);
    make(transfer + ".webm", "-i " + transfer + ".mp4 -crf 10 -cpu-used 8 -deadline realtime");
    for (const std::string& name : {transfer + ".mp4", transfer + ".webm"}) {
      EXPECT_THAT(must(transcode(job(name, name + ".mkv", {.quality = 10}))).warnings, are_warnings());
      EXPECT_EQ(streams(name + ".mkv", "pix_fmt,color_space,color_transfer,color_primaries"),
                "yuv420p,bt709,bt709,bt709");
      EXPECT_THAT(shell("ffprobe -v error -show_streams -show_frames " + name + ".mkv"),
                  Not(HasSubstr("max_luminance")));
      EXPECT_GT(psnr(name + ".mkv", "sdr.nut"), psnr(name, "sdr.nut") + 3) << name;
    }
  }
}

TEST_F(Pictures, HdrKeepsItsTransferAndMetadataAtTenBits) {
  make_hdr("pq.mp4", "smpte2084");
  make_hdr("hlg.mp4", "arib-std-b67");
  const auto described = [&](const std::string& name) {
    return shell("ffprobe -v error -show_streams " + name);
  };
  const auto is_hdr10 = AllOf(HasSubstr("pix_fmt=yuv420p10le"), HasSubstr("color_transfer=smpte2084"),
                              HasSubstr("color_primaries=bt2020"), HasSubstr("max_content=1234"),
                              testing::ContainsRegex("max_luminance=(1000/1|10000000/10000)\n"),
                              testing::ContainsRegex("min_luminance=(1/200|50/10000)\n"));
  for (const Codec codec : {Codec::hevc, Codec::av1, Codec::vp9}) {
    const std::string name{name_of(codec)};
    must(transcode(job("pq.mp4", name + ".mkv", {.codec = codec, .height = 120})));
    EXPECT_THAT(described(name + ".mkv"), is_hdr10) << name;
    must(transcode(job(name + ".mkv", name + ".mp4", {.codec = codec})));
    EXPECT_THAT(described(name + ".mp4"), is_hdr10) << name;
  }
  must(transcode(job("hlg.mp4", "hlg.ts", {.codec = Codec::hevc})));
  EXPECT_THAT(described("hlg.ts"), HasSubstr("color_transfer=arib-std-b67"));
}

}  // namespace
}  // namespace tidepool::test
