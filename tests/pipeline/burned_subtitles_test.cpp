#include "tests/pipeline/drawing_clips.h"
#include "tests/pipeline/mp4_editor.h"
#include "tests/support/environment.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

class Burning : public DrawingClips {
 protected:
  /// One line of these subtitles takes a frame below 36 dB.
  static constexpr double same_text = 44;

  [[nodiscard]] Job from_track(const std::string& input, VideoSettings video = {}) const {
    video.burn_subtitles = {.track = 0};
    return drawing(input, video);
  }

  [[nodiscard]] Job from_file(const std::string& name, VideoSettings video = {}) const {
    video.burn_subtitles = {.file = folder / name};
    return drawing("in.mkv", video);
  }

  void write_ass(const std::string& name, const std::string& font, const std::string& events) const {
    folder.write(
        name,
        "[Script Info]\nScriptType: v4.00+\nPlayResX: 320\nPlayResY: 240\nScaledBorderAndShadow: yes\n\n"
        "[V4+ Styles]\nFormat: Name, Fontname, Fontsize, PrimaryColour, Outline, Shadow, Alignment\n"
        "Style: Default," +
            font +
            ",24,&H00FFFFFF,2,1,2\n\n[Events]\n"
            "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n" +
            events);
  }

  /// While the result exists, fontconfig finds no font.
  [[nodiscard]] Variable without_fonts() const {
    return {"FONTCONFIG_FILE",
            folder.write("fonts.conf", "<fontconfig><cachedir>" + (folder / "cache").string() +
                                           "</cachedir></fontconfig>")};
  }

  static std::string white_box(int x, int y, int width, int height) {
    return fmt::format("drawbox={}:{}:{}:{}:white:fill:enable='between(t,0.39,1.19)'", x, y, width, height);
  }
};

TEST_F(Burning, TextTracksAndFilesMatchFFmpegsSubtitlesFilter) {
  make("srt.mkv", "-i in.mkv -i words.srt -c copy");
  make("vtt.mkv", "-i in.mkv -i words.srt -c copy -c:s webvtt");
  make("text.mp4", "-i in.mkv -i words.srt -c copy -c:s mov_text");
  make("words.vtt", "-i words.srt");
  make("words.ass", "-i words.srt");
  shell("iconv -f UTF-8 -t UTF-16 words.srt > wide.srt");
  for (const std::string name :
       {"srt.mkv", "vtt.mkv", "text.mp4", "words.srt", "words.vtt", "words.ass", "wide.srt"}) {
    const bool is_track = name.ends_with(".mkv") || name.ends_with(".mp4");
    const Report report = must(transcode(is_track ? from_track(name) : from_file(name)));
    EXPECT_EQ(report.outputs.at(0).frames, 50U);
    EXPECT_THAT(report.warnings, are_warnings());
    EXPECT_GT(worst_psnr("-i in.mkv", "[0]subtitles=" + name), same_text) << name;
  }
  EXPECT_LT(worst_psnr("-i in.mkv", "[0]null"), 36);
}

TEST_F(Burning, EachRenditionHasTextOfItsOwnSizeUnderItsOverlay) {
  make_logo();
  make("srt.mkv", "-i in.mkv -i words.srt -c copy");
  Job all = from_track(
      "srt.mkv", {.overlays = std::vector<Overlay>{{folder / "logo.png", OverlayPosition::bottom, {}, 0}}});
  all.outputs.push_back(
      job("srt.mkv", "small.mkv", {.height = 180, .quality = 0, .burn_subtitles = BurnedSubtitles{0}})
          .outputs[0]);
  all.outputs.push_back(job("srt.mkv", "base.mkv", {.height = 180, .quality = 0}).outputs[0]);
  expect_explained(must(plan_job(all)));
  must(transcode(all));
  EXPECT_GT(worst_psnr("-i in.mkv -i logo.png", "[0]subtitles=words.srt[a];[a][1]overlay=128:192"),
            same_text);
  EXPECT_GT(worst_psnr("-i base.mkv", "[0]subtitles=words.srt", "small.mkv"), same_text);
}

TEST_F(Burning, AnimatedAssMatchesFFmpegsAssFilterAndItsSignsFollowACrop) {
  write_ass(
      "signs.ass", "sans-serif",
      "Dialogue: "
      "0,0:00:00.20,0:00:01.80,Default,,0,0,0,,{\\move(100,100,220,160)\\fad(300,300)\\c&H40C0C0&}Sign\n"
      "Dialogue: 1,0:00:00.60,0:00:01.00,Default,,0,0,0,,{\\pos(160,130)\\alpha&H80&}Over\n");
  must(transcode(from_file("signs.ass")));
  EXPECT_GT(worst_psnr("-i in.mkv", "[0]ass=signs.ass"), same_text);
  must(transcode(from_file("signs.ass", {.crop = Crop{40, 60, 0, 20}})));
  EXPECT_GT(worst_psnr("-i in.mkv", "[0]ass=signs.ass,crop=280:160:40:60"), same_text - 2);
}

TEST_F(Burning, SimultaneousAssEventsAreStackedLayeredAndAnimatedAsByFFmpeg) {
  const auto event = [](int layer, const char* times, const std::string& text, const char* effect = "") {
    return fmt::format("Dialogue: {},{},Default,,0,0,0,{},{}\n", layer, times, effect, text);
  };
  const char* const throughout = "0:00:00.00,0:00:02.00";
  const std::string still = event(1, throughout, R"({\pos(160,200)\c&H808080&}Top layer)") +
                            event(0, "0:00:00.00,0:00:01.00", "First line") +
                            event(0, throughout, R"({\pos(150,205)\c&H404040&}Between)") +
                            event(0, "0:00:00.40,0:00:02.00", "Second line") +
                            event(0, "0:00:01.20,0:00:02.00", "Third");
  for (const std::string& moving :
       {std::string{}, event(2, throughout, R"({\move(60,60,260,60)}Moves)"),
        event(2, throughout, R"({\an8\fad(900,900)}Fades in and out)"),
        event(2, throughout, R"({\an8\ t(\fs48)}Grows)"),
        event(2, throughout, R"({\an8\k50}Ka{\k50}ra{\k50}oke)"),
        event(2, throughout, R"({\an8\K150}Sweeps along)"), event(2, throughout, "Banner", "Banner;5")}) {
    write_ass("all.ass", "sans-serif", still + moving);
    must(transcode(from_file("all.ass")));
    EXPECT_GT(worst_psnr("-i in.mkv", "[0]ass=all.ass"), same_text) << moving;
  }
}

TEST_F(Burning, ACueThatBeganBeforeTheTrimIsShown) {
  folder.write("long.srt", "1\n00:00:00,100 --> 00:00:01,800\nA long cue\n");
  make("long.mkv", "-i in.mkv -i long.srt -c copy");
  for (Job trimmed : {from_track("long.mkv"), from_file("long.srt")}) {
    trimmed.trim.start = 1600ms;
    EXPECT_EQ(must(transcode(trimmed)).outputs.at(0).frames, 10U);
    EXPECT_GT(worst_psnr("-i in.mkv", "[0]subtitles=long.srt,trim=start_frame=40"), same_text);
  }
}

TEST_F(Burning, CuesFollowAnEditList) {
  make("text.mp4",
       "-i in.mkv -i words.srt -c copy -c:s mov_text -video_track_timescale 1000000 -movie_timescale 1000");
  // Each edit has its length in milliseconds and its start in microseconds. These start within the first cue.
  const auto burn_with_edits = [&](const std::vector<std::int64_t>& edits) {
    Mp4Editor file{folder / "text.mp4"};
    for (const int track : {0, 1}) {
      file.replace("elst", track, box("elst", fields({0, std::ssize(edits) / 3}) + fields(edits)));
    }
    folder.write("edited.mp4", file.bytes);
    return must(transcode(from_track("edited.mp4"))).outputs.at(0).frames;
  };
  constexpr std::int64_t rate = 0x10000;
  EXPECT_EQ(burn_with_edits({1400, 600'000, rate}), 35U);
  EXPECT_GT(worst_psnr("-i in.mkv", "[0]subtitles=text.mp4,trim=start_frame=15"), same_text);
  // Subtitles that are not burned in keep the same times.
  must(transcode(job("edited.mp4", "soft.mkv")));
  const auto last_cue = [&](const std::string& file) {
    return std::stod(shell("ffprobe -v error -select_streams s -show_entries packet=pts_time -of csv=p=0 " +
                           file + " | tail -1"));
  };
  EXPECT_NEAR(last_cue("soft.mkv"), last_cue("words.srt") - 0.6, 0.002);
  EXPECT_EQ(burn_with_edits({200, 600'000, rate, 600, 1'400'000, rate}), 20U);
  EXPECT_GT(worst_psnr("-i in.mkv", "[0]subtitles=text.mp4,select='between(n,15,19)+gte(n,35)'"), same_text);
}

TEST_F(Burning, CuesThatAreStoredAfterAllOfTheVideoAreNotMissed) {
  // A block's time is relative to its cluster, so a file of one cluster stays valid with its blocks in any
  // order.
  make("whole.mkv", picture() +
                        "-i words.srt -preset ultrafast -qp 0 -c:s copy -write_crc32 0 -live 1 "
                        "-cluster_size_limit 100M -cluster_time_limit 30000");
  std::string bytes = contents_of(folder / "whole.mkv");
  // The first cue's BlockGroup has two bytes of header, and its Block has six before the text.
  const std::size_t group = bytes.find("Caf\xc3\xa9") - 8;
  ASSERT_EQ(bytes.at(group), '\xa0');
  const auto first = bytes.begin() + static_cast<std::ptrdiff_t>(group);
  const std::size_t second_group = bytes.find("Second cue") - 8;
  ASSERT_EQ(bytes.at(second_group), '\xa0');
  const auto second = bytes.begin() + static_cast<std::ptrdiff_t>(second_group);
  const auto moved = std::rotate(second, second + 2 + (second[1] & 0x7f), bytes.end());
  std::rotate(first, first + 2 + (first[1] & 0x7f), moved);
  folder.write("late.mkv", bytes);
  ASSERT_EQ(shell("ffprobe -v error -show_entries packet=codec_type -of csv=p=0 late.mkv | tr -d , | grep . "
                  "| uniq | xargs"),
            "video subtitle");
  EXPECT_EQ(must(transcode(from_track("late.mkv"))).outputs.at(0).frames, 50U);
  EXPECT_GT(worst_psnr("-i in.mkv", "[0]subtitles=words.srt"), same_text);
}

TEST_F(Burning, BitmapsAreShownAtTheirTimeAndPlace) {
  write_pgs("box.sup", 320, 240, 100, 200, 120, 20);
  make("pgs.mkv", "-copyts -i in.mkv -i box.sup -map 0 -map 1 -c copy");
  make("dvd.mkv", "-fix_sub_duration -i pgs.mkv -map 0 -c copy -c:s dvdsub");
  make("dvb.ts", "-fix_sub_duration -i pgs.mkv -map 0 -c copy -c:s dvbsub -output_ts_offset 5000");
  for (const Job& burning :
       {from_file("box.sup"), from_track("pgs.mkv"), from_track("dvd.mkv"), from_track("dvb.ts")}) {
    EXPECT_THAT(must(transcode(burning)).warnings, are_warnings());
    EXPECT_GT(worst_psnr("-i in.mkv", "[0]" + white_box(100, 200, 120, 20)), 50) << burning.input;
  }
  Job trimmed = from_track("dvb.ts");
  trimmed.trim.start = 1s;
  must(transcode(trimmed));
  EXPECT_GT(worst_psnr("-i in.mkv", "[0]" + white_box(100, 200, 120, 20) + ",trim=start_frame=25"), 50);
}

TEST_F(Burning, BitmapsFollowAJumpOfTheClock) {
  write_pgs("box.sup", 320, 240, 100, 200, 120, 20);
  make("pgs.mkv", "-copyts -i in.mkv -i box.sup -map 0 -map 1 -c copy");
  make("part.ts", "-fix_sub_duration -i pgs.mkv -map 0 -c copy -c:s dvbsub");
  shell("cat part.ts part.ts > joined.ts");
  EXPECT_EQ(must(transcode(from_track("joined.ts"))).outputs.at(0).frames, 100U);
  const std::string white = white_box(100, 200, 120, 20);
  EXPECT_GT(worst_psnr("-i in.mkv -i in.mkv", "[0]" + white + "[a];[1]" + white + "[b];[a][b]concat"), 50);
}

TEST_F(Burning, BitmapsAreScaledWithThePictureAndKeptInsideIt) {
  const auto expect_box = [&](const VideoSettings& video, const std::string& white) {
    must(transcode(drawing("in.mkv", video)));
    shell("mv out.mkv base.mkv");
    must(transcode(from_file("box.sup", video)));
    EXPECT_GT(worst_psnr("-i base.mkv", "[0]" + white), 50) << white;
  };
  write_pgs("box.sup", 640, 480, 200, 400, 240, 40);
  expect_box({.width = 160}, white_box(50, 100, 60, 10));
  expect_box({.crop = Crop{20, 10, 0, 0}}, white_box(80, 190, 120, 20));
  expect_box({.crop = Crop{0, 0, 0, 40}}, white_box(100, 176, 120, 20));
  expect_box({.width = 400, .height = 240}, white_box(140, 200, 120, 20));
  // The picture has lost the bars at the sides of a canvas of 16:9.
  write_pgs("box.sup", 1280, 720, 460, 600, 360, 60);
  expect_box({}, white_box(100, 200, 120, 20));
}

TEST_F(Burning, TheSoftCopyOfABurnedTrackIsLeftOutUnlessItIsAskedFor) {
  make("two.mkv", "-i in.mkv -i words.srt -i words.srt -map 0 -map 1 -map 2 -c copy");
  Job burning = from_track("two.mkv");
  EXPECT_THAT(must(plan_job(burning)).effective.outputs.at(0).subtitles, ElementsAre(1));
  burning.outputs[0].subtitle_tracks = {0, 1};
  EXPECT_THAT(must(plan_job(burning)).effective.outputs.at(0).subtitles, ElementsAre(0, 1));
}

TEST_F(Burning, AttachedFontsAreUsedAndNoFontAtAllIsAnError) {
  const std::string font = shell("fc-match -f '%{file}' monospace");
  write_ass("mono.ass", shell("fc-match -f '%{family[0]}' monospace"),
            "Dialogue: 0,0:00:00.20,0:00:01.80,Default,,0,0,0,,Fixed width\n");
  write_ass("other.ass", "No Such Family", "Dialogue: 0,0:00:00.20,0:00:01.80,Default,,0,0,0,,Text\n");
  for (const std::string name : {"mono", "other"}) {
    make(name + ".mkv",
         fmt::format("-i in.mkv -i {}.ass -c copy -attach '{}' -metadata:s:t mimetype=font/ttf", name, font));
  }
  {
    const Variable no_fonts = without_fonts();
    EXPECT_EQ(refusal(plan_job(from_file("words.srt"))),
              "engine_unavailable /outputs/0/video/burn_subtitles");
    EXPECT_EQ(refusal(transcode(from_track("other.mkv"))),
              "engine_unavailable /outputs/0/video/burn_subtitles/track");
    EXPECT_FALSE(std::filesystem::exists(folder / "out.mkv"));
    EXPECT_THAT(must(transcode(from_track("mono.mkv"))).warnings, are_warnings());
  }
  EXPECT_GT(worst_psnr("-i in.mkv", "[0]ass=mono.ass"), same_text);
}

TEST_F(Burning, ACharacterThatNoFontHasIsReported) {
  // U+10FFFD is for private use.
  folder.write("rare.srt", "1\n00:00:00,100 --> 00:00:01,000\nA \xf4\x8f\xbf\xbd\n");
  EXPECT_THAT(must(transcode(from_file("rare.srt"))).warnings, are_warnings(warning::subtitles_dropped));
}

TEST_F(Burning, PastCuesAreForgottenAndTooManyAtOnceAreRefused) {
  std::string in_turn;
  std::string at_once;
  for (int cue = 0; cue < 1900; ++cue) {
    in_turn += fmt::format("{}\n00:00:0{},{:03} --> 00:00:0{},{:03}\nCue {}\n\n", cue + 1, cue / 1000,
                           cue % 1000, (cue + 1) / 1000, (cue + 1) % 1000, cue);
    at_once += fmt::format("{}\n00:00:00,100 --> 00:00:01,000\nCue {}\n\n", cue + 1, cue);
  }
  folder.write("many.srt", in_turn);
  folder.write("crowd.srt", at_once);
  must(transcode(from_file("many.srt")));
  EXPECT_GT(worst_psnr("-i in.mkv", "[0]subtitles=many.srt"), same_text);
  EXPECT_EQ(refusal(transcode(from_file("crowd.srt"))),
            "input_unsupported /outputs/0/video/burn_subtitles/file");
}

TEST_F(Burning, BadSubtitlesAreRefusedAtTheirFieldAndLeaveNothing) {
  shell(
      "iconv -f UTF-8 -t LATIN1 words.srt > latin.srt && cp words.srt huge.srt && truncate -s 33M huge.srt");
  folder.write("list.srt", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nwords.srt\n#EXT-X-ENDLIST\n");
  folder.write("none.vtt", "WEBVTT\n\n");
  make("latin.mkv", "-i in.mkv -i latin.srt -c copy");
  const std::string before = listing();
  for (const auto& [name, code] :
       std::vector<std::pair<std::string, std::string>>{{"missing.srt", "input_not_found"},
                                                        {"list.srt", "input_not_media"},
                                                        {"in.mkv", "input_not_media"},
                                                        {"none.vtt", "input_corrupt"},
                                                        {"latin.srt", "input_unsupported"},
                                                        {"huge.srt", "input_unsupported"}}) {
    EXPECT_EQ(refusal(plan_job(from_file(name))), code + " /outputs/0/video/burn_subtitles/file") << name;
  }
  EXPECT_EQ(refusal(plan_job(from_track("in.mkv"))), "invalid_job /outputs/0/video/burn_subtitles/track");
  Job ladder = job("latin.mkv", "out.m3u8");
  ladder.outputs[0].renditions = {{.height = 240}, {.height = 120, .burn_subtitles = BurnedSubtitles{1}}};
  EXPECT_EQ(refusal(plan_job(ladder)), "invalid_job /outputs/0/renditions/1/burn_subtitles/track");
  Job latin = from_track("latin.mkv");
  EXPECT_EQ(refusal(transcode(latin)), "input_unsupported /outputs/0/video/burn_subtitles/track");
  EXPECT_EQ(listing(), before);
  latin.allow_damaged = true;
  EXPECT_THAT(must(transcode(latin)).warnings, are_warnings(warning::decode_errors));
}

}  // namespace
}  // namespace tidepool::test
