// The supported containers and codecs, and the inputs that must be rejected.
#include "tests/pipeline/clips.h"

namespace tidepool::test {
namespace {

using testing::HasSubstr;
using Formats = Clips;

class InputKind : public Clips, public testing::WithParamInterface<const char*> {};

TEST_P(InputKind, IsTranscodedWholeWhateverItsFileName) {
  make("in", picture() + GetParam());
  const std::string misleading = "-a 'b' %d\n\"\xff\xe2\x82\xac?#.TXT";
  std::filesystem::copy_file(folder / "in", folder / misleading);
  must(transcode(job(misleading, "out.mp4", {.quality = 10})));
  EXPECT_EQ(streams("out.mp4", "width,height,duration,nb_read_packets"), "320,240,2.000000,50");
  EXPECT_GT(psnr("out.mp4", "in"), 32);
}

INSTANTIATE_TEST_SUITE_P(
    Ordinary, InputKind,
    testing::Values("-f h264", "-x265-params log-level=none -pix_fmt yuv420p10le -preset ultrafast -f hevc",
                    "-q 2 -bf 2 -f mpeg2video", "-c:v libx264 -f mpegts",
                    "-q 2 -bf 2 -f mpegts -mpegts_m2ts_mode 1", "-q 2 -bf 2 -f vob",
                    // The frame sizes decide which frames of a program stream get a timestamp, so they must
                    // be reproducible.
                    "-c:v libx264 -mbtree 0 -threads 1 -f vob", "-q 2 -f mpeg",
                    "-c:v mpeg4 -q 2 -bf 2 -f avi", "-c:v libx264 -f avi", "-c:v mjpeg -q 2 -f avi",
                    "-c:v rawvideo -pix_fmt bgr24 -f avi", "-c:v msmpeg4 -q 1 -f avi", "-c:v libx264 -f flv",
                    "-q 2 -f flv", "-q 2 -bf 2 -f mxf", "-c:v prores -f mov",
                    "-c:v libx264 -movflags frag_keyframe+empty_moov -g 10 -f mp4",
                    "-c:v libvpx-vp9 -cpu-used 8 -deadline realtime -live 1 -f webm",
                    "-c:v libvpx -b:v 1M -cpu-used 8 -f ivf", "-c:v libsvtav1 -preset 12 -f ivf",
                    "-c:v libsvtav1 -preset 12 -f obu", "-c:v wmv2 -q 2 -f asf"));

TEST_F(Formats, EachOutputGetsItsUsualCodecs) {
  make("in.mp4", picture() + sine_audio);
  const std::vector<std::tuple<std::string, std::string, std::string>> kinds{
      {"out.mov", "h264,50", "aac"}, {"out.WebM", "vp9,50", "opus"}, {"out.ts", "h264,50", "aac"},
      {"out.h264", "h264,50", ""},   {"out.h265", "hevc,50", ""},    {"out.ivf", "vp9,50", ""},
      {"out.obu", "av1,50", ""},     {"out.m4a", "", "aac"},         {"out.aac", "", "aac"}};
  for (const auto& [name, video, audio] : kinds) {
    const Report report = must(transcode(job("in.mp4", name, {.quality = 15})));
    EXPECT_EQ(streams(name, "codec_name,nb_read_packets"), video) << name;
    EXPECT_EQ(streams(name, "codec_name", "a"), audio) << name;
    EXPECT_EQ(report.warnings.size(), video.empty() || audio.empty() ? 1 : 0) << name;
    EXPECT_TRUE(video.empty() || psnr(name, "in.mp4") > 32) << name;
  }
}

TEST_F(Formats, AnMp4HasItsIndexFirstAndKeepsTitleAndChapters) {
  folder.write("labels",
               ";FFMETADATA1\ntitle=Tides\n[CHAPTER]\nTIMEBASE=1/"
               "10\nSTART=0\nEND=12\ntitle=Ebb\n[CHAPTER]\nTIMEBASE=1/10\nSTART=12\nEND=20\ntitle=Flood\n");
  make("in.mp4", picture() + "-i labels -map_metadata 1");
  EXPECT_THAT(must(transcode(job("in.mp4", "out.mp4"))).warnings, are_warnings());
  const std::string bytes = contents_of(folder / "out.mp4");
  EXPECT_LT(bytes.find("moov"), bytes.find("mdat"));
  EXPECT_EQ(shell("ffprobe -v error -of csv=p=0 -show_entries "
                  "chapter=start_time:chapter_tags=title:format_tags=title out.mp4 | xargs"),
            "0.000000,Ebb 1.200000,Flood Tides");
}

TEST_F(Formats, ACodecThatTheContainerCannotHoldIsRefused) {
  for (const auto& [name, codec] : {std::pair{"out.webm", Codec::h264},
                                    {"out.ts", Codec::vp9},
                                    {"out.h264", Codec::hevc},
                                    {"out.mov", Codec::av1}}) {
    const Error error = error_of(validate(job("in.mp4", name, {.codec = codec})));
    EXPECT_EQ(error.code, "unsupported_setting") << name;
    EXPECT_EQ(error.field, "/outputs/0/video/codec");
  }
}

TEST_F(Formats, ATruncatedInputFailsUnlessThatIsAllowed) {
  make("whole.mp4",
       "-f lavfi -i testsrc2=duration=6:size=160x120 -f lavfi -i sine=duration=6:r=48000 -pix_fmt yuv420p "
       "-preset ultrafast");
  for (const std::string name : {"in.mp4", "in.mkv", "in.avi", "in.flv", "in.mxf"}) {
    make(name,
         "-i whole.mp4 -movflags faststart -g 10 -ar " + std::string{name == "in.flv" ? "44100" : "48000"});
    std::filesystem::resize_file(folder / name, std::filesystem::file_size(folder / name) / 2);
    Job cut = job(name, "out.mp4");
    const Error error = error_of(transcode(cut));
    EXPECT_EQ(error.code, "input_truncated") << name << ": " << error.message;
    EXPECT_FALSE(std::filesystem::exists(folder / "out.mp4"));

    cut.allow_truncated = true;
    const Report report = must(transcode(cut));
    EXPECT_THAT(report.warnings, testing::Contains(testing::Field(&Warning::code, "input_truncated")))
        << name;
    EXPECT_NEAR(report.outputs.at(0).frames, times(name).size(), 1) << name;
    std::filesystem::remove(folder / "out.mp4");
  }
}

TEST_F(Formats, ASlightlyTruncatedAviIsDetected) {
  make("in.avi", "-f lavfi -i testsrc2=duration=12:size=160x120");
  std::filesystem::resize_file(folder / "in.avi", std::filesystem::file_size(folder / "in.avi") * 905 / 1000);
  EXPECT_EQ(error_of(transcode(job("in.avi", "out.mp4"))).code, "input_truncated");
}

TEST_F(Formats, AZeroedSecondHalfIsDamage) {
  folder.write("long.srt", "1\n00:00:00,000 --> 00:00:12,000\nhello\n");
  for (const std::string name : {"zeros.mov", "zeros.mkv"}) {
    // The subtitle, the timecode and the PCM audio, which always decodes, all last to the end and could hide
    // the loss.
    make(name,
         "-f lavfi -i testsrc2=duration=8 -f lavfi -i sine=duration=8:r=8000 -i long.srt -c:a pcm_u8 "
         "-timecode 01:00:00:00 -pix_fmt yuv420p -preset ultrafast -movflags faststart");
    EXPECT_EQ(must(transcode(job(name, "whole.mp4"))).outputs.at(0).frames, 200);
    std::filesystem::remove(folder / "whole.mp4");
    const auto size = std::filesystem::file_size(folder / name);
    std::filesystem::resize_file(folder / name, size / 2);
    std::filesystem::resize_file(folder / name, size);
    EXPECT_EQ(error_of(transcode(job(name, "out.mp4"))).code, "input_corrupt") << name;
  }
  EXPECT_EQ(listing(), "long.srt zeros.mkv zeros.mov");
}

TEST_F(Formats, JoinedRecordingsWithDifferentVideoTracksAreRefused) {
  make("a.ts", picture() + "-c:v libx264 -mpegts_start_pid 256");
  make("b.ts",
       picture() + "-mpegts_start_pid 512 -mpegts_service_id 2 -mpegts_pmt_start_pid 4100 -tables_version 1");
  shell("cat a.ts b.ts > joined.ts");
  EXPECT_EQ(error_of(transcode(job("joined.ts", "out.mp4"))).code, "input_unsupported");
  make("c.ts", "-f lavfi -i testsrc=duration=4 -mpegts_start_pid 256 -tables_version 1");
  shell("cat a.ts c.ts > recoded.ts");
  EXPECT_EQ(error_of(transcode(job("recoded.ts", "out.mp4"))).code, "input_unsupported");
}

TEST_F(Formats, AnEncryptedInputIsUnsupported) {
  make("in.mp4", picture() + "-encryption_scheme cenc-aes-ctr -encryption_key " + std::string(32, '1') +
                     " -encryption_kid " + std::string(32, '2'));
  EXPECT_EQ(error_of(probe(folder / "in.mp4")).code, "input_unsupported");
}

TEST_F(Formats, AnOversizedPictureInTheHeaderOrTheBitstreamIsRefused) {
  for (const std::string name : {"wide.mkv", "wide.h264"}) {
    make(name, "-f lavfi -i color=size=8200x16 -frames:v 3 -preset ultrafast");
    const Error error = error_of(plan_job(job(name, "out.mp4", {.width = 640})));
    EXPECT_EQ(error.code, "input_unsupported");
    EXPECT_THAT(error.message, testing::AllOf(HasSubstr("8200x16"), HasSubstr("8192")));
  }
}

}  // namespace
}  // namespace tidepool::test
