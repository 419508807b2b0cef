// An input's metadata is applied, preserved, or reported in a warning.
#include "tests/pipeline/clips.h"
#include "tests/pipeline/mp4_editor.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

auto is_one_warning(const char* code, const std::string& words) {
  return testing::ElementsAre(
      AllOf(testing::Field(&Warning::code, code), testing::Field(&Warning::message, HasSubstr(words))));
}

class Metadata : public Clips {
 protected:
  static constexpr const char* hevc =
      " -c:v libx265 -preset ultrafast -x265-params log-level=none:bframes=0 ";

  /// Makes `in.mp4` with extra boxes in its video sample entry.
  void make_with_boxes(const std::string& boxes, const std::string& coding = "-preset ultrafast") const {
    make("-y plain.mp4", picture() + coding);
    Mp4Editor file{folder / "plain.mp4"};
    file.insert_before("pasp", boxes);
    folder.write("in.mp4", file.bytes);
  }

  /// Makes the transport stream `in.ts`, with an SEI message in front of each frame. Type 4 is ITU-T T.35.
  void make_with_sei(bool in_hevc, const std::string& message, char type = 4) const {
    const std::string kind = in_hevc ? "hevc" : "h264";
    make("-y plain", picture("64x64") +
                         (in_hevc ? hevc : " -preset ultrafast -threads 1 -x264-params pic-struct=1 ") +
                         "-f " + kind);
    const std::string sei = "\0\0\1"s + (in_hevc ? "\x4e\x01" : "\x06") + type +
                            static_cast<char>(message.size()) + message + '\x80';
    std::string stream = contents_of(folder / "plain");
    for (std::size_t at = 0; (at = stream.find("\0\0\1"s, at)) != std::string::npos; at += 3) {
      const unsigned header = static_cast<unsigned char>(stream[at + 3]);
      if (in_hevc ? header >> 1U < 32 : (header & 0x1fU) <= 5) {
        stream.insert(at, sei);
        at += sei.size();
      }
    }
    folder.write("marked", stream);
    make("-y in.ts", "-f " + kind + " -i marked -c copy -bsf:v setts=ts=N*DURATION");
  }

  [[nodiscard]] std::string ffprobe(const std::string& file, const std::string& options) const {
    return shell("ffprobe -v error -of compact " + options + " " + file);
  }

  Report convert(const std::string& input, const std::string& output, const VideoSettings& video = {}) const {
    Job made = job(input, output, video);
    made.outputs[0].overwrite = true;
    return must(transcode(made));
  }
};

TEST_F(Metadata, H264WithoutAReorderDepthKeepsEveryFrame) {
  std::filesystem::copy_file(TIDEPOOL_TEST_DATA "/no_reorder_hint.mp4", folder / "in.mp4");
  const Report report = convert("in.mp4", "out.mp4", {.quality = 10});
  EXPECT_THAT(report.warnings, are_warnings());
  EXPECT_EQ(report.outputs.at(0).frames, 50U);
}

TEST_F(Metadata, TheContainersCropIsApplied) {
  // The aperture is 280x200 pixels. Its centre is 10 pixels right of the picture's centre and 4 above it.
  make_with_boxes(box("clap", fields({280, 1, 200, 1, 10, 1, -4, 1})));
  // The four PixelCrop elements replace the track's name, which has the same size.
  make("plain.mkv", "-i plain.mp4 -c copy -write_crc32 0 -metadata:s:v title=" + std::string(13, 'x'));
  std::string matroska = contents_of(folder / "plain.mkv");
  const std::size_t name = matroska.find("xxxx") - 3;
  const std::size_t width = matroska.find("\xb0\x82\x01\x40");
  matroska.insert(width, "\x54\xcc\x81\x1e\x54\xdd\x81\x0a\x54\xbb\x81\x10\x54\xaa\x81\x18");
  matroska[width - 1] = static_cast<char>(matroska[width - 1] + 16);
  folder.write("in.mkv", matroska.erase(name, 16));
  for (const char* input : {"in.mp4", "in.mkv"}) {
    convert(input, "out.mp4", {.quality = 10});
    EXPECT_EQ(streams("out.mp4", "width,height,sample_aspect_ratio"), "280,200,1:1") << input;
    EXPECT_GT(psnr("out.mp4", "plain.mp4", "crop=280:200:30:16"), 40) << input;
  }
}

TEST_F(Metadata, TransparencyIsCompositedOverBlack) {
  const std::string source =
      "-f lavfi -i \"color=size=64x64:duration=0.2,format=rgba,geq=r=0:g=255:b=0:a='255*gte(X,32)'\" ";
  make("reference.mp4",
       "-f lavfi -i \"color=size=64x64:duration=0.2,format=rgb24,geq=r=0:g='255*gte(X,32)':b=0\" -qp 0");
  for (const auto& [name, coding] : {std::pair{"prores.mov", "-c:v prores_ks -pix_fmt yuva444p10le"},
                                     {"png.mov", "-c:v png"},
                                     {"vp9.webm", "-pix_fmt yuva420p -lossless 1"}}) {
    make(name, source + coding);
    EXPECT_THAT(convert(name, "out.mp4", {.quality = 5}).warnings, are_warnings("transparency_dropped"))
        << name;
    EXPECT_GT(psnr("out.mp4", "reference.mp4"), 24) << name;
  }
}

TEST_F(Metadata, SphericalAndStereoMetadataIsKeptOrReported) {
  make_with_boxes(
      box("st3d", fields({0}) + '\1') +
      box("sv3d", box("svhd", fields({0}) + "x\0"s) +
                      box("proj", box("prhd", fields({0, 0, 0, 0})) + box("equi", fields({0, 0, 0, 0, 0})))));
  for (const char* output : {"out.mp4", "out.mkv"}) {
    EXPECT_THAT(convert("in.mp4", output).warnings, are_warnings()) << output;
    EXPECT_THAT(ffprobe(output, "-show_streams"), HasSubstr("equirectangular")) << output;
  }
  EXPECT_THAT(ffprobe("out.mkv", "-show_streams"), HasSubstr("top and bottom"));
  // The box is checked directly, because FFmpeg 7.1 writes Apple's stereo box after it and then loses the
  // arrangement when reading.
  EXPECT_THAT(contents_of(folder / "out.mp4"), HasSubstr(box("st3d", fields({0}) + '\1')));
  EXPECT_THAT(convert("in.mp4", "out.ts").warnings, are_warnings("metadata_dropped", "metadata_dropped"));
}

TEST_F(Metadata, ADroppedAnaglyphFlagIsReported) {
  make("plain.mkv", picture("64x64") + "-write_crc32 0 -metadata:s:v stereo_mode=checkerboard_lr");
  // The StereoMode element becomes 10, for cyan and red.
  std::string matroska = contents_of(folder / "plain.mkv");
  folder.write("in.mkv", matroska.replace(matroska.find("\x53\xb8\x81\x05") + 3, 1, "\x0a"));
  EXPECT_THAT(convert("in.mkv", "out.mkv").warnings, is_one_warning("metadata_dropped", "anaglyph"));
}

TEST_F(Metadata, DolbyVisionNeedsACompatibleBaseLayer) {
  const auto record = [](unsigned profile, unsigned compatibility) {
    return box("dvcC", fields({0x0100'0000 | profile << 9U | 0x1dU, compatibility << 28U, 0, 0, 0, 0}));
  };
  make_with_boxes(record(5, 0), hevc);
  const Error error = error_of(plan_job(job("in.mp4", "out.mp4")));
  EXPECT_EQ(error.code, "input_unsupported");
  EXPECT_THAT(error.message, HasSubstr("Dolby Vision profile 5"));
  make_with_boxes(record(8, 2), hevc);
  EXPECT_THAT(convert("in.mp4", "out.mp4").warnings, is_one_warning("metadata_dropped", "Dolby Vision"));
}

TEST_F(Metadata, DroppedHdr10PlusMetadataIsReported) {
  make_with_sei(true, "\xb5\x00\x3c\x00\x01\x04\x01\x40"s + std::string(14, '\x10'));
  EXPECT_THAT(convert("in.ts", "out.mp4").warnings, is_one_warning("metadata_dropped", "HDR10+"));
}

TEST_F(Metadata, ClosedCaptionsStayInH264AndHevc) {
  for (const bool from_hevc : {false, true}) {
    make_with_sei(from_hevc, "\xb5\x00\x31GA94\x03\x41\xff\xfc\x94\x20\xff"s);
    for (const Codec codec : {Codec::h264, Codec::hevc}) {
      EXPECT_THAT(convert("in.ts", "out.mkv", {.codec = codec}).warnings, are_warnings());
      EXPECT_EQ(shell("ffprobe -v error -show_frames out.mkv | grep -c 'Closed Captions'"), "50")
          << from_hevc;
    }
  }
  EXPECT_THAT(convert("in.ts", "out.webm").warnings, is_one_warning("subtitles_dropped", "closed captions"));
  convert("in.ts", "out.m3u8");
  EXPECT_THAT(contents_of(folder / "out.m3u8"),
              AllOf(HasSubstr("INSTREAM-ID=\"CC1\""), HasSubstr("CLOSED-CAPTIONS=\"captions\"")));
  convert("in.ts", "out.mpd");
  EXPECT_THAT(contents_of(folder / "out.mpd"), HasSubstr(R"(cea-608:2015" value="CC1=und")"));
}

TEST_F(Metadata, TheCaptionsOfDroppedFramesMoveToTheNextFrame) {
  make_with_sei(false, "\xb5\x00\x31GA94\x03\x41\xff\xfc\x94\x20\xff"s);
  EXPECT_EQ(convert("in.ts", "out.h264", {.max_frame_rate = 5}).outputs.at(0).frames, 10U);
  // The four frames after the last one that is kept take their captions with them.
  EXPECT_EQ(shell(R"(LC_ALL=C grep -aoP '\xfc\x94\x20' out.h264 | wc -l)"), "46");
}

TEST_F(Metadata, TheTimecodeFollowsATrim) {
  make("in.mov", picture("64x64") + "-timecode 23:59:59:20");
  Job part = job("in.mov", "out.mov");
  part.trim.start = 1s;
  EXPECT_THAT(must(transcode(part)).warnings, are_warnings());
  EXPECT_EQ(streams("out.mov", "index:stream_tags=timecode"), "0,00:00:00:20");
  EXPECT_THAT(convert("in.mov", "out.ts").warnings, is_one_warning("metadata_dropped", "timecode"));
}

TEST_F(Metadata, ATimecodeInTheBitstreamIsKept) {
  const auto kept_of = [&](const std::string& input) {
    EXPECT_THAT(convert(input, "out.mov").warnings, are_warnings());
    return streams("out.mov", "index:stream_tags=timecode");
  };
  make("plain.m2v", picture("64x64"));
  EXPECT_EQ(kept_of("plain.m2v"), "0");
  make("in.m2v", picture("64x64") + "-g 12 -bf 2 -timecode 10:00:00:00");
  EXPECT_EQ(kept_of("in.m2v"), "0,10:00:00:00");
  EXPECT_THAT(convert("in.m2v", "out.ts").warnings, is_one_warning("metadata_dropped", "timecode"));
  // The second GOP is open, so its first two frames cannot be decoded.
  const std::string whole = contents_of(folder / "in.m2v");
  folder.write("late.m2v", whole.substr(whole.find("\0\0\1\xb3"s, 1)));
  EXPECT_EQ(kept_of("late.m2v"), "0,10:00:00:12");

  // One full clock timestamp, in H.264's picture timing message and in HEVC's time code message.
  make_with_sei(false, "\x08\x04\x04\x0c\x20\xaa\xaa\xaa\xc0"s, 1);
  EXPECT_EQ(kept_of("in.ts"), "0,01:02:03:04");
  make_with_sei(true, "\x60\x40\x20\x61\x04\x10", '\x88');
  EXPECT_EQ(kept_of("in.ts"), "0,01:02:03:04");
}

TEST_F(Metadata, HevcInFlvIsRefusedWithTheCodecsName) {
  make("h264.flv", picture("64x64") + "-c:v libx264");
  std::string bytes = contents_of(folder / "h264.flv");
  bytes.replace(bytes.find("\x17\0\0\0\0\1"s), 5, "\x90hvc1");
  folder.write("in.flv", bytes);
  const Error error = error_of(probe(folder / "in.flv"));
  EXPECT_EQ(error.code, "input_unsupported");
  EXPECT_THAT(error.message, AllOf(HasSubstr("HEVC"), HasSubstr("FLV")));
}

class Subtitled : public Metadata {
 protected:
  Subtitled() { folder.write("words.srt", "1\n00:00:00,200 --> 00:00:00,600\nhello\n"); }
};

TEST_F(Subtitled, SubtitlesThatAreOffStayOff) {
  make("in.mkv", picture("64x64") + "-i words.srt -disposition:s 0 -default_mode passthrough");
  for (const char* output : {"out.mp4", "out.mov", "out.mkv", "out.webm"}) {
    convert("in.mkv", output);
    EXPECT_EQ(streams(output, "index:stream_disposition=default", "s"), "1,0") << output;
  }
}

TEST_F(Subtitled, AssKeepsItsFontsAndDrawingsOnlyInMatroska) {
  make("words.ass", "-i words.srt");
  folder.write("words.ass",
               contents_of(folder / "words.ass") +
                   "Dialogue: 0,0:00:01.00,0:00:01.20,Default,,0,0,0,,{\\p1}m 0.1234 0.5678 l 9 9{\\p0}\n"
                   "Dialogue: 0,0:00:01.20,0:00:01.50,Default,,0,0,0,,{\\pos(40.3333,30.6667)}Bakery\n");
  folder.write("font.ttf", std::string(300'000, 'F'));
  make("in.mkv",
       picture("64x64") + "-i words.ass -c:s copy -attach font.ttf -metadata:s:t mimetype=font/ttf");
  EXPECT_THAT(convert("in.mkv", "out.mkv").warnings, are_warnings());
  shell("ffmpeg -v error -dump_attachment:t:0 kept.ttf -i out.mkv -f null - && cmp font.ttf kept.ttf");
  EXPECT_THAT(shell("ffmpeg -v error -i out.mkv -f ass -"),
              AllOf(HasSubstr("m 0.1234"), HasSubstr("Bakery")));

  EXPECT_THAT(convert("in.mkv", "out.mp4").warnings, are_warnings("track_dropped", "subtitles_dropped"));
  EXPECT_THAT(shell("ffmpeg -v error -i out.mp4 -f srt -"),
              AllOf(Not(HasSubstr("m 0")), HasSubstr("Bakery")));
}

TEST_F(Subtitled, GpsTelemetryIsDropped) {
  for (const std::string position :
       {"F/2.8, ISO 100, GPS (8.6146, 47.3769, 19)", "47 07'24.1\"N 8 32'35.5\"E, 47.3769 m",
        "GPS (8,614600, 47,376900, 19) 47.3769", "[iso : 100] [latitude: 47.376900] [longitude: 8.614600]"}) {
    const std::string first = "1\n00:00:00,000 --> 00:00:01,000\n" + position;
    const std::string second = "\n\n2\n00:00:01,000 --> 00:00:02,000\n" + position + "\n";
    folder.write("log.srt", first + second);
    make("-y in.mp4", picture("64x64") +
                          "-i log.srt -i words.srt -map 0 -map 1 -map 2 -c:s mov_text -metadata "
                          "location=+47.3769+008.6146/");
    for (const char* output : {"out.mp4", "out.mkv"}) {
      EXPECT_THAT(convert("in.mp4", output).warnings, is_one_warning("subtitles_dropped", "telemetry"));
      EXPECT_THAT(contents_of(folder / output), AllOf(Not(HasSubstr("47.3769")), HasSubstr("hello")));
    }
  }
}

TEST_F(Metadata, ATracksRoleIsKeptOrReported) {
  for (const std::string role : {"forced", "comment", "hearing_impaired", "visual_impaired"}) {
    make("-y in.mkv",
         picture("64x64") + sine_audio + "-t 0.2 -metadata:s:a language=eng -disposition:a " + role);
    for (const char* output : {"out.mp4", "out.mov", "out.mkv", "out.webm", "out.ts"}) {
      const Report report = convert("in.mkv", output);
      if (ffprobe(output, "-show_streams").find(role + "=1") == std::string::npos) {
        EXPECT_THAT(report.warnings, is_one_warning("metadata_dropped", "audio track 0")) << role << output;
      } else {
        EXPECT_THAT(report.warnings, are_warnings()) << role << output;
      }
    }
  }
}

TEST_F(Subtitled, HlsKeepsTheRolesOfTracks) {
  make("in.mkv", picture("64x64") + sine_audio +
                     "-i words.srt -map 0 -map 1 -map 1 -map 2 -map 2 -default_mode passthrough "
                     "-disposition:a:0 comment -disposition:a:1 0 -disposition:s:0 forced -disposition:s:1 "
                     "hearing_impaired");
  convert("in.mkv", "out.m3u8");
  const auto line_of = [&](const std::string& name) { return shell("grep " + name + ".m3u8 out.m3u8"); };
  EXPECT_THAT(line_of("audio0"), HasSubstr("(commentary)\",DEFAULT=NO,AUTOSELECT=NO"));
  EXPECT_THAT(line_of("audio1"), HasSubstr("DEFAULT=YES"));
  EXPECT_THAT(line_of("subtitles0"), AllOf(HasSubstr("FORCED=YES"), HasSubstr("DEFAULT=NO")));
  EXPECT_THAT(line_of("subtitles1"), HasSubstr("public.accessibility.describes-music-and-sound"));
  EXPECT_THAT(contents_of(folder / "out.m3u8"), HasSubstr("CLOSED-CAPTIONS=NONE"));
}

}  // namespace
}  // namespace tidepool::test
