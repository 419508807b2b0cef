// Jobs with several outputs, and HLS.
#include <regex>

#include "tests/pipeline/clips.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// The first group of each match.
std::vector<std::string> found(const std::string& text, const std::string& pattern) {
  const std::regex expression{pattern};
  return {std::sregex_token_iterator{text.begin(), text.end(), expression, 1}, {}};
}

class Ladder : public Clips {
 protected:
  Ladder() {
    // The clip has a scene change, which must not move a keyframe.
    make("in.mp4",
         "-f lavfi -i \"testsrc2=duration=5:size=320x240,negate=enable='gt(t,1.3)'\" -f lavfi -i "
         "sine=duration=5 -preset ultrafast -metadata:s:a language=swe");
  }

  [[nodiscard]] Job ladder(const std::vector<std::uint32_t>& heights, const VideoSettings& video = {}) const {
    Job made = job("in.mp4", "hls/the show.m3u8", video);
    for (const std::uint32_t height : heights) {
      made.outputs[0].renditions.push_back({.height = height});
    }
    made.outputs[0].segment_length = 2s;
    return made;
  }

  [[nodiscard]] std::string master() const { return contents_of(folder / "hls/the show.m3u8"); }
  [[nodiscard]] std::string media(const std::string& name) const {
    return "hls/the_show-" + found(master(), "the_show-([0-9a-f]{8})/").at(0) + "/" + name;
  }

  [[nodiscard]] std::string keyframes(const std::string& name) const {
    return shell("ffprobe -v error -of csv=p=0 -show_entries packet=flags " + media(name + ".m3u8") +
                 " | grep . | grep -n K | cut -d: -f1 | xargs");
  }

  [[nodiscard]] double peak_bits(const std::string& name) const {
    const std::string playlist = contents_of(folder / media(name + ".m3u8"));
    const auto lengths = found(playlist, "#EXTINF:([0-9.]+),");
    const auto files = found(playlist, "\n([^#\n]+)");
    double peak = 0;
    for (std::size_t i = 0; i < files.size(); ++i) {
      peak = std::max(peak, 8 * static_cast<double>(std::filesystem::file_size(folder / media(files[i]))) /
                                std::stod(lengths.at(i)));
    }
    return peak;
  }
};

TEST_F(Ladder, HasAlignedKeyframesAndAccuratePlaylistAttributes) {
  const Report report = must(transcode(ladder({240, 120, 60}, {.speed = Speed::veryfast})));
  EXPECT_THAT(report.warnings, are_warnings());
  EXPECT_EQ(report.outputs.at(0).frames, 125);
  EXPECT_EQ(std::to_string(report.outputs.at(0).size.count()),
            shell("find hls -type f -exec cat {} + | wc -c"));
  EXPECT_THAT(found(master(), "RESOLUTION=([0-9x]+)"), ElementsAre("320x240", "160x120", "80x60"));
  EXPECT_THAT(master(), AllOf(HasSubstr("LANGUAGE=\"sv\""), HasSubstr("CHANNELS=\"1\"")));
  for (std::size_t i = 0; i < 3; ++i) {
    const std::string name = "video" + std::to_string(i);
    EXPECT_EQ(keyframes(name), "1 51 101");
    EXPECT_THAT(found(contents_of(folder / media(name + ".m3u8")), "#EXTINF:([0-9.]+),"),
                ElementsAre("2.000000", "2.000000", "1.000000"));
    EXPECT_NEAR(std::stod(found(master(), ":BANDWIDTH=([0-9]+)").at(i)),
                peak_bits(name) + peak_bits("audio0"), 2);
    const std::string level = shell("printf %02x " + streams(media(name + ".m3u8"), "level"));
    EXPECT_EQ(found(master(), "CODECS=\"([^\"]+)").at(i), "avc1.6400" + level + ",mp4a.40.2");
  }
  EXPECT_EQ(shell("ffprobe -v error -count_frames -of csv -select_streams v -show_entries "
                  "program=:stream=height,nb_read_frames hls/*.m3u8 | grep ^stream | xargs"),
            "stream,240,125 stream,120,125 stream,60,125");
  EXPECT_GT(psnr(media("video1.m3u8"), "in.mp4", "scale=160:120"), 30);
  // A segment can be decoded with only the initialisation segment.
  shell("cat " + media("video2-init.mp4") + " " + media("video2-00002.m4s") + " > part.mp4");
  EXPECT_EQ(times("part.mp4").size(), 50);
}

TEST_F(Ladder, SupportsEachCodec) {
  for (const auto& [codec, name] : {std::pair{Codec::hevc, "hvc1\\.1\\.6\\.L[0-9]+\\.90"},
                                    {Codec::av1, "av01\\.0\\.0[0-9]M\\.08"},
                                    {Codec::vp9, "vp09\\.00\\.[12][01]\\.08"}}) {
    Job job = ladder({120, 96}, {.codec = codec});
    job.outputs[0].overwrite = true;
    must(transcode(job));
    EXPECT_THAT(found(master(), "CODECS=\"([^\",]+)"), testing::Each(testing::MatchesRegex(name)));
    EXPECT_EQ(keyframes("video0"), "1 51 101") << name;
    EXPECT_EQ(keyframes("video1"), "1 51 101") << name;
  }
}

TEST_F(Ladder, NeverScalesUp) {
  EXPECT_THAT(must(transcode(ladder({1080, 240, 120}))).warnings, are_warnings("rendition_dropped"));
  EXPECT_THAT(found(master(), "RESOLUTION=([0-9x]+)"), ElementsAre("320x240", "160x120"));
  EXPECT_THAT(must(plan_job(ladder({120}, {.height = 60}))).warnings, are_warnings("size_unused"));
  const auto made = must(plan_job(ladder({1080, 720}))).effective.outputs.at(0).renditions;
  EXPECT_THAT(made, ElementsAre(testing::Field(&VideoSettings::height, 240)));
}

TEST_F(Ladder, KeepsSegmentsShortAtALowFrameRate) {
  make("-y in.mp4",
       "-f lavfi -i testsrc2=duration=20:size=160x120:rate=50 -vf \"select='lt(t,8)+not(mod(n,25))'\" "
       "-fps_mode vfr -preset ultrafast -bf 0");
  must(transcode(ladder({120, 60}, {.b_frames = 3})));
  EXPECT_THAT(contents_of(folder / media("video1.m3u8")), HasSubstr("#EXT-X-TARGETDURATION:4\n"));
  std::vector<double> shown = times(media("video1.m3u8"));
  std::ranges::transform(shown, shown.begin(), [first = shown.at(0)](double time) { return time - first; });
  EXPECT_THAT(shown, testing::Pointwise(testing::DoubleNear(0.001), times("in.mp4")));
}

TEST_F(Ladder, SupportsSubtitlesAndAudioWithoutVideo) {
  folder.write("words.srt", "1\n00:00:01,000 --> 00:00:02,000\nhello\n");
  make("in.mkv", "-i in.mp4 -i words.srt -vn -c:a copy");
  Job job = ladder({});
  job.input = folder / "in.mkv";
  must(transcode(job));
  EXPECT_THAT(master(), AllOf(HasSubstr("CODECS=\"mp4a.40.2\""), HasSubstr("TYPE=SUBTITLES")));
  EXPECT_THAT(
      contents_of(folder / media("subtitles0.vtt")),
      testing::ContainsRegex(
          "^WEBVTT\nX-TIMESTAMP-MAP=LOCAL:00:00:00.000,MPEGTS:[0-9]+\n\n00:01.0.. --> 00:02.0..\nhello"));
  EXPECT_NEAR(times(media("audio0.m3u8"), "a").back(), 5, 0.1);
}

TEST_F(Ladder, PadsAudioToTheVideosLengthAndSharesItsTargetDuration) {
  make("brief.mkv", "-i in.mp4 -itsoffset 2 -f lavfi -i sine=duration=1 -map 0:v -map 1 -c:v copy");
  Job job = ladder({60}, {.keyframe_interval = 75});
  job.input = folder / "brief.mkv";
  must(transcode(job));
  EXPECT_THAT(times(media("audio0.m3u8"), "a"),
              testing::SizeIs(testing::AllOf(testing::Ge(215), testing::Le(218))));
  EXPECT_THAT(contents_of(folder / media("audio0.m3u8")), HasSubstr("TARGETDURATION:3"));
}

TEST_F(Ladder, TitlesAndLanguagesCannotInjectPlaylistSyntax) {
  folder.write("title", "a\",URI=\"b\r\n#EXT-X-KEY:{$c}\u2028é\x7f\\");
  make("odd.mkv",
       "-i in.mp4 -map 0 -map 0:a -c copy -metadata:s:a:0 title=\"$(cat title)\" -metadata:s:a:0 "
       "language='e\",n' -metadata:s:a:1 title=" +
           std::string(70'000, 'x'));
  Job job = ladder({60});
  job.input = folder / "odd.mkv";
  must(transcode(job));
  EXPECT_THAT(found(master(), "NAME=(.*),CHANNELS"),
              ElementsAre(R"("a ,URI= b  # EXT-X-KEY:{ $c} é  ",DEFAULT=YES,AUTOSELECT=YES)",
                          testing::MatchesRegex(R"("x{200}",DEFAULT=NO,AUTOSELECT=YES,LANGUAGE="sv")")));
  EXPECT_EQ(shell("ffprobe -v error -of csv=p=0 -show_entries format=nb_streams hls/*.m3u8"), "3");
}

TEST_F(Ladder, IsReplacedWholeAndOnlyWhenAsked) {
  Job job = ladder({120, 60});
  must(transcode(job));
  const std::string first = media("");
  EXPECT_EQ(error_of(transcode(job)).code, "output_exists");
  job.outputs[0].overwrite = true;
  must(transcode(job));
  EXPECT_NE(media(""), first);
  EXPECT_EQ(shell("ls -A hls | wc -l"), "3");
}

TEST_F(Ladder, SeveralOutputsShareOneDecodeAndFitTheirFloor) {
  Job several = ladder({120, 60}, {.lookahead = 20});
  several.outputs.push_back({folder / "big.mp4", {.speed = Speed::ultrafast}});
  several.outputs.push_back({folder / "small.webm", {.height = 60, .speed = Speed::ultrafast}});
  several.outputs.push_back({folder / "audio.m4a"});
  const JobPlan plan = must(plan_job(several));
  EXPECT_THAT(plan.memory.terms, testing::Contains(AllOf(testing::Field(&Term::stage, "leandec"),
                                                         testing::Field(&Term::reason, reason::codec)))
                                     .Times(1));
  const Report report =
      must(run_job(plan, {.budget = Budget{Limits{plan.memory.floor()[Domain::host()], {}}}}));
  EXPECT_THAT(report.warnings, are_warnings("track_dropped"));
  EXPECT_EQ(report.outputs.size(), 4);
  EXPECT_EQ(streams("big.mp4", "height,nb_read_packets"), "240,125");
  EXPECT_EQ(streams("small.webm", "height,nb_read_packets"), "60,125");
  EXPECT_EQ(streams("audio.m4a", "codec_type", "u"), "audio");
}

TEST_F(Ladder, AllOutputsArePublishedOrNone) {
  Job several = ladder({60});
  several.outputs[0].path = folder / "first.m3u8";
  several.outputs.push_back({folder / "second.mp4", {.speed = Speed::ultrafast}});
  several.outputs.push_back({folder / "third.mp4", {.speed = Speed::ultrafast}});
  const Error error = error_of(
      transcode(several, {.on_progress = [&](const Progress&) { folder.write("third.mp4", "precious"); }}));
  EXPECT_EQ(error.field, "/outputs/2/path");
  EXPECT_EQ(listing(), "in.mp4 third.mp4");
}

TEST_F(Ladder, FitLowersEveryRendition) {
  const Limits limits{
      must(plan_job(ladder({480, 240, 120}, {.lookahead = 10, .threads = 1}))).memory.floor()[Domain::host()],
      {}};
  Job job = ladder({480, 240, 120}, {.lookahead = 40, .threads = 1});
  job.fit = true;
  EXPECT_THAT(fit_plan(must(plan_job(job)), limits).effective.adjustments,
              ElementsAre(Adjustment{"lookahead", 40, 10, 0, 1}, Adjustment{"lookahead", 40, 10, 0, 2}));
}

TEST_F(Ladder, RefusalsNameTheRenditionOrTheOutput) {
  const auto field_of = [&](const std::function<void(Job&)>& change) {
    Job job = ladder({120, 60});
    change(job);
    return error_of(plan_job(job)).field;
  };
  EXPECT_EQ(field_of([](Job& job) { job.outputs[0].renditions[1].height = 61; }),
            "/outputs/0/renditions/1/height");
  EXPECT_EQ(field_of([](Job& job) { job.outputs[0].renditions[1].keyframe_interval = 9; }),
            "/outputs/0/renditions/1/keyframe_interval");
  EXPECT_EQ(field_of([](Job& job) { job.outputs[0].video.lookahead = 900; }), "/outputs/0/video/lookahead");
  EXPECT_EQ(field_of([](Job& job) { job.outputs[0].path.replace_extension(".mp4"); }),
            "/outputs/0/renditions");
  EXPECT_EQ(field_of([](Job& job) { job.outputs[0].segment_length = 0s; }), "/outputs/0/segment_seconds");
  EXPECT_EQ(field_of([](Job& job) { job.outputs.push_back(job.outputs[0]); }), "/outputs/1/path");
  EXPECT_EQ(field_of([](Job& job) { job.outputs.push_back({"b.mp4", {.async_depth = 2}}); }),
            "/outputs/1/video/async_depth");
}

}  // namespace
}  // namespace tidepool::test
