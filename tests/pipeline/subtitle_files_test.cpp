// Subtitles as files of their own, and the choice of subtitle tracks.
#include "tests/pipeline/clips.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class SubtitleFiles : public Clips {
 protected:
  static constexpr const char* english =
      "1\n00:00:01,000 --> 00:00:02,500\n<i>hello</i> & more\nsecond line\n\n"
      "2\n00:00:20,000 --> 00:00:21,000\n<b>wörld</b>\n\n";

  /// Makes 24 seconds of video with an English and a Spanish track.
  void make_film(const std::string& name, const std::string& options = "") const {
    folder.write("en.srt", english);
    folder.write("es.srt", "1\n00:00:03,000 --> 00:00:04,000\nhola\n");
    make(name,
         "-f lavfi -i color=s=32x32:r=5:d=24 -i en.srt -i es.srt -map 0 -map 1 -map 2 -preset ultrafast -g 5 "
         "-metadata:s:s:0 language=eng -metadata:s:s:1 language=spa " +
             options);
  }

  [[nodiscard]] Job extract(const std::string& input, const std::string& output,
                            std::optional<std::vector<std::uint32_t>> tracks = std::vector{0U}) const {
    return {.input = folder / input,
            .outputs = {{.path = folder / output, .overwrite = true, .subtitle_tracks = std::move(tracks)}}};
  }

  /// The start and the duration of each cue.
  [[nodiscard]] std::string cue_times(const std::string& file) const {
    return shell("ffprobe -v error -of csv=p=0 -show_entries packet=pts_time,duration_time " + file +
                 " | sed 's/0*,/,/; s/0*$//' | xargs");
  }
};

TEST_F(SubtitleFiles, EveryTextFormatKeepsItsTimesAndStyles) {
  for (const auto& [input, options] : {std::pair{"srt.mkv", "-c:s srt"},
                                       {"ass.mkv", "-c:s ass"},
                                       {"vtt.mkv", "-c:s webvtt"},
                                       {"late.mkv", "-c:s srt -output_ts_offset 100"},
                                       {"in.mp4", "-c:s mov_text"}}) {
    SCOPED_TRACE(input);
    make_film(input, options);
    for (const std::string output : {"out.vtt", "out.srt"}) {
      EXPECT_THAT(must(transcode(extract(input, output))).warnings, are_warnings());
      EXPECT_EQ(cue_times(output), "1.,1.5 20.,1.");
      EXPECT_THAT(contents_of(folder / output),
                  testing::AllOf(HasSubstr("<i>hello</i>"), HasSubstr("more\nsecond line"),
                                 HasSubstr("<b>wörld</b>")));
    }
  }
  EXPECT_THAT(contents_of(folder / "out.vtt"),
              testing::AllOf(testing::StartsWith("WEBVTT"), HasSubstr("&amp;")));
}

TEST_F(SubtitleFiles, NoVideoIsDecoded) {
  make_film("in.mkv", "-c:s srt");
  const JobPlan plan = must(plan_job(extract("in.mkv", "out.srt")));
  EXPECT_EQ(plan.effective.decoder, "");
  must(run_job(plan));
  EXPECT_EQ(contents_of(folder / "out.srt"), english);
}

TEST_F(SubtitleFiles, CuesCountFromTheStartOfTheTrim) {
  make_film("in.mkv");
  Job part = extract("in.mkv", "out.vtt");
  part.trim = {2s, 20500ms};
  must(transcode(part));
  EXPECT_EQ(cue_times("out.vtt"), "0.,0.5 18.,0.5");

  part.outputs.push_back(job("in.mkv", "out.mp4").outputs[0]);
  part.trim = {19s, std::nullopt};
  EXPECT_EQ(must(transcode(part)).outputs.at(1).frames, 25U);
  EXPECT_EQ(cue_times("out.vtt"), "1.,1.");

  part.outputs.pop_back();
  part.trim = {5s, 6s};
  EXPECT_THAT(must(transcode(part)).warnings, are_warnings("no_cues"));
  EXPECT_EQ(contents_of(folder / "out.vtt"), "WEBVTT\n");
}

TEST_F(SubtitleFiles, BlankLinesAndSimultaneousCuesSurvive) {
  folder.write("in.ass",
               "[Script Info]\nScriptType: v4.00+\n[Events]\n"
               "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
               "Dialogue: 0,0:00:00.50,0:00:01.00,Default,,0,0,0,,above\\N\\Nbelow\\hit\n"
               "Dialogue: 0,0:00:00.50,0:00:01.50,Default,,0,0,0,,beside\n");
  make("in.mkv", picture("32x32") + "-i in.ass -c:s copy");
  must(transcode(extract("in.mkv", "out.vtt")));
  EXPECT_EQ(cue_times("out.vtt"), "0.5,0.5 0.5,1.");
  EXPECT_THAT(contents_of(folder / "out.vtt"), HasSubstr("above\nbelow\u00a0it"));
}

TEST_F(SubtitleFiles, TracksAreChosenAndOrdered) {
  make_film("in.mkv");
  EXPECT_THAT(must(transcode(extract("in.mkv", "out.srt", std::nullopt))).warnings,
              are_warnings("subtitles_dropped"));
  EXPECT_THAT(contents_of(folder / "out.srt"), HasSubstr("hello"));
  must(transcode(extract("in.mkv", "out.srt", std::vector{1U})));
  EXPECT_THAT(contents_of(folder / "out.srt"), HasSubstr("hola"));

  for (const auto& [tracks, languages] : std::vector<std::pair<std::vector<std::uint32_t>, std::string>>{
           {{1, 0}, "1,spa 2,eng"}, {{1}, "1,spa"}, {{}, ""}}) {
    Job chosen = job("in.mkv", "out.mp4");
    chosen.outputs[0].overwrite = true;
    chosen.outputs[0].subtitle_tracks = tracks;
    EXPECT_THAT(must(transcode(chosen)).warnings, are_warnings());
    EXPECT_EQ(streams("out.mp4", "index:stream_tags=language", "s"), languages);
  }
}

TEST_F(SubtitleFiles, WhatCannotBeWrittenIsRefusedAtItsField) {
  make_film("in.mkv", "-c:s srt");
  make("none.mkv", "-i in.mkv -c copy -sn");
  // The tracks are only relabelled as bitmaps, since the job is refused before a cue is decoded.
  std::string bitmap = contents_of(folder / "in.mkv");
  for (std::size_t at = 0; (at = bitmap.find("S_TEXT/UTF8")) != std::string::npos;) {
    bitmap.replace(at, 11, std::string{"S_HDMV/PGS\0", 11});
  }
  folder.write("bitmap.mkv", bitmap);
  const auto without_subtitles = [](Job changed) {
    changed.outputs[0].subtitles = false;
    return changed;
  };
  for (const auto& [refused, code, field] : std::vector<std::tuple<Job, std::string, std::string>>{
           {extract("none.mkv", "out.vtt", std::nullopt), "invalid_job", "path"},
           {extract("bitmap.mkv", "out.vtt", std::nullopt), "unsupported_setting", "path"},
           {extract("bitmap.mkv", "out.srt"), "unsupported_setting", "subtitle_tracks"},
           {extract("bitmap.mkv", "out.mp4"), "unsupported_setting", "subtitle_tracks"},
           {extract("in.mkv", "out.vtt", std::vector{2U}), "invalid_job", "subtitle_tracks"},
           {extract("in.mkv", "out.vtt", std::vector{0U, 1U}), "unsupported_setting", "subtitle_tracks"},
           {extract("in.mkv", "out.vtt", std::vector<std::uint32_t>{}), "invalid_job", "subtitle_tracks"},
           {extract("in.mkv", "out.mp4", std::vector{1U, 1U}), "invalid_job", "subtitle_tracks"},
           {extract("in.mkv", "out.h264"), "unsupported_setting", "subtitle_tracks"},
           {without_subtitles(extract("in.mkv", "out.mp4")), "invalid_job", "subtitle_tracks"},
           {without_subtitles(extract("in.mkv", "out.srt", std::nullopt)), "invalid_job", "subtitles"}}) {
    const Error error = error_of(transcode(refused));
    EXPECT_EQ(error.code, code) << error.message;
    EXPECT_EQ(error.field, "/outputs/0/" + field) << error.message;
  }
  EXPECT_THAT(error_of(transcode(extract("none.mkv", "out.vtt", std::nullopt))).message,
              testing::HasSubstr("storyboard"));
  EXPECT_EQ(listing(), "bitmap.mkv en.srt es.srt in.mkv none.mkv");
}

}  // namespace
}  // namespace tidepool::test
