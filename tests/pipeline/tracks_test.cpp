#include "tests/pipeline/clips.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class Tracks : public Clips {
 protected:
  void make_three_languages() const {
    make("in.mkv",
         picture("64x48") + sine_audio +
             "-map 0 -map 1 -map 1 -map 1 -c:a:0 ac3 -ac:a:0 6 -c:a:1 pcm_s16le -ar:a:1 192000 -c:a:2 aac "
             "-ac:a:2 2 "
             "-metadata:s:a:0 language=eng -metadata:s:a:1 language=fra -metadata:s:a:2 language=jpn");
  }

  [[nodiscard]] Job with_audio(const std::string& output, const AudioSettings& audio) const {
    Job made = job("in.mkv", output);
    made.outputs[0].audio = audio;
    return made;
  }

  [[nodiscard]] std::string cues(const std::string& file) const {
    return shell("ffmpeg -v error -i " + file +
                 " -map 0:s:0 -f srt - | tr -d '\\r' | sed 's/<[^>]*>//g; s/00:00:0//g' | xargs");
  }
};

TEST_F(Tracks, EveryAudioTrackKeepsItsChannelsAndLanguage) {
  make_three_languages();
  must(transcode(job("in.mkv", "out.mp4")));
  must(transcode(job("in.mkv", "out.webm")));
  EXPECT_EQ(streams("out.mp4", "codec_name,sample_rate,channel_layout:stream_tags=language", "a"),
            "aac,44100,5.1,eng aac,96000,mono,fra aac,44100,stereo,jpn");
  EXPECT_EQ(streams("out.webm", "codec_name,channels:stream_tags=language", "a"),
            "opus,6,eng opus,1,fra opus,2,jpn");
}

TEST_F(Tracks, AJobCanPickCopyMixDownOrDropAudio) {
  make_three_languages();
  must(transcode(with_audio("picked.mp4", {.tracks = {{2, 0}}})));
  EXPECT_EQ(streams("picked.mp4", "channels:stream_tags=language", "a"), "2,jpn 6,eng");
  must(transcode(with_audio("mixed.mp4", {.channels = 2, .bitrate_kbps = 96})));
  EXPECT_EQ(streams("mixed.mp4", "channels", "a"), "2 1 2");
  EXPECT_THAT(must(transcode(with_audio("silent.mp4", {.codec = AudioCodec::none}))).warnings,
              are_warnings());
  EXPECT_EQ(streams("silent.mp4", "channels", "a"), "");

  must(transcode(with_audio("copied.mkv", {.codec = AudioCodec::copy})));
  const auto bytes_of = [&](const std::string& name) {
    return shell("ffmpeg -v error -i " + name + " -map 0:a -c copy -f streamhash -");
  };
  EXPECT_EQ(bytes_of("copied.mkv"), bytes_of("in.mkv"));
  // Each of these frames AAC in its own way.
  std::string from = "in.mkv";
  for (const std::string name : {"a.ts", "b.mkv", "c.ts", "d.mp4", "e.ts", "f.m3u8"}) {
    Job copy = with_audio(name, {.codec = AudioCodec::copy, .tracks = {{from == "in.mkv" ? 2U : 0U}}});
    copy.input = folder / std::exchange(from, name);
    must(transcode(copy));
    EXPECT_NEAR(times(name, "a").size(), 2 * 44100 / 1024.0 + 1, 1.5) << name;
  }
}

TEST_F(Tracks, AudioThatCannotBeHonouredIsRefused) {
  make_three_languages();
  const std::vector<std::tuple<std::string, AudioSettings, std::string>> cases{
      {"out.mp4", {.tracks = {{3}}}, "tracks"},
      {"out.mp4", {.tracks = {{1, 1}}}, "tracks"},
      {"out.mp4", {.codec = AudioCodec::copy}, "codec"},
      {"out.webm", {.codec = AudioCodec::aac}, "codec"},
      {"out.mkv", {.codec = AudioCodec::copy, .channels = 2}, "channels"},
      {"out.mkv", {.bitrate_kbps = 2000}, "bitrate_kbps"}};
  for (const auto& [name, audio, field] : cases) {
    EXPECT_EQ(error_of(plan_job(with_audio(name, audio))).field, "/outputs/0/audio/" + field);
  }
}

TEST_F(Tracks, AudioContinuesAfterAFormatChange) {
  make("a.aac", std::string{sine_audio} + "-ac 2 -ar 48000");
  make("b.aac", std::string{sine_audio} + "-ac 6 -ar 48000");
  shell("cat a.aac b.aac > in.aac");
  must(transcode(job("in.aac", "out.m4a")));
  EXPECT_EQ(streams("out.m4a", "channels", "a"), "2");
  EXPECT_NEAR(std::stod(streams("out.m4a", "duration", "a")), 4, 0.1);
}

TEST_F(Tracks, ABroadcastsOtherProgramsAreDroppedWithAWarning) {
  make("a.ts", picture("64x64") + sine_audio + "-c:a mp2");
  make("b.ts", picture("64x64") + sine_audio + "-c:a ac3 -tables_version 1");
  make("two.ts", "-i a.ts -itsoffset 300 -i b.ts -map 0:a -map 1 -c copy -program st=0 -program st=1:st=2");
  EXPECT_THAT(must(transcode(job("two.ts", "two.mp4"))).warnings, are_warnings("track_dropped"));
  EXPECT_NEAR(times("two.mp4").back(), 2, 0.1);
  EXPECT_NEAR(std::stod(streams("two.mp4", "duration", "a")), 2, 0.1);
}

TEST_F(Tracks, ChannelsWithoutNamesCanBeMixedDown) {
  make("in.mkv", "-f lavfi -i 'aevalsrc=0|0|0|0|0|0|0|0|0|sin(4000*t):d=0.5' -c:a pcm_s16le");
  EXPECT_EQ(error_of(plan_job(with_audio("out.m4a", {}))).field, "/outputs/0/audio/channels");
  must(transcode(with_audio("out.m4a", {.channels = 2})));
  EXPECT_THAT(shell("ffmpeg -i out.m4a -af volumedetect -f null - 2>&1"), HasSubstr("mean_volume: -20."));
}

TEST_F(Tracks, PacketsSpilledToDiskBehindALaggingTrackStayIntactAndInOrder) {
  make("in.mkv",
       "-f lavfi -i testsrc=duration=20:rate=1/2:size=64x64 -f lavfi -i anoisesrc=duration=20:r=192000 -ac 2 "
       "-c:a pcm_s16le -pix_fmt yuv420p");
  Job slides = with_audio("out.mkv", {.codec = AudioCodec::copy});
  slides.outputs[0].video.lookahead = 20;
  EXPECT_GT(must(transcode(slides)).outputs.at(0).size, mib(14));
  EXPECT_EQ(shell("ffmpeg -v error -i out.mkv -vn -c copy -f md5 -"),
            shell("ffmpeg -v error -i in.mkv -vn -c copy -f md5 -"));
  shell("ffprobe -v error -show_entries packet=pts_time -of default=nw=1:nk=1 out.mkv | sort -c -n");
  EXPECT_EQ(listing(), "in.mkv out.mkv");
}

TEST_F(Tracks, TextSubtitlesGoWhereverTheContainerCanHoldThem) {
  folder.write("words.srt",
               "1\n00:00:00,200 --> 00:00:00,600\nhello\n\n2\n00:00:01,000 --> 00:00:01,800\nwörld\n");
  make("in.mkv", picture("64x48") + "-i words.srt -metadata:s:s language=spa");
  const std::string all = "1 0,200 --> 0,600 hello 2 1,000 --> 1,800 wörld";
  std::string from = "in.mkv";
  for (const std::string name : {"a.mkv", "b.mp4", "c.mkv", "d.webm", "e.mov"}) {
    EXPECT_THAT(must(transcode(job(std::exchange(from, name), name))).warnings, are_warnings()) << name;
    EXPECT_EQ(cues(name), all) << name;
    EXPECT_EQ(streams(name, "index:stream_tags=language", "s"), "1,spa") << name;
  }
  EXPECT_THAT(must(transcode(job("in.mkv", "out.ts"))).warnings, are_warnings("subtitles_dropped"));

  Job part = job("in.mkv", "part.mp4");
  part.trim = {400ms, 1200ms};
  part.outputs.push_back({.path = folder / "none.mkv", .subtitles = false});
  must(transcode(part));
  EXPECT_EQ(cues("part.mp4"), "1 0,000 --> 0,200 hello 2 0,600 --> 0,800 wörld");
  EXPECT_EQ(streams("none.mkv", "index", "s"), "");

  folder.write("words.srt", "1\n00:00:01,000 --> 00:00:09,000\nstill here\n");
  make("long.mkv",
       "-f lavfi -i testsrc=duration=6:size=64x64 -f lavfi -i sine=duration=3 -i words.srt -g 10");
  Job late = job("long.mkv", "late.mkv");
  late.trim.start = 5s;
  must(transcode(late));
  EXPECT_THAT(cues("late.mkv"), HasSubstr("still here"));
  late.outputs[0].path = folder / "nothing.m4a";
  EXPECT_EQ(error_of(transcode(late)).code, "invalid_job");
}

TEST_F(Tracks, CuesThatOverlapOrHoldMarkupKeepTheirTimesAndText) {
  folder.write("words.srt",
               "1\n00:00:00,200 --> 00:00:01,000\na & b\n\n2\n00:00:00,600 --> "
               "00:00:01,400\nc\n\n3\n00:00:01,500 --> 00:00:01,800\nd\n");
  make("in.mkv", picture("64x48") + "-i words.srt");
  must(transcode(job("in.mkv", "out.mp4")));
  EXPECT_EQ(cues("out.mp4"),
            "1 0,200 --> 0,600 a & b 2 0,600 --> 1,000 a & b c 3 1,000 --> 1,400 c 4 1,500 --> 1,800 d");
  must(transcode(job("in.mkv", "out.webm")));
  EXPECT_THAT(contents_of(folder / "out.webm"), HasSubstr("a &amp; b"));
}

TEST_F(Tracks, ChainedOggMayChangeItsRate) {
  make("a.ogg", std::string{sine_audio} + "-ar 48000");
  make("b.ogg", std::string{sine_audio} + "-ar 22050");
  shell("cat a.ogg b.ogg > ab.ogg && cat b.ogg a.ogg > ba.ogg");
  if (shell("ffmpeg -nostdin -i ab.ogg -f null - 2>&1; true").find("Sample rate change is not supported") !=
      std::string::npos) {
    EXPECT_EQ(error_of(transcode(job("ab.ogg", "ab.m4a"))).code, "input_corrupt");
    GTEST_SKIP() << "this FFmpeg cannot read such a chain";
  }
  for (const std::string name : {"ab", "ba"}) {
    must(transcode(job(name + ".ogg", name + ".m4a")));
    EXPECT_NEAR(std::stod(streams(name + ".m4a", "duration", "a")), 4, 0.1) << name;
  }
}

TEST_F(Tracks, CoverArtAndStillPicturesAreNotTheVideo) {
  make("cover.jpg", picture("640x480") + "-frames:v 1");
  make("song.mp3", std::string{sine_audio} + "-i cover.jpg -map 0 -map 1 -c:v copy");
  EXPECT_THAT(must(transcode(job("song.mp3", "song.mp4"))).warnings,
              testing::Contains(testing::Field(&Warning::message, HasSubstr("cover art"))));
  EXPECT_EQ(streams("song.mp4", "width"), "");
  EXPECT_NEAR(std::stod(streams("song.mp4", "duration", "a")), 2, 0.01);
  for (const std::string name : {"in.mp4", "in.mkv"}) {
    make(name, "-i cover.jpg" + picture() + "-map 0 -map 1 -preset ultrafast");
    EXPECT_THAT(must(transcode(job(name, name + ".mp4"))).warnings, are_warnings("track_dropped"));
    EXPECT_EQ(streams(name + ".mp4", "width,nb_read_packets"), "320,50");
  }
}

TEST_F(Tracks, ATrackThatIsDeclaredAndNeverArrivesIsLeftOutWithAWarning) {
  make("whole.mp4", picture() + sine_audio);
  for (const std::string extension : {".ts", ".mkv"}) {
    make("mute" + extension, "-i whole.mp4 -c copy -bsf:a noise=drop=1");
    EXPECT_THAT(must(transcode(job("mute" + extension, "mute" + extension + ".mp4"))).warnings,
                are_warnings("track_dropped"));
    EXPECT_EQ(streams("mute" + extension + ".mp4", "codec_type", "u"), "video");
    make("blind" + extension, "-i whole.mp4 -c copy -bsf:v noise=drop=1");
    must(transcode(job("blind" + extension, "blind" + extension + ".mp4")));
    EXPECT_EQ(streams("blind" + extension + ".mp4", "codec_type", "u"), "audio");
  }
}

TEST_F(Tracks, AudioOrVideoMayEndLongBeforeTheOther) {
  make("short_audio.mkv",
       "-f lavfi -i testsrc=duration=14:size=64x48" + std::string{sine_audio} + "-pix_fmt yuv420p");
  EXPECT_EQ(must(transcode(job("short_audio.mkv", "a.mp4", {.lookahead = 250}))).outputs.at(0).frames, 350);
  EXPECT_NEAR(std::stod(streams("a.mp4", "duration", "a")), 2, 0.05);
  make("short_video.mp4", picture("64x48") + "-f lavfi -i sine=duration=70:r=8000");
  EXPECT_EQ(must(transcode(job("short_video.mp4", "b.mkv", {.lookahead = 60}))).outputs.at(0).frames, 50);
  EXPECT_NEAR(times("b.mkv", "a").back(), 70, 0.3);
}

}  // namespace
}  // namespace tidepool::test
