// DASH, and the segments that it shares with HLS.
#include <regex>

#include "tests/pipeline/clips.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class Dash : public Clips {
 protected:
  Dash() {
    make("in.mp4",
         "-f lavfi -i testsrc2=duration=3:size=160x120:rate=30000/1001 -f lavfi -i sine=duration=3 -preset "
         "ultrafast");
  }

  /// Each path gets the same ladder, which has B-frames.
  [[nodiscard]] Job ladders(const std::vector<std::string>& paths,
                            const std::string& input = "in.mp4") const {
    Job made = job(input, "", {.lookahead = 8, .b_frames = 2, .threads = 1});
    Output output = made.outputs.front();
    output.renditions = {{.height = 120}, {.height = 60}};
    output.segment_length = 1s;
    made.outputs.clear();
    for (const std::string& path : paths) {
      output.path = folder / path;
      made.outputs.push_back(output);
    }
    return made;
  }

  /// The height and the frames of both renditions. FFmpeg ends an MPD with the first of its streams to end,
  /// so each is read alone.
  [[nodiscard]] std::string frames_in(const std::string& mpd) const {
    return streams("$PWD/" + mpd, "height,nb_read_packets", "v:0") + ' ' +
           streams("$PWD/" + mpd, "height,nb_read_packets", "v:1");
  }

  /// The first group of each match in a file.
  [[nodiscard]] std::vector<std::string> matches(const std::string& file, const std::string& pattern) const {
    const std::string text = contents_of(folder / file);
    const std::regex expression{pattern};
    return {std::sregex_token_iterator{text.begin(), text.end(), expression, 1}, {}};
  }

  /// What an XML parser finds in a.mpd. `body` is Python, which has `mpd` and `sets`.
  [[nodiscard]] std::string parsed(const std::string& body) const {
    folder.write("read.py", R"(import os, re, subprocess, xml.etree.ElementTree as tree
mpd = tree.fromstring(re.sub(' xmlns="[^"]*"', '', open('a.mpd', encoding='utf-8').read()).encode())
sets = mpd.findall('Period/AdaptationSet')
)" + body);
    return shell("PYTHONUTF8=1 python3 read.py");
  }

  /// For each representation: how many segments it has, and when its first is shown. It fails unless the
  /// timeline has the times that are in the segments, and the bandwidth is that of the heaviest.
  [[nodiscard]] std::string checked_timelines() const {
    return parsed(R"(
for one in mpd.iterfind('.//Representation[SegmentTemplate]'):
    template = one.find('SegmentTemplate')
    scale, first = int(template.get('timescale')), int(template.find('.//S').get('t'))
    lengths = [int(s.get('d')) for s in template.iter('S') for _ in range(1 + int(s.get('r', 0)))]
    names = [template.get('media').replace('$Number%05d$', f'{n + 1:05}') for n in range(len(lengths) + 1)]
    assert not os.path.exists(names.pop())
    for n, name in enumerate(names):
        shown = subprocess.check_output(['ffprobe', '-v', 'error', '-of', 'default=nw=1', '-ignore_editlist', '1', '-show_entries',
            'packet=pts:stream=time_base', f'concat:{template.get("initialization")}|{name}'], text=True)
        assert f'time_base=1/{scale}\n' in shown, shown
        assert min(map(int, re.findall(r'pts=(\d+)', shown))) == first + sum(lengths[:n]), (name, shown)
    peak = max(8 * os.path.getsize(name) * scale / d for name, d in zip(names, lengths) if d > scale / 2)
    assert 0.999 < int(one.get('bandwidth')) / peak < 1.2, (one.attrib, peak)
    print(one.get('id'), len(names), round(1000 * (first - int(template.get('presentationTimeOffset'))) / scale), end='; ')
)");
  }
};

TEST_F(Dash, HasExactTimelinesAndStartsAfterTheBFrameDelayAndThePriming) {
  const Report report = must(transcode(ladders({"a.mpd"})));
  EXPECT_THAT(report.warnings, are_warnings());
  EXPECT_EQ(report.outputs.at(0).frames, 90);
  EXPECT_EQ(report.outputs.at(0).folder, folder / shell("ls -d a-*"));
  EXPECT_EQ(std::to_string(report.outputs.at(0).size.count()), shell("cat a.mpd a-*/* | wc -c"));
  EXPECT_EQ(shell("find . -name '*.m3u8'"), "");
  // The priming is 1024 samples at 44.1 kHz, and the period starts at a whole millisecond.
  EXPECT_THAT(checked_timelines(),
              testing::MatchesRegex("video0 3 [01]; video1 3 [01]; audio0 [34] -2[23]; "));
  EXPECT_THAT(
      matches("a.mpd", R"re(codecs="([^"]+))re"),
      ElementsAre(testing::MatchesRegex("avc1\\.[0-9a-f]{6}"), testing::StartsWith("avc1."), "mp4a.40.2"));
  EXPECT_NEAR(std::stod(matches("a.mpd", R"(mediaPresentationDuration="PT([0-9.]+))").at(0)), 3, 0.04);
  EXPECT_THAT(contents_of(folder / "a.mpd"),
              AllOf(HasSubstr("isoff-live"), HasSubstr(R"(frameRate="30000/1001")")));
  EXPECT_EQ(frames_in("a.mpd"), "120,90 60,90");
}

TEST_F(Dash, KeepsTheSourcesSyncAfterATrim) {
  make("flash.mp4", flash_and_beep(4, 2.4) + "-preset ultrafast");
  Job trimmed = job("flash.mp4", "a.mpd", {.b_frames = 3});
  trimmed.trim.start = 1s;
  must(transcode(trimmed));
  EXPECT_EQ(checked_timelines(), "video0 1 0; audio0 1 -21; ");
  EXPECT_NEAR(flash_and_lag("$PWD/a.mpd").second, 0, 0.005);
}

TEST_F(Dash, DescribesLanguagesRolesAndSubtitles) {
  folder.write("words.srt", "1\n00:00:01,000 --> 00:00:02,000\nhello\n");
  make("in.mkv",
       "-i in.mp4 -i words.srt -map 0:v -map 0:a -map 0:a -map 1 -map 1 -c:v copy -c:a pcm_s16le "
       "-metadata:s:a:0 language=swe "
       "-disposition:a:0 comment -metadata:s:a:0 title='<é> & \"b\" -->' -metadata:s:a:1 language=deu "
       "-disposition:a:1 0 "
       "-metadata:s:s:0 language=eng -disposition:s:0 hearing_impaired -disposition:s:1 forced");
  must(transcode(ladders({"a.mpd", "a.m3u8"}, "in.mkv")));
  EXPECT_EQ(parsed(R"(
for one in sets:
    print(one.get('contentType'), one.get('lang'), *[role.get('value') for role in one.iter('Role')], one.findtext('Label'))
print(open(sets[3].findtext('.//BaseURL')).read().strip().split('\n\n')[1])
)"),
            "video None main None\naudio sv alternate commentary <é> & \"b\" -->\naudio de main None\n"
            "text en caption None\ntext None forced-subtitle None\n00:00:01.001 --> 00:00:02.001\nhello");
}

TEST_F(Dash, PutsEachCodecInASetOfItsOwnAndSignalsHdr) {
  make("hdr.mp4", picture("160x120") + hdr10 + "-t 0.4 -pix_fmt yuv420p10le -preset ultrafast");
  Job mixed = job("hdr.mp4", "a.mpd");
  mixed.outputs[0].renditions = {
      {.codec = Codec::hevc}, {.codec = Codec::vp9}, {.codec = Codec::hevc, .height = 96}};
  must(transcode(mixed));
  EXPECT_EQ(parsed(R"(
for one in sets:
    print(*[r.get('codecs')[:7] for r in one.iter('Representation')], *[p.get('value') for p in one.iter('SupplementalProperty')])
)"),
            "hvc1.2. hvc1.2. 9 16 9\nvp09.02 9 16 9");
}

TEST_F(Dash, RenditionsOfDifferentFrameRatesNeedNotAlign) {
  Job mixed = ladders({"a.mpd", "a.m3u8"});
  for (Output& output : mixed.outputs) {
    output.renditions[1].max_frame_rate = 12.5;
  }
  must(transcode(mixed));
  EXPECT_THAT(checked_timelines(), testing::StartsWith("video0 3 "));
  EXPECT_THAT(matches("a.mpd", R"(segmentAlignment="(\w+))"), ElementsAre("false", "true"));
  EXPECT_THAT(matches("a.mpd", R"(frameRate="([0-9/]+))"), ElementsAre("30000/1001", "25/2"));
  EXPECT_THAT(matches("a.m3u8", "FRAME-RATE=([0-9.]+)"), ElementsAre("29.970", "12.500"));
}

TEST_F(Dash, ACopiedRenditionKeepsItsOwnKeyframes) {
  for (const bool open_gop : {false, true}) {
    SCOPED_TRACE(open_gop);
    make("-y gops.mp4",
         std::string{
             "-i in.mp4 -preset superfast -x264-params scenecut=0:b-adapt=0:bframes=3:keyint=22:open-gop="} +
             (open_gop ? "1" : "0"));
    Job mixed = ladders({"a.mpd", "a.m3u8"}, "gops.mp4");
    for (Output& output : mixed.outputs) {
      output.renditions[0] = {.codec = Codec::copy};
      output.overwrite = true;
    }
    must(transcode(mixed));
    EXPECT_THAT(checked_timelines(), testing::ContainsRegex("video0 3 [01]; video1 3 [01];"));
    EXPECT_THAT(matches("a.mpd", R"(video/mp4" segmentAlignment="(\w+))"), ElementsAre("false"));
    EXPECT_EQ(matches("a.mpd", R"(startWithSAP="(\d))").at(0), open_gop ? "3" : "1");
    EXPECT_EQ(matches("a.m3u8", "(INDEPENDENT-SEGMENTS)").empty(), open_gop);
    EXPECT_THAT(matches("a.mpd", R"re(codecs="(avc1.{3}))re"), testing::Contains("avc1.64"));
    EXPECT_THAT(frames_in("a.mpd"), AllOf(HasSubstr("120,90"), HasSubstr("60,90")));
  }
}

TEST_F(Dash, SharesTheSegmentsOfAPlaylistWithTheSameSettings) {
  const Bytes alone = must(plan_job(ladders({"a.m3u8"}))).memory.floor()[Domain::host()];
  for (const std::uint32_t mpd : {0U, 1U}) {
    shell("rm -rf hls dash");
    const JobPlan plan = must(
        plan_job(mpd == 0 ? ladders({"dash/a.mpd", "hls/b.m3u8"}) : ladders({"hls/b.m3u8", "dash/a.mpd"})));
    EXPECT_EQ(plan.memory.floor()[Domain::host()], alone);
    const EffectiveOutput& effective = plan.effective.outputs.at(mpd);
    EXPECT_EQ(effective.segments_of, 1 - mpd);
    EXPECT_FALSE(plan.effective.outputs.at(1 - mpd).segments_of);
    EXPECT_EQ(effective.renditions.size(), 2);
    EXPECT_EQ(effective.audio.size(), 1);
    const Report report = must(run_job(plan));
    for (const Report::File& file : report.outputs) {
      EXPECT_EQ(file.frames, 90);
      EXPECT_EQ(file.folder, folder / shell("ls -d hls/b-*"));
    }
    EXPECT_EQ(report.outputs.at(mpd).path, folder / "dash/a.mpd");
    EXPECT_EQ(shell("ls -A dash"), "a.mpd");
    EXPECT_EQ(frames_in("dash/a.mpd"), "120,90 60,90");
    EXPECT_EQ(times("hls/b.m3u8").size(), 90);
  }
}

TEST_F(Dash, HasItsOwnSegmentsWithOtherSettings) {
  Job apart = ladders({"a.m3u8", "a.mpd"});
  apart.outputs[1].audio.bitrate_kbps = 32;
  EXPECT_FALSE(must(plan_job(apart)).effective.outputs.at(1).segments_of);
  const Report report = must(transcode(apart));
  EXPECT_NE(report.outputs.at(0).folder, report.outputs.at(1).folder);
  EXPECT_EQ(shell("ls -d a-* | wc -l"), "2");
}

TEST_F(Dash, StillPlaysAfterItsPlaylistHasBeenReplacedAlone) {
  const std::string shared = must(transcode(ladders({"a.mpd", "a.m3u8"}))).outputs.at(0).folder;
  const auto replace_twice = [&](const std::string& path) {
    Job alone = job("in.mp4", path, {.height = 60});
    alone.outputs[0].overwrite = true;
    must(transcode(alone));
    must(transcode(alone));
  };
  replace_twice("a.m3u8");
  EXPECT_EQ(frames_in("a.mpd"), "120,90 60,90");
  replace_twice("a.mpd");
  EXPECT_FALSE(std::filesystem::exists(shared));
  EXPECT_EQ(shell("ls -d a-* | wc -l"), "4");
}

TEST_F(Dash, FitKeepsTheSegmentsShared) {
  Job shared = ladders({"a.mpd", "a.m3u8"});
  const Limits limits{must(plan_job(shared)).memory.floor()[Domain::host()], {}};
  shared.fit = true;
  shared.outputs[0].video.lookahead = shared.outputs[1].video.lookahead = 30;
  const JobPlan fitted = fit_plan(must(plan_job(shared)), limits);
  ASSERT_EQ(fitted.effective.outputs.at(0).segments_of, 1U);
  EXPECT_LT(fitted.effective.outputs.at(0).renditions.at(0).lookahead, 30U);
  // A queue applies the adjustments to the job as it was submitted.
  for (const Adjustment& adjustment : fitted.effective.adjustments) {
    adjustment.apply_to(shared);
  }
  EXPECT_EQ(must(plan_job(shared)).memory.floor()[Domain::host()], fitted.memory.floor()[Domain::host()]);
}

TEST_F(Dash, CanBeAudioAlone) {
  make("in.m4a", "-i in.mp4 -vn -c copy");
  Job audio = job("in.m4a", "a.mpd");
  audio.outputs[0].video = {};
  audio.outputs[0].audio.codec = AudioCodec::opus;
  must(transcode(audio));
  EXPECT_THAT(matches("a.mpd", R"re(codecs="([^"]+))re"), ElementsAre("opus"));
  EXPECT_THAT(checked_timelines(), testing::MatchesRegex("audio0 1 -[67]; "));
}

}  // namespace
}  // namespace tidepool::test
